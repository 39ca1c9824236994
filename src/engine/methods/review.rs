//! The calls on what an isolated task has changed. They wait for no agent, and refuse while one is at work.

use std::sync::Arc;

use super::{asks, tasks};
use crate::api::params::Warned;
use crate::api::{
    ApplyParams, AskParams, CheckoutParams, CheckoutResult, Code, DiffParams, Place, RebaseParams, RpcResult,
    TaskDiff, TaskOptions, TaskRef, TurnResult, UndoParams, Work, short_id,
};
use crate::checkouts::Conflicts;
use crate::core::{Caller, Record};
use crate::engine::context::Context;
use crate::engine::copies::isolation::{is_at_work, live_tasks, writers};
use crate::engine::keyed_lock::Guard;
use crate::engine::runtime::lookup::locate;
use crate::review::Review;

pub async fn diff(cx: &Context, caller: &Caller, params: DiffParams) -> RpcResult<Warned<TaskDiff>> {
    Review::of(&cx.copies, &record_of(cx, caller, &params.task_id).await?)?.diff(params).await
}

pub async fn apply(cx: &Context, caller: &Caller, params: ApplyParams) -> RpcResult<Warned<CheckoutResult>> {
    let review = Review::of(&cx.copies, &record_of(cx, caller, &params.task_id).await?)?;
    let _door = match review.reads_the_copy() {
        true => Some(at_rest(cx, &review.copy_id, params.force).await?),
        false => None,
    };
    review.apply(params).await
}

pub async fn undo(cx: &Context, caller: &Caller, params: UndoParams) -> RpcResult<CheckoutResult> {
    Review::of(&cx.copies, &record_of(cx, caller, &params.task_id).await?)?.undo(params).await
}

pub async fn discard(cx: &Context, caller: &Caller, params: CheckoutParams) -> RpcResult<CheckoutResult> {
    let review = Review::of(&cx.copies, &record_of(cx, caller, &params.task_id).await?)?;
    let _door = at_rest(cx, &review.copy_id, true).await?;
    // What its tasks left running would otherwise go on in a directory that is gone.
    for entry in live_tasks(cx, &review.copy_id) {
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
    let (door, id) = (at_rest(cx, &review.copy_id, false).await?, review.copy_id.clone());
    if !review.reads_the_copy() {
        let latest = cx.copies.checkouts.tasks_of(&id).pop().unwrap_or_default();
        let message =
            format!("a later task has gone on in this copy; rebase that one, {}", short_id(&latest));
        return Err(Code::BUSY.error(message).of_kind("checkout/not-latest"));
    }
    let conflicts = cx.copies.run(move |checkouts| checkouts.rebase(&id)).await?;
    drop(door);
    if conflicts == Conflicts::default() {
        return Ok(tasks::get(cx, caller, &TaskRef::id(&record.id)).await?.into());
    }
    let work = Work {
        text: request_to_resolve(&conflicts),
        title: Some(format!("Rebase: {}", record.title.unwrap_or_default())),
        options: TaskOptions { output_schema: None, archive: false, ..record.policy },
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

async fn at_rest(cx: &Context, copy_id: &str, despite_leftovers: bool) -> RpcResult<Guard> {
    let door = cx.copy_doors.lock(copy_id).await;
    if is_at_work(cx, copy_id).await? {
        let message =
            "the agent is still at work in this copy; use `dsh.tasks.wait` or `dsh.tasks.cancel` first";
        return Err(Code::BUSY.error(message).of_kind("checkout/in-use"));
    }
    if let Some((task_id, kind)) = writers(cx, copy_id).pop().filter(|_| !despite_leftovers) {
        let task = short_id(&task_id);
        let message = format!(
            "a {kind} of task {task} may still be writing to this copy; wait for it, or stop it with `dsh.tasks.cancel`"
        );
        return Err(Code::BUSY.error(message).of_kind("checkout/busy"));
    }
    Ok(door)
}
