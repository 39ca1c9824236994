//! The calls that start a task or wait for one.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout, timeout_at};

use super::Engine;
use super::admission::{Admitted, Request};
use super::follower::{Tap, Tapped};
use super::runs::RunGuard;
use super::task::{Found, Task};
use crate::api::{
    ActiveRun, AskParams, Code, Outcome, Patience, Pending, Place, PromptParams, PromptResult, RpcError,
    RpcResult, Status, TaskRef, TurnResult,
};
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
    pub async fn ask(self: &Arc<Self>, params: AskParams, tap: Option<Tap>) -> RpcResult<TurnResult> {
        let AskParams { work, place, idempotency_key: key, queue, wait: waits, patience } = params;
        let wait = Wait::begin(&self.config, patience);
        let run =
            (waits != Some(false)).then(|| self.runs.begin(true, place.session_id.as_deref())).transpose()?;
        self.submit(Request { work, place, key, queue: Some(queue), tap, ..Request::default() }, wait, run)
            .await
    }

    pub async fn prompt(self: &Arc<Self>, params: PromptParams) -> RpcResult<PromptResult> {
        let PromptParams { session_id, work, idempotency_key: key, location } = params;
        let mode = work.mode;
        let place = Place { session_id: Some(session_id.clone()), project: None, location };
        let wait = Wait::begin(&self.config, Patience::default());
        let result = self.submit(Request { work, place, key, ..Request::default() }, wait, None).await?;
        let task_id = result.task_id.unwrap_or_default();
        Ok(PromptResult {
            accepted: true,
            session_id,
            request_id: task_id.clone(),
            task_id,
            mode,
            replayed: result.replayed,
        })
    }

    /// With a `run`, waits for the task's result. Without, only until it is admitted.
    async fn submit(
        self: &Arc<Self>,
        request: Request,
        wait: Wait,
        run: Option<RunGuard<'_>>,
    ) -> RpcResult<TurnResult> {
        let abandoned = &request.abandoned;
        let _abandon_on_disconnect = run.as_ref().map(|_| abandoned.clone().drop_guard());
        loop {
            let admitted = timeout_at(wait.deadline, self.admit(request.clone())).await;
            let (found, slot) = match admitted {
                Ok(admitted) => match admitted? {
                    Admitted::New(task, slot) => (Found::Live(task), Some(slot)),
                    Admitted::Replay(found) => (found, None),
                },
                Err(_) => {
                    abandoned.cancel();
                    return Err(never_sent());
                }
            };
            let replayed = slot.is_none();
            let (entry, expired) = match (&run, &found) {
                (Some(run), _) => self.wait_for(&found, wait, run).await?,
                (None, Found::Live(task)) => {
                    let expired = timeout_at(wait.deadline, task.admitted()).await.is_err();
                    (task.entry(), expired)
                }
                (None, stored) => (stored.entry(), false),
            };
            let about =
                |error: RpcError| error.about_task(&entry.record.id, entry.record.session_id.as_deref());
            match (&found, &entry.record.refusal) {
                // The first caller gave it up, or it was refused. That frees the key for this one.
                _ if replayed && entry.never_ran() && !expired => continue,
                (_, Some(refusal)) => return Err(about(refusal.clone())),
                (Found::Live(task), _) if expired && !replayed && task.abandon() => {
                    // So that a retry finds the key free. A host that hangs must not hold the reply up.
                    let _ = timeout(Duration::from_secs(1), task.settled()).await;
                    return Err(about(never_sent()));
                }
                _ => return Ok(TurnResult { replayed, ..self.task_result(entry, wait, expired) }),
            }
        }
    }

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
    async fn wait_for(
        self: &Arc<Self>,
        found: &Found,
        wait: Wait,
        run: &RunGuard<'_>,
    ) -> RpcResult<(Entry, bool)> {
        let mut entry = match found {
            Found::Live(task) => return Ok(self.wait_for_live(task, wait, run).await),
            Found::Stored(entry) => (**entry).clone(),
        };
        while entry.outcome.status.is_open() && !self.has_news(wait, &entry.outcome.pending) {
            if timeout_at(wait.deadline, tokio::time::sleep(LEDGER_POLL)).await.is_err() {
                return Ok((entry, true));
            }
            entry = match self.locate(&TaskRef::id(&entry.record.id)).await? {
                Found::Live(task) => return Ok(self.wait_for_live(&task, wait, run).await),
                Found::Stored(entry) => *entry,
            };
        }
        Ok((entry, false))
    }

    async fn wait_for_live(&self, task: &Arc<Task>, wait: Wait, run: &RunGuard<'_>) -> (Entry, bool) {
        run.waits_for(task);
        let news = task.until(|state| wait.return_on_pending && self.has_news(wait, &state.pending()));
        let expired = timeout_at(wait.deadline, news).await.is_err();
        let entry = task.entry();
        let still_open = entry.outcome.status.is_open();
        (entry, expired && still_open)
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
            ..self.turn_result(outcome, wait, expired)
        }
    }
}

fn never_sent() -> RpcError {
    Code::QUEUE_TIMEOUT
        .error("timed out while queued, and the prompt was never sent; ask again, or raise `timeoutMs`")
}
