//! Waiting for a task, and the result that a call then gets.

use std::collections::HashSet;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::waiters::WaiterGuard;
use crate::api::{Outcome, Pending, RpcError, RpcResult, Status, TaskRef, TurnResult, WaitOptions};
use crate::clock::millis;
use crate::core::{Caller, Entry};
use crate::engine::context::Context;
use crate::engine::runtime::cleanup;
use crate::engine::runtime::live_task::LiveTask;
use crate::engine::runtime::lookup::{self, Found};
use crate::queries::{is_stale, result_of};

/// How often a wait on another host's task reads the ledger.
const LEDGER_POLL: Duration = Duration::from_millis(200);

/// One call's wait.
pub struct Wait<'a> {
    cx: &'a Context,
    caller: &'a Caller,
    started: Instant,
    pub deadline: Instant,
    /// With `returnOnPending`, the items that this caller's earlier waits returned.
    passes_over: Option<HashSet<String>>,
}

impl<'a> Wait<'a> {
    pub fn begin(cx: &'a Context, caller: &'a Caller, options: WaitOptions) -> Self {
        const LONGEST: Duration = Duration::from_secs(365 * 24 * 60 * 60);
        let started = Instant::now();
        let deadline = started + cx.around.config.timeout(options).min(LONGEST);
        Self {
            cx,
            caller,
            started,
            deadline,
            passes_over: options.return_on_pending.then(|| cx.waiters.returned_to(caller)),
        }
    }

    pub fn has_news(&self, pending: &[Pending]) -> bool {
        self.passes_over.as_ref().is_some_and(|known| pending.iter().any(|item| !known.contains(&item.id)))
    }

    /// The task as it stands when the wait ends, and whether the deadline ended it.
    pub async fn for_task(&self, mut found: Found, waiter: &WaiterGuard<'_>) -> RpcResult<(Entry, bool)> {
        while found.entry.outcome.status.is_open() && !self.has_news(&found.entry.outcome.pending) {
            if let Some(task) = found.live {
                // It will be out of date, and a thousand calls may be waiting.
                drop(found.entry);
                return self.for_live_task(&task, waiter).await;
            }
            if timeout_at(self.deadline, tokio::time::sleep(LEDGER_POLL)).await.is_err() {
                return Ok((found.entry, true));
            }
            found = self.locate(&found.entry.record.id).await?;
        }
        Ok((found.entry, false))
    }

    async fn for_live_task(&self, task: &LiveTask, waiter: &WaiterGuard<'_>) -> RpcResult<(Entry, bool)> {
        waiter.waits_for(&task.id);
        let news = task.until(|state| state.ending.is_some() || self.has_news(state.pending()));
        let shutdown = &self.cx.around.lifetime.shutdown;
        let expired = tokio::select! {
            biased;
            waited = timeout_at(self.deadline, news) => Some(waited.is_err()),
            () = shutdown.cancelled() => None,
        };
        let entry = match self.cx.runner.entry(task) {
            Some(entry) => entry,
            None => self.locate(&task.id).await?.entry,
        };
        let unloading =
            || RpcError::unloading().about_task(&entry.record.id, entry.record.session_id.as_deref());
        let expired = expired.ok_or_else(unloading)? && entry.outcome.status.is_open();
        // So that the caller finds it done.
        shutdown.run_until_cancelled(Box::pin(cleanup::archive(self.cx, &entry))).await;
        Ok((entry, expired))
    }

    async fn locate(&self, task_id: &str) -> RpcResult<Found> {
        Box::pin(lookup::locate(self.cx, self.caller, &TaskRef::id(task_id))).await
    }

    pub fn turn_result(&self, outcome: Outcome, expired: bool) -> TurnResult {
        self.finish(
            TurnResult { final_text: outcome.final_text(), outcome, ..TurnResult::default() },
            expired,
        )
    }

    pub async fn task_result(&self, entry: Entry, expired: bool) -> TurnResult {
        let is_ours = self.cx.runner.live(&entry.record.id).is_some();
        let is_stale = !is_ours && is_stale(&self.cx.around.home, &entry);
        let queue_position = self.cx.runner.inspect(|machine| machine.queue_position(&entry.record.id));
        let mut result = Box::pin(result_of(&self.cx.around.ledger, &self.cx.copies, entry)).await;
        result.labels.stale = is_stale;
        result.labels.queue_position = queue_position;
        self.finish(result, expired)
    }

    fn finish(&self, mut result: TurnResult, expired: bool) -> TurnResult {
        if self.passes_over.is_some() {
            self.cx.waiters.note_returned(self.caller, &result.outcome.pending);
        }
        if expired {
            result.outcome.status = Status::Timeout;
        }
        TurnResult { duration_ms: millis(self.started.elapsed()), timed_out: expired, ..result }
    }
}
