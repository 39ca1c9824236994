//! Clears copies away once they hold nothing, and mends what a crash has left.

use super::isolation::{first_task, is_at_work, live_tasks};
use crate::api::{CleanedCopies, RpcResult};
use crate::clock::{now_ms, parse_moment};
use crate::engine::context::Context;
use crate::queries::tasks_of_copy;

/// Removes the copy's files if they hold no unapplied change. Returns whether they are gone.
pub async fn tidy(cx: &Context, id: &str, dry_run: bool) -> RpcResult<bool> {
    let (_door, name) = (cx.copy_doors.lock(id).await, id.to_owned());
    Ok(!live_tasks(cx, id).iter().any(|entry| entry.record.lingering)
        && !is_at_work(cx, id).await?
        && cx.copies.run(move |checkouts| checkouts.tidy(&name, dry_run)).await?)
}

pub async fn tidy_all(cx: &Context, dry_run: bool) -> RpcResult<CleanedCopies> {
    let mut cleaned = CleanedCopies::default();
    for id in ids(cx).await.into_iter().filter(|id| cx.copies.checkouts.path_of(id).join(".git").exists()) {
        let is_gone = tidy(cx, &id, dry_run).await.unwrap_or(false);
        *(if is_gone { &mut cleaned.removed } else { &mut cleaned.kept }) += 1;
    }
    Ok(CleanedCopies { bytes: cx.copies.run(|checkouts| Ok(checkouts.bytes_on_disk())).await?, ..cleaned })
}

/// Migrates the copies of earlier releases, and finishes or takes back each apply that a crash cut short.
pub async fn settle_all(cx: &Context) {
    for id in ids(cx).await {
        let _door = cx.copy_doors.lock(&id).await;
        if let Err(error) = cx.copies.run(move |checkouts| checkouts.settle(&id)).await {
            tracing::warn!(%error, "a copy could not be put in order");
        }
    }
}

/// Tidies the copies that have been idle for a day, or with installs for a week, and drops those of no task. Tasks that await review are kept from being pruned.
pub async fn keep_house(cx: &Context) -> RpcResult<()> {
    for id in ids(cx).await {
        let tasks = tasks_of_copy(&cx.around.ledger, cx.copies.checkouts.tasks_of(&id)).await?;
        let Some(latest) = tasks.first() else {
            // A very new one may be a copy that another host is admitting a task to.
            if cx.copies.changed_at(&id) < parse_moment("1m") && live_tasks(cx, &id).is_empty() {
                let _door = cx.copy_doors.lock(&id).await;
                let _ = cx.copies.run(move |checkouts| checkouts.forget(&id)).await;
            }
            continue;
        };
        let longest_idle = if cx.copies.checkouts.has_installs(&id) { "7d" } else { "1d" };
        let is_old = parse_moment(&latest.created_at) < parse_moment(longest_idle);
        let is_gone = is_old && tidy(cx, &id, false).await.unwrap_or(false);
        let awaiting = tasks_of_copy(&cx.around.ledger, cx.copies.checkouts.awaiting_review(&id)).await?;
        for task in awaiting.into_iter().chain(first_task(cx, &id).await?.filter(|_| is_old && !is_gone)) {
            cx.around.ledger.renew(task.task_id, now_ms()).await?;
        }
    }
    if let Err(error) = cx.copies.run_slow(|checkouts| checkouts.collect_garbage()).await {
        tracing::warn!(%error, "could not drop the snapshots that no copy needs");
    }
    Ok(())
}

async fn ids(cx: &Context) -> Vec<String> {
    cx.copies.run(|checkouts| Ok(checkouts.ids())).await.unwrap_or_default()
}
