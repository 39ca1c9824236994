//! Waiting for a task, and the result that a call then gets.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::waiters::WaiterGuard;
use crate::api::{Outcome, Pending, RpcError, RpcResult, Status, TaskRef, TurnResult, WaitOptions};
use crate::clock::{iso, millis, now_ms};
use crate::core::{Caller, Entry};
use crate::engine::context::Context;
use crate::engine::copies::store::Copies;
use crate::engine::runtime::cleanup;
use crate::engine::runtime::recovery::{self, Found};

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
            let record = &found.entry.record;
            let Some(task) = &found.live else {
                if timeout_at(self.deadline, tokio::time::sleep(LEDGER_POLL)).await.is_err() {
                    return Ok((found.entry, true));
                }
                found = Box::pin(recovery::locate(self.cx, self.caller, &TaskRef::id(&record.id))).await?;
                continue;
            };
            waiter.waits_for(&task.id);
            let news = task.until(|state| state.ending.is_some() || self.has_news(state.pending()));
            let waited =
                self.cx.around.lifetime.shutdown.run_until_cancelled(timeout_at(self.deadline, news)).await;
            let entry = found.refreshed(self.cx);
            let unloading =
                || RpcError::unloading().about_task(&entry.record.id, entry.record.session_id.as_deref());
            let expired = waited.ok_or_else(unloading)?.is_err() && entry.outcome.status.is_open();
            // So that the caller finds it done.
            Box::pin(cleanup::archive(self.cx, &entry)).await;
            return Ok((entry, expired));
        }
        Ok((found.entry, false))
    }

    pub fn turn_result(&self, outcome: Outcome, expired: bool) -> TurnResult {
        self.finish(
            TurnResult { final_text: outcome.final_text(), outcome, ..TurnResult::default() },
            expired,
        )
    }

    pub fn task_result(&self, entry: Entry, expired: bool) -> TurnResult {
        let queue_position = self.cx.runner.inspect(|machine| machine.queue_position(&entry.record.id));
        let mut result = result_of(entry, &self.cx.copies);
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

/// All of a result that does not depend on the call.
pub fn result_of(Entry { record, outcome }: Entry, copies: &Copies) -> TurnResult {
    TurnResult {
        labels: record.labels(&outcome.status, now_ms()),
        checkout: record.checkout.as_ref().map(|checkout| copies.describe(checkout)),
        session_id: record.session_id,
        task_id: Some(record.id.clone()),
        request_id: Some(record.id),
        created: record.new_session.is_some(),
        cwd: record.new_session.and_then(|session| session.cwd),
        cursor: record.cursor.unwrap_or(-1),
        applied: record.applied,
        created_at: Some(iso(record.created_at)),
        updated_at: Some(iso(record.updated_at)),
        cancel_requested: record.stop.is_some() && (outcome.status.is_open() || record.lingering),
        resolved: record.resolution.is_some(),
        note: record.resolution.and_then(|resolution| resolution.note),
        final_text: outcome.final_text(),
        outcome: Arc::unwrap_or_clone(outcome),
        ..TurnResult::default()
    }
}
