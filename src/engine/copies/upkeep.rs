//! Clears copies away once their time is over, and mends what a crash has left.

use std::time::Duration;

use super::isolation::{first_task, is_at_work, live_tasks};
use crate::api::{CleanedCopies, RpcResult};
use crate::clock::{now_ms, parse_moment, since};
use crate::core::CopyId;
use crate::core::review::copy_life::{self, Life, Occasion};
use crate::engine::context::Context;
use crate::queries::tasks_of_copy;

const DAY_MS: u64 = 24 * 60 * 60 * 1000;
/// A check directory keeps its build caches for this long after its last run.
const CHECK_DIRECTORIES_STAY_FOR: Duration = Duration::from_millis(7 * DAY_MS);

/// Removes the copy's files if their time is over. Returns whether they are gone.
pub async fn tidy(cx: &Context, id: &CopyId, mut occasion: Occasion, dry_run: bool) -> RpcResult<bool> {
    // By what is already known, most copies stay, and those need no look at their files.
    let known = cx.copies.checkouts.contents(id).unwrap_or_default();
    if copy_life::decide(known, occasion) == Life::ForNow {
        return Ok(false);
    }
    let _lock = cx.copy_locks.lock(id).await;
    occasion.is_in_use =
        live_tasks(cx, id).iter().any(|entry| entry.record.lingering) || is_at_work(cx, id).await?;
    let id = id.clone();
    cx.copies.run(move |checkouts| checkouts.tidy(&id, occasion, dry_run)).await
}

pub async fn tidy_all(cx: &Context, dry_run: bool) -> RpcResult<CleanedCopies> {
    let mut cleaned = CleanedCopies::default();
    let occasion = Occasion { is_asked_for: true, ..Occasion::default() };
    for id in ids(cx).await.into_iter().filter(|id| cx.copies.checkouts.path_of(id).join(".git").exists()) {
        if tidy(cx, &id, occasion, dry_run).await.unwrap_or(false) {
            cleaned.removed += 1;
        } else {
            cleaned.kept += 1;
        }
    }
    if !dry_run {
        collect_garbage(cx, Duration::ZERO).await;
    }
    Ok(CleanedCopies { bytes: cx.copies.run(|checkouts| Ok(checkouts.bytes_on_disk())).await?, ..cleaned })
}

/// Migrates the copies of earlier releases, and finishes or takes back each apply that a crash cut short.
pub async fn settle_all(cx: &Context) {
    if let Err(error) = cx.copies.run(|checkouts| checkouts.settle()).await {
        tracing::warn!(%error, "an apply that was cut short could not be put in order");
    }
}

/// Tidies the copies whose time is over, and drops those of no task. Tasks that await review are kept from being pruned.
pub async fn keep_house(cx: &Context) -> RpcResult<()> {
    for id in ids(cx).await {
        let tasks = tasks_of_copy(&cx.around.ledger, cx.copies.checkouts.tasks_of(&id)).await?;
        let Some(latest) = tasks.first() else {
            // A very new one may be a copy that another host is admitting a task to.
            if cx.copies.changed_at(&id) < parse_moment("1m") && live_tasks(cx, &id).is_empty() {
                let _lock = cx.copy_locks.lock(&id).await;
                let _ = cx.copies.run(move |checkouts| checkouts.forget(&id)).await;
            }
            continue;
        };
        let idle_ms = parse_moment(&latest.created_at).map_or(0, since);
        let is_old = idle_ms >= DAY_MS;
        let occasion = Occasion { idle_ms, ..Occasion::default() };
        let is_gone = is_old && tidy(cx, &id, occasion, false).await.unwrap_or(false);
        let awaiting = tasks_of_copy(&cx.around.ledger, cx.copies.checkouts.awaiting_review(&id)).await?;
        for task in awaiting.into_iter().chain(first_task(cx, &id).await?.filter(|_| is_old && !is_gone)) {
            cx.around.ledger.renew(task.task_id, now_ms()).await?;
        }
    }
    collect_garbage(cx, CHECK_DIRECTORIES_STAY_FOR).await;
    Ok(())
}

async fn collect_garbage(cx: &Context, idle: Duration) {
    if let Err(error) = cx.copies.run_slow(move |checkouts| checkouts.collect_garbage(idle)).await {
        tracing::warn!(%error, "could not drop the snapshots that no copy needs");
    }
}

async fn ids(cx: &Context) -> Vec<CopyId> {
    cx.copies.run(|checkouts| Ok(checkouts.ids())).await.unwrap_or_default()
}
