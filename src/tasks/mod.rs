//! The task engine. Every door calls this and nothing below it.
//!
//! A task passes through `admission` (checked and recorded), `handover` (given a session and sent
//! to the host, once) and `supervision` (followed to its end). `recovery` picks up the tasks that
//! an unload or a crash left in between.

mod admission;
mod approvals;
mod attachments;
mod content;
mod control;
mod driver;
mod expiry;
mod follower;
mod handover;
mod lines;
mod output;
pub mod paths;
mod recovery;
mod runs;
mod sessions;
mod settings;
mod submission;
mod supervision;
mod task;
#[cfg(test)]
mod tests;
mod tracker;
mod waiting;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use admission::{Admitted, Request};
pub use follower::Follower;
pub use task::Found;

use crate::clock::now_ms;
use crate::config::Config;
use crate::home::Home;
use crate::host::Host;
use crate::ledger::{Ledger, Owner};
use lines::Lines;
use runs::Runs;
use task::Task;

/// What the engine needs from its surroundings.
pub struct Context {
    pub config: Config,
    pub host: Host,
    pub ledger: Ledger,
    pub home: Home,
    pub owner: Owner,
    pub time_zone: Option<String>,
    /// Cancelled when the plugin unloads.
    pub shutdown: CancellationToken,
    /// Whatever the unload has to wait for.
    pub workers: TaskTracker,
}

pub struct Engine {
    context: Context,
    /// This instance's unsettled tasks, and any whose ending the ledger would not take.
    live: Mutex<HashMap<String, Arc<Task>>>,
    lines: Arc<Lines>,
    runs: Runs,
    /// One permit for each byte of prompts and attachments that may be held in memory.
    unsent_bytes: Arc<Semaphore>,
    returned: Mutex<waiting::Returned>,
    /// Cancelled, as a latch, once the tasks that were left unsettled have been looked at.
    recovered: CancellationToken,
}

impl std::ops::Deref for Engine {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

impl Engine {
    pub fn new(context: Context) -> Arc<Self> {
        Arc::new(Self {
            runs: Runs::new(context.config.max_sessions),
            context,
            live: Mutex::default(),
            lines: Arc::default(),
            unsent_bytes: Arc::new(Semaphore::new(admission::MOST_UNSENT_BYTES)),
            returned: Mutex::default(),
            recovered: CancellationToken::new(),
        })
    }

    /// Recovers what was left unsettled, then admits tasks. Must be called inside the runtime.
    pub fn start(self: &Arc<Self>) {
        self.workers.spawn(self.shutdown.clone().run_until_cancelled_owned(self.clone().keep_house()));
    }

    async fn keep_house(self: Arc<Self>) {
        const DAY: Duration = Duration::from_secs(24 * 60 * 60);
        self.recover_all().await;
        let home = self.home.clone();
        blocking(move || home.forget_dead_instances()).await;
        let retention = i64::try_from(u128::from(self.config.task_retention_days) * DAY.as_millis());
        loop {
            if let Err(error) =
                self.ledger.prune(now_ms().saturating_sub(retention.unwrap_or(i64::MAX))).await
            {
                tracing::warn!(%error, "could not prune old tasks");
            }
            tokio::time::sleep(DAY / 24).await;
        }
    }

    fn live_task(&self, id: &str) -> Option<Arc<Task>> {
        self.live.lock().get(id).cloned()
    }

    fn live_tasks(&self) -> Vec<Arc<Task>> {
        self.live.lock().values().cloned().collect()
    }
}

/// Runs disk or CPU work off the async workers.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop the caller.
        Err(Err(_)) => std::future::pending().await,
    }
}
