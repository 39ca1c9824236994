//! The calls that look tasks up, wait for them, stop them, or settle them by hand.

use std::sync::Arc;
use std::time::Duration;

use crate::api::{
    ErrorKind, RpcResult, Status, TaskList, TaskListParams, TaskRef, TaskResolveParams, TurnResult, Verdict,
    WaitOptions, bad_params,
};
use crate::clock::now_ms;
use crate::core::{Caller, Entry, Resolution};
use crate::engine::context::Context;
use crate::engine::runtime::lookup::{self, Found, locate};
use crate::engine::streams::follower::Mailbox;
use crate::engine::waiting::task_wait::Wait;
use crate::queries;

/// How long a cancel waits for the stop to show in the log.
const STOP_TIMEOUT: Duration = Duration::from_secs(5);

pub async fn get(cx: &Context, caller: &Caller, task: &TaskRef) -> RpcResult<TurnResult> {
    let wait = Wait::begin(cx, caller, WaitOptions::default());
    Ok(wait.task_result(locate(cx, caller, task).await?.entry, false).await)
}

pub async fn wait(
    cx: &Context,
    caller: &Caller,
    task: &TaskRef,
    options: WaitOptions,
    follower: Option<Mailbox>,
) -> RpcResult<TurnResult> {
    let wait = Wait::begin(cx, caller, options);
    let waiter = cx.waiters.begin(caller, false, None)?;
    let found = Box::pin(locate(cx, caller, task)).await?;
    if let Some(follower) = follower {
        if follower.needs_the_session() && found.entry.outcome.status.is_open() {
            found.ours()?;
        }
        found.attach(cx, follower);
    }
    let (entry, expired) = wait.for_task(found, &waiter).await?;
    Ok(wait.task_result(entry, expired).await)
}

pub async fn list(cx: &Context, caller: &Caller, params: TaskListParams) -> RpcResult<TaskList> {
    if let Some(before) = &params.before {
        locate(cx, caller, &TaskRef::id(before)).await?;
    }
    lookup::catch_up(cx).await;
    let mut list = queries::list(&cx.around.home, &cx.around.ledger, caller, params).await?;
    for item in list.items.iter_mut().filter(|item| item.status.is_open()) {
        if let Some(Entry { record, outcome }) =
            cx.runner.live(&item.task_id).and_then(|task| cx.runner.entry(&task))
        {
            let checkout = item.checkout.take();
            let check = record.check(None);
            *item = record.summary(outcome.status.clone(), outcome.turn, checkout, check, now_ms());
            item.labels.queue_position = cx.runner.inspect(|machine| machine.queue_position(&item.task_id));
        }
    }
    Ok(list)
}

pub async fn cancel(cx: &Context, caller: &Caller, task_id: &str) -> RpcResult<TurnResult> {
    let wait = Wait::begin(cx, caller, WaitOptions::default());
    let found = request_cancel(cx, caller, task_id).await?;
    if let Some(task) = &found.live {
        let _ = tokio::time::timeout(STOP_TIMEOUT, task.until(|state| state.is_gone)).await;
    }
    Ok(wait.task_result(found.refreshed(cx), false).await)
}

/// Asks for a stop without waiting for it.
pub async fn request_cancel(cx: &Context, caller: &Caller, task_id: &str) -> RpcResult<Found> {
    let found = locate(cx, caller, &TaskRef::id(task_id)).await?;
    if let Some(task) = found.ours()?.filter(|_| found.entry.needs_an_owner()) {
        cx.runner.cancel(&task.id)?;
    } else if found.entry.record.whole.is_some() {
        // What it has left running belongs to its parts.
        cx.runner.parts_of(task_id).iter().try_for_each(|part| cx.runner.cancel(&part.id))?;
    }
    Ok(found)
}

pub async fn resolve(cx: &Context, caller: &Caller, params: TaskResolveParams) -> RpcResult<TurnResult> {
    let wait = Wait::begin(cx, caller, WaitOptions::default());
    let TaskResolveParams { task_id, status, note } = params;
    let found = locate(cx, caller, &TaskRef::id(&task_id)).await?;
    found.ours()?;
    let record_verdict = move |entry: &mut Entry| {
        let open_question = entry.outcome.status.needs_verdict();
        Arc::make_mut(&mut entry.outcome).status = match status {
            Verdict::Completed => Status::Completed,
            Verdict::Aborted => Status::Aborted,
            Verdict::Error => Status::Error,
        };
        let record = &mut entry.record;
        record.ended_at = record.ended_at.or(Some(record.updated_at));
        (record.resolution, record.updated_at) = (Some(Resolution { note }), now_ms());
        open_question
    };
    let Some(entry) = cx.around.ledger.amend(task_id.clone(), record_verdict).await? else {
        let Entry { record, outcome } = found.entry;
        let message =
            format!("only an interrupted or unknown task takes a verdict; this one is {}", outcome.status);
        return Err(bad_params(message)
            .of_kind(ErrorKind::TaskNotResolvable)
            .about_task(&task_id, record.session_id.as_deref()));
    };
    cx.runner.drive(|machine, now| machine.handle_verdict(entry.clone(), now));
    Ok(wait.task_result(entry, false).await)
}
