//! The calls on what an isolated task has changed. They wait for no agent, and refuse while one is at work.

use std::sync::Arc;

use super::{asks, tasks};
use crate::api::params::Warned;
use crate::api::{
    AskParams, CheckoutResult, CheckoutResults, DiffParams, DiscardParams, Place, RebaseParams, RpcResult,
    TaskDiff, TaskOptions, TaskRef, TurnResult, UndoParams, Work,
};
use crate::checkouts::{Conflicts, Results, Review};
use crate::core::{Caller, Record};
use crate::engine::context::Context;
use crate::engine::copies::isolation::{at_rest, live_tasks};
use crate::engine::runtime::lookup::locate;
use crate::queries::discard_lost_steps;

pub async fn diff(cx: &Context, caller: &Caller, params: DiffParams) -> RpcResult<Warned<TaskDiff>> {
    Review::of(&cx.copies, &record_of(cx, caller, &params.task_id).await?)?.diff(params).await
}

pub async fn undo(cx: &Context, caller: &Caller, params: UndoParams) -> RpcResult<CheckoutResult> {
    Review::of(&cx.copies, &record_of(cx, caller, &params.task_id).await?)?.undo(params).await
}

pub async fn discard(
    cx: &Context,
    caller: &Caller,
    params: DiscardParams,
) -> RpcResult<Warned<CheckoutResults>> {
    let mut results = Results::for_tasks(&params.task_id, &params.task_ids)?;
    // A follow-up is listed after its task, and has to go first.
    for id in results.ids().iter().rev() {
        results.set(id, discard_one(cx, caller, id).await.map(Warned::from));
    }
    results.finish()
}

async fn discard_one(cx: &Context, caller: &Caller, task_id: &str) -> RpcResult<CheckoutResult> {
    let record = record_of(cx, caller, task_id).await?;
    let review = Review::of(&cx.copies, &record)?;
    let _rest = at_rest(cx, &review.step.copy, true).await?;
    review.check_may_discard()?;
    // What its tasks left running would otherwise go on in a directory that is gone.
    for entry in live_tasks(cx, &review.step.copy) {
        cx.runner.cancel(&entry.record.id)?;
    }
    discard_lost_steps(&cx.around.ledger, &cx.copies, &record).await;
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
            ..record.policy.of_one_session()
        },
        ..Work::default()
    };
    // A plan has no session to go on in.
    let from = record.session_id.is_none().then_some(record.id);
    let place = Place { session_id: record.session_id, from, ..Place::default() };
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

pub async fn record_of(cx: &Context, caller: &Caller, task_id: &str) -> RpcResult<Record> {
    Ok(*locate(cx, caller, &TaskRef::id(task_id)).await?.entry.record)
}
