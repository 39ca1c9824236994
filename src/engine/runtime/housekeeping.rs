//! What the bridge does by itself: recovery at its start, and clearing old things away.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::TryFutureExt;

use super::recovery;
use crate::api::Status;
use crate::clock::{millis, now_ms};
use crate::engine::blocking::blocking;
use crate::engine::context::Context;
use crate::engine::copies::upkeep;

const HOUR: Duration = Duration::from_secs(60 * 60);

pub async fn keep_house(cx: Arc<Context>) {
    while let Err(error) = recovery::take_over_orphans(&cx).await {
        tracing::error!(%error, "could not recover the tasks that were left open");
        tokio::time::sleep(Duration::from_secs(30)).await;
    }
    upkeep::settle_all(&cx).await;
    let home = cx.around.home.clone();
    blocking(move || home.forget_dead_instances()).await;
    let retention =
        (HOUR * 24).saturating_mul(cx.around.config.task_retention_days.try_into().unwrap_or(u32::MAX));
    loop {
        let cutoff = now_ms().saturating_sub_unsigned(millis(retention));
        let pruned = upkeep::keep_house(&cx).and_then(|()| cx.around.ledger.prune(cutoff).err_into()).await;
        if let Err(error) = pruned {
            tracing::warn!(%error, "could not prune old tasks");
        }
        let work_dir = cx.around.home.work_dir();
        blocking(move || remove_unused(&work_dir, retention)).await;
        tokio::time::sleep(HOUR).await;
    }
}

/// Removes the old directories in which their tasks wrote nothing. What a task wrote is the user's.
fn remove_unused(work_dir: &Path, retention: Duration) {
    for entry in fs::read_dir(work_dir).into_iter().flatten().flatten() {
        let age = entry.metadata().and_then(|it| it.modified()).ok().and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > retention) {
            let _ = fs::remove_dir(entry.path());
        }
    }
}

pub async fn cancel_queued_of_removed(cx: &Context) {
    let mut tasks: Vec<_> = cx.runner.all_live().iter().filter_map(|task| cx.runner.entry(task)).collect();
    let home = cx.around.home.clone();
    let tasks = blocking(move || {
        let is_removed = |name: &str| home.client_token_path(name).try_exists().is_ok_and(|exists| !exists);
        tasks.retain(|it| {
            it.outcome.status == Status::Queued && it.record.named_client().is_some_and(is_removed)
        });
        tasks
    });
    for task in tasks.await {
        let _ = cx.runner.cancel(&task.record.id);
    }
}
