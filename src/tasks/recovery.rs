//! Finds tasks, and takes up those whose owner is gone. Recovery reads; it never prompts.

use std::sync::Arc;

use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;

use super::driver::{Cut, Driver};
use super::lines::Line;
use super::task::Found;
use super::tracker::Tracker;
use super::{Engine, blocking};
use crate::api::{Outcome, Reason, RpcResult, Status, Until};
use crate::home::Presence;
use crate::host::HostError;
use crate::host::calls::{Load, Log, RemoveQueued, Start};
use crate::ledger::{Admission, Lookup, Record};
use crate::turns::Target;

impl Engine {
    /// Before any new task is admitted, since a new prompt would set off a surviving old one.
    pub(super) async fn recover_all(self: &Arc<Self>) {
        let _admit_afterwards = self.recovered.clone().drop_guard();
        if let Err(error) = self.recover_orphans(None).await {
            tracing::error!(%error, "could not recover the unsettled tasks");
        }
    }

    pub(super) async fn recover_orphans(self: &Arc<Self>, session_id: Option<String>) -> RpcResult<()> {
        let mut ids = self.ledger.unsettled_ids(session_id).await?;
        ids.retain(|id| self.live_task(id).is_none());
        let found = join_all(ids.into_iter().map(|id| self.find(Lookup::Id(id)))).await;
        found.into_iter().try_for_each(|found| found.map(drop))
    }

    /// An unsettled task whose owner is gone is recovered before it is returned.
    pub(super) async fn find(self: &Arc<Self>, lookup: Lookup) -> RpcResult<Option<Found>> {
        let id = match lookup {
            Lookup::Id(id) => id,
            key => match self.ledger.find(key).await? {
                Some(entry) => entry.record.id,
                None => return Ok(None),
            },
        };
        let _alone = self.lines.lock(Line::Recovery(id.clone())).await;
        loop {
            if let Some(task) = self.live_task(&id) {
                return Ok(Some(Found::Live(task)));
            }
            let Some(entry) = self.ledger.find(Lookup::Id(id.clone())).await? else { return Ok(None) };
            let owner = &entry.record.owner;
            let crashed = *owner != self.owner;
            if !entry.outcome.status.is_open() || (crashed && self.owner_is_at_work(&entry.record).await) {
                return Ok(Some(Found::Stored(entry)));
            }
            // Taking over our own task checks that it did not settle while we were looking.
            let record = match self.ledger.take_over(id.clone(), owner.clone(), self.owner.clone()).await {
                Ok(Some(taken)) => *taken.record,
                Ok(None) => continue,
                // A ledger that cannot be written still gives a true status, from memory.
                Err(_) => Record { crashed: crashed || entry.record.crashed, ..*entry.record },
            };
            let task = self.new_task(record, CancellationToken::new());
            // A protocol 2 id is known before its task is, so admission may have got in between.
            if Arc::ptr_eq(self.live.lock().entry(id.clone()).or_insert_with(|| task.clone()), &task) {
                tracing::info!(task = id, crashed, "recovering a task");
                Driver::recover(self, &task);
                task.admitted().await;
                return Ok(Some(Found::Live(task)));
            }
        }
    }

    async fn owner_is_at_work(&self, record: &Record) -> bool {
        let (home, owner) = (self.home.clone(), record.owner.clone());
        match (blocking(move || home.presence(owner.pid, &owner.started_at)).await, &record.session_id) {
            (Presence::Live, _) => true,
            // Its plugin may merely be switched off. A running host keeps its hold on the session.
            (Presence::Absent, Some(id)) => {
                self.host.call(&Load(id)).await.is_err_and(|e| e.is(HostError::WRITER_HELD))
            }
            _ => false,
        }
    }
}

impl Driver {
    pub async fn resume(&self) -> Result<Outcome, Cut> {
        let record = self.task.record(Record::clone);
        let crashed = record.crashed;
        let session_id = record.session_id.as_deref().ok_or(Cut::NeverStarted)?;
        let (from, until) = (Start::Seq(record.from_seq), record.policy.until);
        let target = |_: &Log| Target::Request(record.id.clone());
        let (mut tracker, _) = match Tracker::open(&self.engine.host, session_id, from, until, target).await {
            Err(error) if error.is(HostError::NOT_FOUND) && record.admission == Admission::Pending => {
                return Err(Cut::NeverStarted);
            }
            opened => opened?,
        };
        self.task.state.send_modify(|state| state.fold = Some(tracker.fold.clone()));
        let had_queued = crashed && self.clear_inbox(&mut tracker).await?;
        let may_correct = {
            let mut fold = tracker.fold.lock();
            if crashed && !fold.in_own_turn() {
                fold.handle_jobs_lost();
            }
            if !fold.has_started() && fold.queued_message_ids().is_empty() {
                return Err(record.stop.map_or(Cut::NeverStarted, Cut::Stopped));
            }
            let lost_follow_ups = (had_queued && fold.prompts_seen() < 2) || fold.has_unreported_subagent();
            let outcome = fold.outcome();
            if crashed && until == Until::Settled && lost_follow_ups && outcome.status == Status::Completed {
                return Ok(outcome.ended(Status::Interrupted, Some(Reason::new("interrupted"))));
            }
            !fold.is_done()
        };
        self.task.amend(|record| (record.admission, record.crashed) = (Admission::Accepted, false));
        self.supervise(tracker, may_correct).await
    }

    /// A queued prompt survives a crash, and would run whenever someone next used the session.
    async fn clear_inbox(&self, tracker: &mut Tracker) -> Result<bool, Cut> {
        let queued = tracker.fold.lock().queued_message_ids();
        for message_id in &queued {
            let removal =
                self.engine.host.call(&RemoveQueued { session_id: &tracker.session_id, message_id }).await;
            // Not found means that a turn has just claimed it, which the log will show.
            removal.map(drop).or_else(|error| {
                if error.is("session/queue-item-not-found") { Ok(()) } else { Err(error) }
            })?;
        }
        if !queued.is_empty() {
            tracker.resync().await?;
        }
        Ok(!queued.is_empty())
    }
}
