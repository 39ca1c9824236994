//! Waiting for a task, and the result that a call then gets.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::Engine;
use super::follower::{Tap, Tapped};
use super::runs::RunGuard;
use super::task::{Found, Task};
use crate::api::{ActiveRun, Outcome, Patience, Pending, RpcError, RpcResult, Status, TaskRef, TurnResult};
use crate::clock::{iso, millis};
use crate::config::Config;
use crate::ledger::Entry;

/// How often a wait on another instance's task reads the ledger.
const LEDGER_POLL: Duration = Duration::from_millis(200);

/// The pending items that some call has returned lately.
#[derive(Default)]
pub struct Returned(VecDeque<String>);

impl Returned {
    fn remember(&mut self, pending: &[Pending]) {
        for item in pending {
            if !self.0.contains(&item.id) {
                self.0.truncate(1023);
                self.0.push_front(item.id.clone());
            }
        }
    }
}

/// One call's clock.
#[derive(Clone, Copy)]
pub struct Wait {
    started: Instant,
    pub deadline: Instant,
    return_on_pending: bool,
}

impl Wait {
    pub fn begin(config: &Config, patience: Patience) -> Self {
        const LONGEST: Duration = Duration::from_secs(365 * 24 * 60 * 60);
        let started = Instant::now();
        let deadline = started + config.timeout(patience).min(LONGEST);
        Self { started, deadline, return_on_pending: patience.return_on_pending }
    }
}

impl Found {
    pub(super) fn attach(&self, tap: Tap) {
        match self {
            Self::Live(task) => task.attach(tap),
            Self::Stored(entry) if entry.outcome.status.is_open() => {}
            Self::Stored(entry) => {
                if let Some(session_id) = entry.record.session_id.clone() {
                    tap.send(Tapped::CatchUp { session_id, spans: entry.record.spans.clone() });
                }
            }
        }
    }
}

impl Engine {
    pub async fn get(self: &Arc<Self>, task: &TaskRef) -> RpcResult<TurnResult> {
        let wait = Wait::begin(&self.config, Patience::default());
        Ok(self.task_result(self.locate(task).await?.entry(), wait, false))
    }

    pub async fn wait(
        self: &Arc<Self>,
        task: &TaskRef,
        patience: Patience,
        tap: Option<Tap>,
    ) -> RpcResult<TurnResult> {
        let wait = Wait::begin(&self.config, patience);
        let run = self.runs.begin(false, None)?;
        let found = self.locate(task).await?;
        if let Some(tap) = tap {
            if tap.wants_events() {
                self.ours(&found)?;
            }
            found.attach(tap);
        }
        let (entry, expired) = self.wait_for(&found, wait, &run).await?;
        Ok(self.task_result(entry, wait, expired))
    }

    pub fn active_runs(&self) -> Vec<ActiveRun> {
        self.runs.list()
    }

    /// The task as it stands when the wait ends, and whether the deadline ended it.
    pub(super) async fn wait_for(
        self: &Arc<Self>,
        found: &Found,
        wait: Wait,
        run: &RunGuard<'_>,
    ) -> RpcResult<(Entry, bool)> {
        let mut entry = match found {
            Found::Live(task) => return self.wait_for_live(task, wait, run).await,
            Found::Stored(entry) => entry.clone(),
        };
        while entry.outcome.status.is_open() && !self.has_news(wait, &entry.outcome.pending) {
            if timeout_at(wait.deadline, tokio::time::sleep(LEDGER_POLL)).await.is_err() {
                return Ok((entry, true));
            }
            entry = match Box::pin(self.locate(&TaskRef::id(&entry.record.id))).await? {
                Found::Live(task) => return self.wait_for_live(&task, wait, run).await,
                Found::Stored(entry) => entry,
            };
        }
        Ok((entry, false))
    }

    async fn wait_for_live(
        &self,
        task: &Arc<Task>,
        wait: Wait,
        run: &RunGuard<'_>,
    ) -> RpcResult<(Entry, bool)> {
        run.waits_for(task);
        let news = task.until(|state| wait.return_on_pending && self.has_news(wait, &state.pending()));
        let unloading = || RpcError::unloading().about_task(&task.id, task.session_id().as_deref());
        let expired = self
            .shutdown
            .run_until_cancelled(timeout_at(wait.deadline, news))
            .await
            .ok_or_else(unloading)?
            .is_err();
        let entry = task.entry();
        let still_open = entry.outcome.status.is_open();
        Ok((entry, expired && still_open))
    }

    pub(super) fn has_news(&self, wait: Wait, pending: &[Pending]) -> bool {
        wait.return_on_pending && pending.iter().any(|item| !self.returned.lock().0.contains(&item.id))
    }

    pub(super) fn turn_result(&self, mut outcome: Outcome, wait: Wait, expired: bool) -> TurnResult {
        self.returned.lock().remember(&outcome.pending);
        if expired {
            outcome.status = Status::Timeout;
        }
        TurnResult {
            outcome,
            duration_ms: millis(wait.started.elapsed()),
            timed_out: expired,
            ..TurnResult::default()
        }
    }

    pub(super) fn task_result(
        &self,
        Entry { record, outcome }: Entry,
        wait: Wait,
        expired: bool,
    ) -> TurnResult {
        TurnResult {
            session_id: record.session_id,
            task_id: Some(record.id.clone()),
            request_id: Some(record.id),
            created: record.new_session.is_some(),
            cwd: record.new_session.and_then(|session| session.cwd),
            cursor: record.cursor.unwrap_or(-1),
            applied: record.applied,
            created_at: Some(iso(record.created_at)),
            updated_at: Some(iso(record.updated_at)),
            cancel_requested: record.stop.is_some() && outcome.status.is_open(),
            resolved: record.resolution.is_some(),
            note: record.resolution.and_then(|resolution| resolution.note),
            ..self.turn_result(*outcome, wait, expired)
        }
    }
}
