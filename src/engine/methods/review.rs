//! The calls on what an isolated task has changed. They wait for no agent, and refuse while one is at work.

use std::sync::Arc;

use super::{asks, checks, tasks};
use crate::api::params::Warned;
use crate::api::{
    ApplyParams, AskParams, CheckoutParams, CheckoutResult, DiffParams, ErrorKind, NextStep, Place,
    RebaseParams, RpcError, RpcResult, TaskDiff, TaskOptions, TaskRef, TurnResult, UndoParams, Work,
};
use crate::checkouts::{Attempt, Conflicts, Review};
use crate::core::gates::Run;
use crate::core::review::apply::{Activity, Evidence};
use crate::core::{Caller, Record};
use crate::engine::context::Context;
use crate::engine::copies::isolation::{activity_in, at_rest, live_tasks};
use crate::engine::runtime::lookup::locate;
use crate::queries::deciding_record;

pub async fn diff(cx: &Context, caller: &Caller, params: DiffParams) -> RpcResult<Warned<TaskDiff>> {
    Review::of(&cx.copies, &record_of(cx, caller, &params.task_id).await?)?.diff(params).await
}

pub async fn apply(cx: &Context, caller: &Caller, params: ApplyParams) -> RpcResult<Warned<CheckoutResult>> {
    let record = record_of(cx, caller, &params.task_id).await?;
    let review = Review::of(&cx.copies, &record)?;
    let copy = &review.step.copy;
    // Applies to one repository take turns, so that each is checked together with those before it.
    let _turn = cx.copy_locks.lock(&cx.copies.checkouts.origin_of(copy).unwrap_or_default()).await;
    let (mut _lock, mut activity) = (None, Activity::AtRest);
    if review.reads_the_copy() {
        _lock = Some(cx.copy_locks.lock(copy).await);
        activity = activity_in(cx, copy).await?;
    }
    let deciding = deciding_record(&cx.around.ledger, &cx.copies.checkouts, record).await?;
    let (fresh_gates, mut checking) = review.checking(&cx.around.home, caller, &deciding, &params)?;
    checking.activity = activity;
    checking.can_run = true;
    let mut failure = None;
    for checks in 0.. {
        if cx.around.lifetime.shutdown.is_cancelled() {
            break;
        }
        checking.checks = checks;
        let merged = match review.attempt(&params, &checking, &deciding).await {
            Ok(Attempt::Applied(applied)) => return Ok(review.report(applied, &params, &checking, &deciding)),
            Ok(Attempt::CheckFirst(merged)) => merged,
            Err(error) => return Err(with_the_failed_run(error, failure)),
        };
        let mut gates = fresh_gates.clone();
        checks::run_to_a_verdict(cx, caller, &deciding, &mut gates, Some(&merged)).await?;
        let last = gates.after.last().cloned().filter(Run::has_failed);
        let evidence = match last.map(|run| run.findings) {
            None => Evidence::Passed,
            Some(findings) if findings.is_no_worse => {
                failure = gates.report(None);
                Evidence::OldFailures { are_allowed: gates.requirements.allows_old_failures }
            }
            Some(findings) => {
                checks::run_as_a_first(cx, caller, &deciding, &mut gates, merged.without_the_change())
                    .await?;
                failure = gates.report(None);
                let fails_without_the_change = gates.before.iter().any(Run::has_failed);
                // Without a doubt, what keeps it from being no worse is a test that it harms.
                if fails_without_the_change && findings.tests.is_some() && findings.doubt.is_none() {
                    Evidence::Worse
                } else {
                    Evidence::Failed { fails_without_the_change }
                }
            }
        };
        checking.last_run = Some((merged.end, evidence));
    }
    Err(RpcError::unloading())
}

fn with_the_failed_run(error: RpcError, run: Option<crate::api::Check>) -> RpcError {
    let next = error.data.as_ref().and_then(|data| data.next);
    let is_for_that_run =
        error.is(ErrorKind::CheckFailed) && matches!(next, Some(NextStep::Rebase | NextStep::MendYourFiles));
    if is_for_that_run && run.is_some() { error.with(|data| data.check = run) } else { error }
}

pub async fn undo(cx: &Context, caller: &Caller, params: UndoParams) -> RpcResult<CheckoutResult> {
    Review::of(&cx.copies, &record_of(cx, caller, &params.task_id).await?)?.undo(params).await
}

pub async fn discard(cx: &Context, caller: &Caller, params: CheckoutParams) -> RpcResult<CheckoutResult> {
    let review = Review::of(&cx.copies, &record_of(cx, caller, &params.task_id).await?)?;
    let _rest = at_rest(cx, &review.step.copy, true).await?;
    review.check_may_discard()?;
    // What its tasks left running would otherwise go on in a directory that is gone.
    for entry in live_tasks(cx, &review.step.copy) {
        cx.runner.drive(|machine, now| machine.handle_cancel(&entry.record.id, now))?;
    }
    review.discard().await
}

/// Gives the result of the follow-up that resolves the conflicts, or else that of the copy's latest task.
pub async fn rebase(
    cx: &Arc<Context>,
    caller: &Caller,
    params: RebaseParams,
) -> RpcResult<Warned<TurnResult>> {
    let record = record_of(cx, caller, &params.task_id).await?;
    let review = Review::of(&cx.copies, &record)?;
    let (rest, id) = (at_rest(cx, &review.step.copy, false).await?, review.step.copy.clone());
    review.check_is_latest("rebase")?;
    let conflicts = cx.copies.run(move |checkouts| checkouts.rebase(&id)).await?;
    drop(rest);
    if conflicts == Conflicts::default() {
        return Ok(tasks::get(cx, caller, &TaskRef::id(&record.id)).await?.into());
    }
    let work = Work {
        text: request_to_resolve(&conflicts),
        title: Some(format!("Rebase: {}", record.title.unwrap_or_default().trim_start_matches("Rebase: "))),
        options: TaskOptions {
            output_schema: None,
            archive: false,
            check: None,
            setup: None,
            ..record.policy
        },
        ..Work::default()
    };
    let place = Place { session_id: record.session_id, ..Place::default() };
    let RebaseParams { wait, patience, .. } = params;
    asks::ask(
        cx,
        caller,
        AskParams { work, place, queue: true, wait, patience, ..AskParams::default() },
        None,
    )
    .await
}

fn request_to_resolve(Conflicts { marked, yielded }: &Conflicts) -> String {
    let section = |heading: &str, paths: &[String]| match paths {
        [] => String::new(),
        paths => format!("\n\n{heading}\n- {}", paths.join("\n- ")),
    };
    format!(
        "The user has changed their files since you began, and their changes have been merged into this copy. \
         Some collide with yours. Paths are from the root of the repository.{}{}\n\n\
         Only edit the files: no git operation is in progress. Change nothing else, and say briefly what you chose.",
        section("Resolve the conflict markers in these files, keeping the intent of both sides:", marked),
        section(
            "These now have the user's version, or are deleted as theirs are. Redo your change if it still applies:",
            yielded
        ),
    )
}

async fn record_of(cx: &Context, caller: &Caller, task_id: &str) -> RpcResult<Record> {
    Ok(*locate(cx, caller, &TaskRef::id(task_id)).await?.entry.record)
}
