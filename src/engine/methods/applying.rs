//! `dsh.tasks.apply`: it runs the checks that an attempt asks for, and finds the task at fault if one fails.

use std::collections::{BTreeSet, HashMap};

use super::checks;
use super::review::record_of;
use crate::api::params::Warned;
use crate::api::{ApplyParams, CheckoutResults, RpcError, RpcResult};
use crate::checkouts::{Applying, DueCheck, Results, Review};
use crate::core::gates::{Gates, Run};
use crate::core::review::apply::{Activity, Evidence};
use crate::core::review::halving::{self, Halving};
use crate::core::{Caller, Record};
use crate::engine::context::Context;
use crate::engine::copies::isolation::activity_in;
use crate::queries::deciding_record;

pub async fn apply(cx: &Context, caller: &Caller, params: ApplyParams) -> RpcResult<Warned<CheckoutResults>> {
    let mut results = Results::for_tasks(&params.task_id, &params.task_ids)?;
    Applying::check_params(&params)?;
    let mut found = Vec::new();
    for id in results.ids() {
        found.push(record_of(cx, caller, &id).await);
    }
    for (origin, records) in results.by_repository(&cx.copies.checkouts, found) {
        // Applies to one repository take turns, so that each is checked together with those before it.
        let _turn = cx.copy_locks.lock(&origin).await;
        if let Err(error) = apply_together(cx, caller, &params, &records, &mut results).await {
            records.iter().for_each(|record| results.set(&record.id, Err(error.clone())));
        }
    }
    results.finish()
}

async fn apply_together(
    cx: &Context,
    caller: &Caller,
    params: &ApplyParams,
    records: &[Record],
    results: &mut Results,
) -> RpcResult<()> {
    let steps = records.iter().filter_map(Record::step).filter(|step| cx.copies.checkouts.is_latest(step));
    let mut locks = Vec::new();
    for copy in steps.map(|step| step.copy).collect::<BTreeSet<_>>() {
        locks.push(cx.copy_locks.lock(&copy).await);
    }
    let mut applying = Applying::new(&cx.copies, params, true);
    for record in records {
        if let Err(error) = add(cx, caller, &mut applying, record).await {
            results.set(&record.id, Err(error));
        }
    }
    while !cx.around.lifetime.shutdown.is_cancelled() {
        let due = applying.attempt(results).await?;
        if due.is_empty() {
            return Ok(());
        }
        let mut is_sound = true;
        for check in due {
            is_sound = is_sound && run_due_check(cx, caller, &mut applying, check).await?;
        }
        applying.progress.checks += usize::from(is_sound);
    }
    Err(RpcError::unloading())
}

async fn add<'a>(
    cx: &'a Context,
    caller: &Caller,
    applying: &mut Applying<'a>,
    record: &Record,
) -> RpcResult<()> {
    let review = Review::of(&cx.copies, record)?;
    let activity = match review.reads_the_copy() {
        true => activity_in(cx, &review.step.copy).await?,
        false => Activity::AtRest,
    };
    let deciding = deciding_record(&cx.around.ledger, &cx.copies.checkouts, record.clone()).await?;
    applying.add(&cx.around.home, caller, review, deciding, activity).await
}

/// Returns whether the merged result may stay as it is.
async fn run_due_check(
    cx: &Context,
    caller: &Caller,
    applying: &mut Applying<'_>,
    due: DueCheck,
) -> RpcResult<bool> {
    let (owner, fresh_gates) = applying.owner_of(&due);
    let mut gates = fresh_gates.clone();
    checks::run_to_a_verdict(cx, caller, owner, &mut gates, Some(&due.subject)).await?;
    if let Some(run) = gates.after.last().filter(|run| gates.accepts(run)) {
        let evidence =
            if run.has_passed() { Evidence::Passed } else { Evidence::OldFailures { are_allowed: true } };
        applying.progress.runs.insert(due.name, evidence);
        return Ok(true);
    }

    // A check may need the files of the task that it came with, so nothing before that task is tried.
    let first = due.layers.iter().position(|(at, _)| *at == due.owner).unwrap_or(0);
    let suspects = &due.layers[first..];
    let mut trials = HashMap::from([(suspects.len(), gates)]);
    let passes = |gates: &Gates| gates.after.last().is_some_and(|run| gates.accepts(run));
    let blamed = loop {
        match halving::next(suspects.len(), |count| trials.get(&count).map(passes)) {
            Halving::Blame(blamed) => break blamed,
            Halving::Try(count) => {
                let mut gates = fresh_gates.clone();
                let files = due.subject.ending_at(suspects[count - 1].1.clone());
                checks::run_once(cx, caller, owner, &mut gates, Some(&files)).await?;
                trials.insert(count, gates);
            }
        }
    };
    let mut gates = trials.remove(&(blamed + 1)).unwrap_or_default();
    let is_first = first + blamed == 0;
    if is_first && gates.after.last().is_some_and(|run| !run.findings.is_no_worse) {
        checks::run_as_a_first(cx, caller, owner, &mut gates, due.subject.without_the_change()).await?;
    }
    let evidence = evidence_of_a_failure(&gates);
    // If the user's own files fail, so would every other task that has this check.
    let is_the_users = matches!(
        evidence,
        Evidence::Failed { fails_without_the_change: true } | Evidence::OldFailures { .. }
    );
    let at_fault = if is_first && is_the_users { due.sharers } else { vec![suspects[blamed].0] };
    for at in at_fault {
        applying.blame(at, evidence, gates.report(None));
    }
    Ok(false)
}

fn evidence_of_a_failure(gates: &Gates) -> Evidence {
    let findings = gates.after.last().map(|run| run.findings.clone()).unwrap_or_default();
    let fails_without_the_change = gates.before.iter().any(Run::has_failed);
    if findings.is_no_worse {
        Evidence::OldFailures { are_allowed: false }
    // Without a doubt, what keeps it from being no worse is a test that it harms.
    } else if fails_without_the_change && findings.tests.is_some() && findings.doubt.is_none() {
        Evidence::Worse
    } else {
        Evidence::Failed { fails_without_the_change }
    }
}
