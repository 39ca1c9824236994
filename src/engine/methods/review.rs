//! The calls on what an isolated task has changed. They wait for no agent, and refuse while one is at work.

use std::sync::Arc;

use super::{asks, checks, tasks};
use crate::api::params::Warned;
use crate::api::{
    ApplyParams, AskParams, CheckoutParams, CheckoutResult, DiffParams, Place, RebaseParams, RpcResult,
    TaskDiff, TaskOptions, TaskRef, TurnResult, UndoParams, Work,
};
use crate::checkouts::Conflicts;
use crate::core::{Caller, Record};
use crate::engine::context::Context;
use crate::engine::copies::isolation::{at_rest, live_tasks};
use crate::engine::runtime::lookup::locate;
use crate::queries::deciding_record;
use crate::review::{Review, STALE_CHECK};

pub async fn diff(cx: &Context, caller: &Caller, params: DiffParams) -> RpcResult<Warned<TaskDiff>> {
    Review::of(&cx.copies, &record_of(cx, caller, &params.task_id).await?)?.diff(params).await
}

pub async fn apply(cx: &Context, caller: &Caller, params: ApplyParams) -> RpcResult<Warned<CheckoutResult>> {
    let record = record_of(cx, caller, &params.task_id).await?;
    let review = Review::of(&cx.copies, &record)?;
    let _door = match review.reads_the_copy() {
        true => Some(at_rest(cx, &review.copy_id, params.force).await?),
        false => None,
    };
    let deciding = deciding_record(&cx.around.ledger, &cx.copies.checkouts, record).await?;
    if params.check {
        apply_if_it_passes(cx, caller, &review, &deciding, params).await
    } else {
        review.apply(params, &deciding).await
    }
}

async fn apply_if_it_passes(
    cx: &Context,
    caller: &Caller,
    review: &Review<'_>,
    deciding: &Record,
    params: ApplyParams,
) -> RpcResult<Warned<CheckoutResult>> {
    // Two such applies take turns, so that the second is checked together with the first.
    let directory = deciding.made_for.clone().unwrap_or_default();
    let inside = directory.clone();
    let root = cx.copies.run(move |checkouts| checkouts.repository_of(inside.as_ref())).await?;
    let _turn = cx.copy_doors.lock(&root.to_string_lossy()).await;

    // Whatever would refuse the apply does so before the check has taken its time.
    let trial =
        review.apply(ApplyParams { dry_run: true, markers: false, ..params.clone() }, deciding).await?;
    if trial.result.files.is_empty() {
        return review.apply(params, deciding).await;
    }
    let stat = DiffParams { task_id: params.task_id.clone(), only: false, stat: true };
    let snapshot = params.snapshot.clone().or(Some(review.diff(stat).await?.result.snapshot));
    let (check, checked_with) = checks::check_merged(cx, caller, review, deciding).await?;
    let now = cx.copies.run(move |checkouts| checkouts.place_at(directory.as_ref(), None)).await?.files;
    let mut applied = review.apply(ApplyParams { snapshot, ..params }, deciding).await?;
    let warning = "your files changed while the check ran, so it has not seen those edits";
    applied.warnings.retain(|warning| warning != STALE_CHECK);
    applied.warnings.extend((now != checked_with).then(|| warning.into()));
    applied.result.check = check;
    Ok(applied)
}

pub async fn undo(cx: &Context, caller: &Caller, params: UndoParams) -> RpcResult<CheckoutResult> {
    Review::of(&cx.copies, &record_of(cx, caller, &params.task_id).await?)?.undo(params).await
}

pub async fn discard(cx: &Context, caller: &Caller, params: CheckoutParams) -> RpcResult<CheckoutResult> {
    let review = Review::of(&cx.copies, &record_of(cx, caller, &params.task_id).await?)?;
    let _door = at_rest(cx, &review.copy_id, true).await?;
    review.check_may_discard()?;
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
    review.check_is_latest("rebase")?;
    let conflicts = cx.copies.run(move |checkouts| checkouts.rebase(&id)).await?;
    drop(door);
    if conflicts == Conflicts::default() {
        return Ok(tasks::get(cx, caller, &TaskRef::id(&record.id)).await?.into());
    }
    let work = Work {
        text: request_to_resolve(&conflicts),
        title: Some(format!("Rebase: {}", record.title.unwrap_or_default())),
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
