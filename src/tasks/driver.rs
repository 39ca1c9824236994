//! The one future that owns a task's life, and alone writes its row in the ledger.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Engine;
use super::follower::Tapped;
use super::handover::Launch;
use super::task::Task;
use crate::api::{Outcome, Reason, RpcError, Status};
use crate::clock::{now_ms, since};
use crate::config::ApprovalMode;
use crate::host::HostError;
use crate::ledger::{Admission, Durability, Entry, LedgerError, Record, Stop};

/// An end to a task other than its turn's own.
pub enum Cut {
    /// The host never got the prompt, and this is why.
    Refused(RpcError),
    NeverStarted,
    /// Stopped while it was still held.
    Stopped(Stop),
    /// What became of the prompt can no longer be found out.
    LostSight(String),
}

impl From<HostError> for Cut {
    fn from(error: HostError) -> Self {
        Self::LostSight(error.to_string())
    }
}

pub fn refused(error: impl Into<RpcError>) -> Cut {
    Cut::Refused(error.into())
}

#[derive(Clone)]
pub struct Driver {
    pub engine: Arc<Engine>,
    pub task: Arc<Task>,
}

impl Engine {
    pub(super) fn new_task(&self, record: Record, abandoned: CancellationToken) -> Arc<Task> {
        let denies = self.approval_mode(&record) == ApprovalMode::Deny;
        Task::new(record, denies, abandoned)
    }
}

impl Driver {
    pub fn launch(engine: &Arc<Engine>, task: &Arc<Task>, launch: Launch) {
        let driver = Self { engine: engine.clone(), task: task.clone() };
        engine.workers.spawn(async move {
            // Boxed in stages, so that a waiting task does not carry the room that its handover took.
            let life = Box::pin(async {
                let tracker = Box::pin(driver.hand_over(launch)).await?;
                driver.supervise(tracker, true).await
            });
            let unloaded = !driver.drive(life).await;
            // Its text exists only in memory, so it cannot outlive this activation.
            if unloaded && driver.task.record(|record| record.admission == Admission::Pending) {
                driver.settle(driver.outcome_of(Cut::NeverStarted).into()).await;
            }
        });
    }

    pub fn recover(engine: &Arc<Engine>, task: &Arc<Task>) {
        let driver = Self { engine: engine.clone(), task: task.clone() };
        engine.workers.spawn(async move { driver.drive(Box::pin(driver.resume())).await });
    }

    /// Settles the task with whatever `life` comes to. Returns false if the plugin unloads first.
    async fn drive(&self, life: impl Future<Output = Result<Outcome, Cut>>) -> bool {
        let to_outcome = async {
            let panicked = |_| Err(Cut::LostSight("the bridge failed while following the task".into()));
            let ending = AssertUnwindSafe(life).catch_unwind().await.unwrap_or_else(panicked);
            if matches!(ending, Err(Cut::LostSight(_))) {
                // A host that is shutting down fails calls just before it unloads us. Its log will
                // tell the next activation more than `unknown` does.
                tokio::time::sleep(Duration::from_secs(2)).await;
            }
            Box::new(ending.unwrap_or_else(|cut| self.outcome_of(cut)))
        };
        tokio::select! {
            biased;
            () = self.engine.shutdown.cancelled() => false,
            outcome = to_outcome => {
                self.settle(outcome).await;
                true
            }
        }
    }

    fn outcome_of(&self, cut: Cut) -> Outcome {
        let so_far = *self.task.entry().outcome;
        match cut {
            Cut::Refused(error) => {
                let reason = Reason::new("refused").with("error", serde_json::json!(error));
                self.task.amend(|record| record.refusal = Some(error));
                so_far.ended(Status::Error, Some(reason))
            }
            Cut::NeverStarted => so_far.ended(Status::Aborted, Some(Reason::new(Reason::NEVER_STARTED))),
            Cut::Stopped(stop) => so_far.ended(Status::Aborted, Some(stop.reason())),
            Cut::LostSight(why) => {
                let reason = Reason::new("no-evidence").with("message", why);
                Outcome { partial: true, ..so_far.ended(Status::Unknown, Some(reason)) }
            }
        }
    }

    /// The ledger hears first, so that whoever is told the ending finds it there too.
    async fn settle(&self, outcome: Box<Outcome>) {
        let entry = Entry { outcome: outcome.clone(), ..self.stamped() };
        tracing::info!(task = self.task.id, status = %outcome.status, "task ended");
        let stored = self.engine.ledger.update(entry, Durability::Relaxed).await;
        self.task.state.send_modify(|state| state.ending = Some(outcome));
        match stored {
            Ok(()) => drop(self.engine.live.lock().remove(&self.task.id)),
            Err(error) => tracing::error!(task = self.task.id, %error, "the ending is kept in memory only"),
        }
    }

    pub fn stamped(&self) -> Entry {
        self.task.amend(|record| record.updated_at = now_ms());
        self.task.entry()
    }

    pub async fn save(&self) -> Result<(), LedgerError> {
        self.engine.ledger.update(self.stamped(), Durability::Relaxed).await
    }

    /// Wakes the callers that wait on this task, and tells its followers how it stands.
    pub fn publish(&self) {
        self.task.broadcast(|| Tapped::Task(self.task.state.borrow().frame()));
        self.task.state.send_modify(|state| state.admitted = true);
    }

    /// When `maxDurationMs` runs out.
    pub fn time_budget(&self) -> Option<(Instant, Stop)> {
        let (budget, created_at) =
            self.task.record(|record| (record.policy.max_duration_ms, record.created_at));
        let left = Duration::from_millis(budget?.get().saturating_sub(since(created_at)));
        Some((Instant::now().checked_add(left)?, Stop::MaxDurationMs(budget?)))
    }
}

impl Stop {
    pub(super) fn reason(self) -> Reason {
        match self {
            Self::Cancel => Reason::new("cancelled"),
            Self::MaxTokens(limit) => Reason::new("budget").with("maxTokens", limit.get()),
            Self::MaxDurationMs(limit) => Reason::new("budget").with("maxDurationMs", limit.get()),
        }
    }
}

/// Waits for ever when there is no deadline.
pub async fn sleep_until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => tokio::time::sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}
