//! What the work on one whole shares: its entry, which is shown and stored, and whether it is to stop.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::api::{Outcome, Pending, Reason, Status};
use crate::clock::{now_ms, since};
use crate::core::{Brief, Caller, Entry, Record, StepRef, Stop};
use crate::engine::blocking::blocking;
use crate::engine::context::Context;
use crate::engine::runtime::live_task::LiveTask;
use crate::ledger::Durability;

pub const RETRY_AFTER: Duration = Duration::from_secs(1);

pub struct Conductor {
    pub cx: Arc<Context>,
    pub brief: Arc<Brief>,
    /// By a cancel or by its time limit. Its budgets stop only its agents.
    pub stopped: CancellationToken,
    pub room_for_agents: Semaphore,
    /// By the name of the part that waits.
    pub pending: Mutex<BTreeMap<String, Vec<Pending>>>,
    task: Arc<LiveTask>,
    entry: Mutex<Entry>,
}

impl Conductor {
    pub fn new(cx: Arc<Context>, task: Arc<LiveTask>, brief: Arc<Brief>) -> Option<Self> {
        let mut entry = cx.runner.entry(&task)?;
        entry.record.crashed = false;
        Arc::make_mut(&mut entry.outcome).pending.clear();
        let room_for_agents = Semaphore::new(entry.record.plan().map_or(1, |plan| plan.jobs));
        let (stopped, pending) = Default::default();
        Some(Self { cx, brief, stopped, room_for_agents, pending, task, entry: entry.into() })
    }

    pub fn id(&self) -> &str {
        &self.task.id
    }

    pub fn step(&self) -> Option<StepRef> {
        self.read(Record::step)
    }

    pub fn read<T>(&self, read: impl FnOnce(&Record) -> T) -> T {
        read(&self.entry.lock().record)
    }

    /// Callers see the change at once. It lasts only once it has been saved.
    pub fn change<T>(&self, change: impl FnOnce(&mut Record, &mut Outcome) -> T) -> T {
        let mut entry = self.entry.lock();
        let Entry { record, outcome } = &mut *entry;
        let outcome = Arc::make_mut(outcome);
        let value = change(record, outcome);
        outcome.usage = Default::default();
        record
            .whole
            .iter()
            .flat_map(|whole| whole.parts.values())
            .for_each(|part| outcome.usage += part.usage);
        record.usage = outcome.usage;
        record.updated_at = now_ms();
        if outcome.status == Status::Running {
            record.started_at.get_or_insert(record.updated_at);
        }
        let is_admitted =
            record.whole.as_ref().is_some_and(|whole| whole.plan.is_some() || !whole.parts.is_empty());
        self.cx.runner.report_whole(&self.task, entry.clone(), is_admitted);
        value
    }

    pub fn set_phase(&self, phase: String) {
        self.change(|_, outcome| outcome.phase = Some(phase));
    }

    pub async fn save(&self) {
        self.store(|| self.entry.lock().clone(), Durability::Relaxed).await;
    }

    /// It is tried until it succeeds, since giving up would lose the task.
    async fn store(&self, entry: impl Fn() -> Entry, durability: Durability) {
        loop {
            self.halt_during_an_unload().await;
            match self.cx.around.ledger.update(entry(), None, durability).await {
                Ok(()) => return,
                Err(_) => tokio::time::sleep(RETRY_AFTER).await,
            }
        }
    }

    /// An unload makes calls fail, which must not be taken for failures of the work. It then drops this future.
    pub async fn halt_during_an_unload(&self) {
        if self.cx.around.lifetime.shutdown.is_cancelled() {
            std::future::pending().await
        }
    }

    /// `None` if it was a named client, which has been removed.
    pub async fn caller(&self) -> Option<Caller> {
        let (brief, home) = (self.brief.clone(), self.cx.around.home.clone());
        blocking(move || brief.asker.caller(|| home.clients())).await
    }

    /// Why no further agent may be started.
    pub fn stop(&self) -> Option<Stop> {
        let (own, pools) = self.read(|record| (record.stop, record.pools_of_its_parts()));
        own.or_else(|| self.cx.runner.inspect(|machine| machine.stop_for_pools(&pools)))
    }

    pub async fn watch_for_a_stop(&self) -> ! {
        let (earlier, limit, created_at) =
            self.read(|it| (it.stop, it.policy.max_duration_ms, it.created_at));
        let out_of_time = async {
            let Some(limit) = limit else { return std::future::pending().await };
            tokio::time::sleep(Duration::from_millis(limit.get().saturating_sub(since(created_at)))).await;
            Stop::MaxDurationMs(limit)
        };
        let stop = match earlier {
            Some(earlier) => earlier,
            None => tokio::select! {
                () = self.task.until(|state| state.is_cancel_asked) => Stop::Cancel,
                stop = out_of_time => stop,
            },
        };
        self.stop_for(stop);
        self.save().await;
        std::future::pending().await
    }

    pub fn stop_for(&self, stop: Stop) {
        self.change(|record, _| record.stop = record.stop.or(Some(stop)));
        self.stopped.cancel();
    }

    pub async fn end(self, (status, reason): (Status, Option<Reason>)) {
        // A crash can leave a part running that nothing waits for any more.
        for part in
            self.cx.runner.parts_of(self.id()).iter().filter(|part| part.look(|it| it.ending.is_none()))
        {
            let _ = self.cx.runner.cancel(&part.id);
        }
        let Entry { mut record, outcome } = self.entry.lock().clone();
        record.updated_at = now_ms();
        record.ended_at = Some(record.updated_at);
        let entry = Entry { record, outcome: Arc::unwrap_or_clone(outcome).ended(status, reason).into() };
        self.store(|| entry.clone(), Durability::Synced).await;
        tracing::info!(task = entry.record.id, status = %entry.outcome.status, "task ended");
        self.cx.runner.remove_whole(entry);
    }
}
