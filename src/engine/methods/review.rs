//! The calls that read, apply or discard what an isolated task has changed.

use crate::api::params::Warned;
use crate::api::{Change, CheckoutParams, CheckoutResult, Code, RpcResult, TaskDiff, TaskRef, bad_params};
use crate::checkouts::FileChange;
use crate::core::{Caller, CheckoutRef};
use crate::engine::context::Context;
use crate::engine::copies::isolation::{is_at_work, left_behind};
use crate::engine::keyed_lock::Guard;
use crate::engine::runtime::lookup::locate;
use crate::queries::describe;

pub async fn diff(
    cx: &Context,
    caller: &Caller,
    CheckoutParams { task_id }: CheckoutParams,
) -> RpcResult<Warned<TaskDiff>> {
    let CheckoutRef { id, .. } = checkout_of(cx, caller, &task_id).await?;
    let diff = cx.copies.run(move |checkouts| checkouts.diff(&id)).await?;
    let warnings = warnings(cx, caller, &task_id).await;
    Ok(Warned { result: TaskDiff { files: changes(diff.files), patch: diff.patch }, warnings })
}

pub async fn apply(
    cx: &Context,
    caller: &Caller,
    CheckoutParams { task_id }: CheckoutParams,
) -> RpcResult<Warned<CheckoutResult>> {
    let checkout = checkout_of(cx, caller, &task_id).await?;
    let (_door, id) = (at_rest(cx, &checkout).await?, checkout.id.clone());
    let files = changes(cx.copies.run(move |checkouts| checkouts.apply(&id)).await?);
    let warnings = warnings(cx, caller, &task_id).await;
    Ok(Warned {
        result: CheckoutResult { task_id, checkout: describe(&cx.copies.checkouts, &checkout), files },
        warnings,
    })
}

pub async fn discard(
    cx: &Context,
    caller: &Caller,
    CheckoutParams { task_id }: CheckoutParams,
) -> RpcResult<CheckoutResult> {
    let checkout = checkout_of(cx, caller, &task_id).await?;
    let (_door, id) = (at_rest(cx, &checkout).await?, checkout.id.clone());
    for task in cx.runner.all_live() {
        // What its tasks left running would otherwise go on in a directory that is gone.
        if cx.runner.entry(&task).and_then(|entry| entry.record.checkout).is_some_and(|it| it.id == id) {
            cx.runner.drive(|machine, now| machine.handle_cancel(&task.id, now))?;
        }
    }
    cx.copies.run(move |checkouts| checkouts.discard(&id)).await?;
    Ok(CheckoutResult { task_id, checkout: describe(&cx.copies.checkouts, &checkout), files: Vec::new() })
}

async fn checkout_of(cx: &Context, caller: &Caller, task_id: &str) -> RpcResult<CheckoutRef> {
    let message = "this task was not isolated, so its changes are already in its directory; next time pass `isolate: true`";
    let checkout = locate(cx, caller, &TaskRef::id(task_id)).await?.entry.record.checkout;
    checkout.ok_or_else(|| bad_params(message).of_kind("checkout/none"))
}

async fn warnings(cx: &Context, caller: &Caller, task_id: &str) -> Vec<String> {
    const MOST_NAMED: usize = 20;
    let task = locate(cx, caller, &TaskRef::id(task_id)).await;
    let left = left_behind(cx, task.ok().and_then(|task| task.entry.record.session_id)).await;
    let warning = |path| format!("git ignores this file, so it is not applied; fetch it yourself: {path}");
    left.unwrap_or_default().into_iter().take(MOST_NAMED).map(warning).collect()
}

async fn at_rest(cx: &Context, checkout: &CheckoutRef) -> RpcResult<Guard> {
    let door = cx.copies.doors.lock(&checkout.id).await;
    if is_at_work(cx, &checkout.id).await? {
        let message =
            "the agent is still at work in this copy; use `dsh.tasks.wait` or `dsh.tasks.cancel` first";
        return Err(Code::BUSY.error(message).of_kind("checkout/in-use"));
    }
    Ok(door)
}

fn changes(files: Vec<FileChange>) -> Vec<Change> {
    files.into_iter().map(|FileChange { path, added, deleted, .. }| Change { path, added, deleted }).collect()
}
