//! From the ledger's rows to results and lists.

use std::sync::Arc;

use crate::api::{
    Check, Checkout, CheckoutState, Code, ErrorKind, Opinion, Outcome, RpcError, RpcResult, Since, Status,
    TASK_PREFIX, TaskList, TaskListParams, TaskRef, TaskSummary, TurnResult, UsageParams, UsageReport,
    bad_params,
};
use crate::checkouts::{Checkouts, Copies};
use crate::clock::{iso, now_ms};
use crate::core::opinions::{self, Reviewer};
use crate::core::review::Standing;
use crate::core::{Caller, Entry, Record, TaskId, Whole};
use crate::home::{Home, Presence};
use crate::ledger::{Filter, Ledger, Lookup, TaskRow};
use crate::paths::real;

pub fn lookup_of(task: &TaskRef) -> RpcResult<Lookup> {
    match (task.task_id.clone(), task.idempotency_key.clone()) {
        (Some(id), None) => Ok(Lookup::Id(id)),
        (None, Some(key)) => Ok(Lookup::Key(key)),
        _ => Err(bad_params("pass either `taskId` or `idempotencyKey`")),
    }
}

pub fn missing(task: &TaskRef) -> RpcError {
    let what = if task.task_id.is_some() { "id" } else { "idempotency key" };
    Code::NOT_FOUND
        .error(format!("no task has this {what}; `dsh-rpc tasks list` shows them"))
        .of_kind(ErrorKind::TaskNotFound)
}

/// It has not ended, and no bridge is there to say what has become of it since it was stored.
pub fn is_stale(home: &Home, Entry { record, outcome }: &Entry) -> bool {
    has_no_bridge(home, record, &outcome.status)
}

fn has_no_bridge(home: &Home, record: &Record, status: &Status) -> bool {
    status.is_open() && home.presence(record.owner.pid, &record.owner.started_at) != Presence::Live
}

/// With the cause, if its end could not be recorded and has not been since.
fn standing_of(checkouts: &Checkouts, record: &Record) -> Option<Standing> {
    // A reviewer's copy is thrown away.
    let step = record.step().filter(|_| record.options.review_of.is_none())?;
    let mut standing = checkouts.standing(&step);
    let problem = record.checkout.as_ref()?.problem.clone();
    standing.checkout.problem = problem.filter(|_| checkouts.is_unsealed(&step));
    Some(standing)
}

/// For a plan that is being discarded. A step in which someone has gone on since is theirs, and stays.
pub async fn discard_lost_steps(ledger: &Ledger, copies: &Copies, plan: &Record) {
    let Some(whole) = plan.whole.as_ref().filter(|whole| whole.plan.is_some()) else { return };
    let ids = Some(whole.own_parts().map(|part| part.task_id.clone()).collect());
    let parts = ledger.rows(Filter { ids, ..Filter::default() }, u32::MAX as usize).await.unwrap_or_default();
    for step in parts.iter().filter(|part| !part.record.lingering).filter_map(|part| part.record.step()) {
        let has_files = copies.checkouts.path_of(&step.copy).join(".git").exists();
        if has_files && copies.checkouts.is_latest(&step) {
            let _ = copies.run(move |checkouts| checkouts.discard(&step.copy)).await;
        }
    }
}

/// The stored ones among the tasks that a copy names, newest first. It may give only the start of an id.
pub async fn tasks_of_copy(ledger: &Ledger, names: Vec<TaskId>) -> RpcResult<Vec<TaskSummary>> {
    let ids = Some(whole_ids(ledger, names).await?);
    Ok(ledger.list(Filter { ids, ..Filter::default() }, u32::MAX as usize).await?)
}

/// The task whose check speaks for the changes of this one: the last with a check among those that it brings.
/// So a follow-up without a check, such as a question, does not lift a failure.
pub async fn deciding_record(ledger: &Ledger, checkouts: &Checkouts, record: Record) -> RpcResult<Record> {
    let brought = record.step().map(|step| checkouts.tasks_brought_by(&step)).unwrap_or_default();
    for id in brought.into_iter().rev() {
        let found = if *id == record.id {
            Some(record.clone())
        } else {
            ledger.find(Lookup::Id(id.to_string())).await?.map(|it| *it.record)
        };
        if let Some(checked) = found.filter(|it| it.gates.as_ref().is_some_and(|gates| gates.checks())) {
            return Ok(checked);
        }
    }
    Ok(record)
}

/// A task's own, or for an ended one that has none, that of an earlier task whose changes it would bring.
async fn check_of(
    ledger: &Ledger,
    checkouts: &Checkouts,
    record: &Record,
    status: &Status,
    standing: Option<&Standing>,
) -> Option<Check> {
    if let Some(own) = record.check(standing) {
        return Some(own);
    }
    let Checkout { state, unapplied, .. } = &standing?.checkout;
    if status.is_open() || *state != CheckoutState::Open || unapplied.files == 0 {
        return None;
    }
    Box::pin(deciding_record(ledger, checkouts, record.clone())).await.ok()?.check(standing)
}

async fn whole_ids(ledger: &Ledger, names: Vec<TaskId>) -> RpcResult<Vec<String>> {
    let (mut ids, starts): (Vec<_>, _) =
        names.iter().map(ToString::to_string).partition(|name| name.starts_with(TASK_PREFIX));
    for start in starts {
        let found = ledger.list(Filter { id_prefix: Some(start), ..Filter::default() }, 1).await?;
        ids.extend(found.into_iter().map(|task| task.task_id));
    }
    Ok(ids)
}

/// A plan is one entry. What its lost steps have left awaits a decision only once the plan no longer does.
async fn without_parts(ledger: &Ledger, awaiting: Vec<String>) -> RpcResult<Vec<String>> {
    let rows_of = |ids| ledger.rows(Filter { ids: Some(ids), ..Filter::default() }, u32::MAX as usize);
    let mut rows = rows_of(awaiting.clone()).await?;
    let wholes = rows_of(rows.iter().filter_map(|row| row.record.options.part_of.clone()).collect()).await?;
    let speaks_for_its_parts = |whole: &TaskRow| {
        whole.status.is_open()
            || awaiting.contains(&whole.record.id)
            || whole.record.options.part_of.is_some()
    };
    let speaking: Vec<_> =
        wholes.into_iter().filter(speaks_for_its_parts).map(|whole| whole.record.id).collect();
    rows.retain(|TaskRow { record, .. }| {
        record.options.review_of.is_none()
            && record.options.part_of.as_ref().is_none_or(|id| !speaking.contains(id))
    });
    Ok(rows.into_iter().map(|row| row.record.id).collect())
}

pub async fn list(
    home: &Home,
    ledger: &Ledger,
    caller: &Caller,
    params: TaskListParams,
) -> RpcResult<TaskList> {
    let (copies, review) = (Copies::of(home), params.review);
    let checkouts = &copies.checkouts;
    let (mut filter, limit) = filter_of(caller, params)?;
    if review {
        copies.catch_up(checkouts.ids()).await;
        let awaiting = checkouts.ids().iter().flat_map(|id| checkouts.awaiting_review(id)).collect();
        filter.ids = Some(without_parts(ledger, whole_ids(ledger, awaiting).await?).await?);
    }
    let mut rows = ledger.rows(filter, limit + 1).await?;
    let has_more = rows.len() > limit;
    rows.truncate(limit);
    rows.retain(|row| !(review && row.status.is_open()));
    let mut items = Vec::new();
    for row in rows {
        let stale = has_no_bridge(home, &row.record, &row.status);
        let mut summary = summary_of(ledger, &copies, row).await;
        let has_no_work = |it: &Checkout| it.unapplied.files == 0 && it.problem.is_none();
        if review && summary.checkout.as_ref().is_some_and(has_no_work) {
            continue;
        }
        summary.labels.stale = stale;
        items.push(summary);
    }
    Ok(TaskList { items, has_more })
}

pub(super) async fn summary_of(
    ledger: &Ledger,
    copies: &Copies,
    TaskRow { record, status, turn }: TaskRow,
) -> TaskSummary {
    catch_up(copies, &record, &status).await;
    let standing = standing_of(&copies.checkouts, &record);
    let check = check_of(ledger, &copies.checkouts, &record, &status, standing.as_ref()).await;
    record.summary(status, turn, standing.map(|standing| standing.checkout), check, now_ms())
}

/// Takes in what a person has had the agent write since the task ended.
async fn catch_up(copies: &Copies, record: &Record, status: &Status) {
    let step = record.step().filter(|step| !status.is_open() && copies.checkouts.is_unread(&step.copy));
    if let Some(step) = step.filter(|step| copies.checkouts.is_latest(step)) {
        Box::pin(copies.catch_up([step.copy])).await;
    }
}

/// With the most tasks to list.
fn filter_of(caller: &Caller, params: TaskListParams) -> RpcResult<(Filter, usize)> {
    let TaskListParams {
        status,
        session_id,
        limit,
        before,
        search,
        since,
        directory,
        client,
        id_prefix,
        review,
    } = params;
    if let Some(status @ (Status::Other(_) | Status::Idle | Status::Timeout)) = &status {
        return Err(bad_params(format!(
            "no task is stored as \"{status}\"; try queued, running or completed"
        )));
    }
    let limit = limit.map_or(50, |limit| limit.get().min(500)) as usize;
    // A directory's tasks can be listed after it has been deleted.
    let directory = directory.map(|given| real(&given).map_or(given, |path| path.to_string_lossy().into()));
    let since = since.as_ref().map(Since::epoch_ms).transpose()?;
    let scope = caller.scope().map(Into::into);
    let has_no_parts = id_prefix.is_none() && session_id.is_none() && !review;
    let filter = Filter {
        scope,
        status,
        session_id,
        before,
        search,
        since,
        directory,
        client,
        id_prefix,
        has_no_parts,
        ..Filter::default()
    };
    Ok((filter, limit))
}

pub async fn usage(
    ledger: &Ledger,
    caller: &Caller,
    UsageParams { since, by, client }: UsageParams,
) -> RpcResult<UsageReport> {
    let since = since.as_ref().map(Since::epoch_ms).transpose()?;
    Ok(ledger
        .usage(Filter { scope: caller.scope().map(Into::into), since, client, ..Filter::default() }, by)
        .await?)
}

/// It is derived from the reviewer's task at each look, so a review that fails alters nothing.
async fn opinion_about(
    ledger: &Ledger,
    record: &Record,
    outcome: &Outcome,
    standing: Option<&Standing>,
) -> Option<Opinion> {
    if record.options.review_of.is_some() {
        return Some(opinions::opinion_of(&record.id, outcome)).filter(|_| !outcome.status.is_open());
    }
    let none = |why: &str| Opinion { problem: Some(why.into()), ..Opinion::default() };
    Some(match record.reviewer.as_ref()? {
        Reviewer::Nobody(why) => none(why),
        Reviewer::Task { id, files } => match ledger.find(Lookup::Id(id.clone())).await {
            Ok(Some(reviewer)) => {
                let stale =
                    standing.and_then(|standing| standing.end.as_ref()).is_some_and(|end| end != files);
                Opinion { stale, ..opinions::opinion_of(id, &reviewer.outcome) }
            }
            _ => none("the reviewer's task is no longer stored"),
        },
    })
}

/// All of a result that does not depend on the call.
pub async fn result_of(ledger: &Ledger, copies: &Copies, Entry { record, outcome }: Entry) -> TurnResult {
    catch_up(copies, &record, &outcome.status).await;
    let standing = standing_of(&copies.checkouts, &record);
    let check = check_of(ledger, &copies.checkouts, &record, &outcome.status, standing.as_ref()).await;
    let review = opinion_about(ledger, &record, &outcome, standing.as_ref()).await;
    let checkout = standing.map(|standing| standing.checkout);
    let whole = record.whole.as_deref();
    TurnResult {
        check,
        review,
        steps: whole.map(Whole::steps).unwrap_or_default(),
        joined: record.plan().map(|plan| plan.joined.clone()).unwrap_or_default(),
        attempts: whole.map(|whole| whole.attempts.clone()).unwrap_or_default(),
        labels: record.labels(&outcome.status, now_ms()),
        checkout,
        session_id: record.session_id,
        task_id: Some(record.id.clone()),
        request_id: Some(record.id),
        created: record.new_session.is_some(),
        cwd: record.new_session.and_then(|session| session.cwd),
        cursor: record.cursor.unwrap_or(-1),
        applied: record.applied,
        created_at: Some(iso(record.created_at)),
        updated_at: Some(iso(record.updated_at)),
        cancel_requested: record.stop.is_some() && (outcome.status.is_open() || record.lingering),
        resolved: record.resolution.is_some(),
        note: record.resolution.and_then(|resolution| resolution.note),
        final_text: outcome.final_text(),
        outcome: Arc::unwrap_or_clone(outcome),
        ..TurnResult::default()
    }
}
