//! Runs one part of a whole to its end, at most once.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::conductor::{Conductor, RETRY_AFTER};
use crate::api::{Code, Outcome, Part, RpcError, RpcResult, Status};
use crate::core::{Caller, Entry, Record, Stop, scoped};
use crate::engine::admission::admit::admit;
use crate::engine::admission::application::Application;
use crate::engine::admission::request::Request;
use crate::engine::runtime::lookup::{self, Found};
use crate::ledger::Lookup;

/// How long a part waits for room in a bridge that is full.
const LONGEST_WAIT_FOR_ROOM: Duration = Duration::from_secs(60 * 60);
const LONGEST_WAIT_FOR_LEFTOVERS: Duration = Duration::from_secs(10);
const MOST_REFUSALS: usize = 50;

pub enum Unstarted {
    /// The whole may start no more agents, for this reason.
    Halted(String),
    Refused(RpcError),
}

pub fn why_it_halts(stop: Stop) -> String {
    match stop {
        Stop::Cancel => "the task was cancelled".into(),
        Stop::CheckRuledOut => "the check cannot be run".into(),
        _ => "the budget ran out".into(),
    }
}

/// Why a part did not complete.
pub fn why_it_failed(outcome: &Outcome) -> String {
    crate::text::one_line(&outcome.explanation().unwrap_or_default(), 300)
}

impl Conductor {
    /// `name` stands for this one part, in every run of the bridge.
    pub async fn run_part(&self, name: &str, request: Request) -> Result<Entry, Unstarted> {
        let _room = self.room_for_agents.acquire().await;
        let mut found = self.find_or_admit(name, request).await?;
        let id = found.entry.record.id.clone();
        while found.entry.outcome.status.is_open() {
            match &found.live {
                Some(task) => {
                    if self.stopped.is_cancelled() {
                        let _ = self.cx.runner.cancel(&id);
                    }
                    let seen = task.look(|state| state.frame.clone());
                    if let Some(entry) = self.cx.runner.entry(task).filter(|_| seen.is_some()) {
                        self.note_part(name, &entry).await;
                    }
                    tokio::select! {
                        () = task.until(|state| state.ending.is_some() || state.frame != seen) => {}
                        () = self.stopped.cancelled(), if !self.stopped.is_cancelled() => {}
                        // A turn that someone else shares cannot be cancelled until it is over.
                        () = sleep(RETRY_AFTER), if self.stopped.is_cancelled() => {}
                    }
                }
                // Another host has it.
                None => sleep(RETRY_AFTER).await,
            }
            self.halt_during_an_unload().await;
            match lookup::find(&self.cx, &Caller::default(), Lookup::Id(id.clone())).await {
                Ok(Some(now)) => found = now,
                Ok(None) => {
                    return Err(Unstarted::Refused(Code::NOT_FOUND.error("its task is no longer stored")));
                }
                Err(_) => sleep(RETRY_AFTER).await,
            }
        }
        self.note_part(name, &found.entry).await;
        Ok(found.entry)
    }

    async fn find_or_admit(&self, name: &str, mut request: Request) -> Result<Found, Unstarted> {
        let key = format!("{}:{name}", self.id());
        request.key = Some(key.clone());
        request.options.is_durable = true;
        request.options.part_of = Some(self.id().into());
        request.options.pools = self.read(Record::pools_of_its_parts);
        let deadline = Instant::now() + LONGEST_WAIT_FOR_ROOM;
        loop {
            let error = match self.earlier_part(&key).await {
                Ok(Some(found)) => return Ok(found),
                Ok(None) => match self.admit_part(request.clone()).await {
                    Err(Unstarted::Refused(error)) if is_for_lack_of_room(&error) => error,
                    admitted => return admitted,
                },
                Err(error) => error,
            };
            if Instant::now() > deadline {
                return Err(Unstarted::Refused(error));
            }
            sleep(RETRY_AFTER).await;
        }
    }

    async fn earlier_part(&self, key: &str) -> RpcResult<Option<Found>> {
        let key = self.read(|record| scoped(&record.scope, key));
        let Some(entry) = self.cx.around.ledger.find(Lookup::Key(key)).await? else { return Ok(None) };
        lookup::find(&self.cx, &Caller::default(), Lookup::Id(entry.record.id)).await
    }

    async fn admit_part(&self, request: Request) -> Result<Found, Unstarted> {
        let halt = self.read(|record| Some(record.plan()?.halt.as_ref()?.why.clone()));
        if let Some(why) = self.stop().map(why_it_halts).or(halt) {
            return Err(Unstarted::Halted(why));
        }
        let caller =
            self.caller().await.ok_or_else(|| Unstarted::Halted("its client has been removed".into()))?;
        let application = Application { caller, request, follower: None, stays: false };
        let admitted = admit(&self.cx, application.into(), CancellationToken::new()).await;
        self.halt_during_an_unload().await;
        admitted.map(|admitted| admitted.found).map_err(Unstarted::Refused)
    }

    async fn note_part(&self, name: &str, Entry { record: own, outcome: its }: &Entry) {
        let part = Part {
            task_id: own.id.clone(),
            session_id: own.session_id.clone(),
            status: its.status.clone(),
            usage: its.usage,
        };
        let pending = {
            let mut pending = self.pending.lock();
            pending.insert(name.into(), its.pending.clone());
            pending.retain(|_, items| !items.is_empty());
            pending.values().flatten().cloned().collect()
        };
        let is_worth_saving = self.change(|record, outcome| {
            let whole = record.whole.get_or_insert_default();
            let earlier = whole.parts.insert(name.into(), part);
            let has_just_ended =
                !its.status.is_open() && earlier.as_ref().is_none_or(|it| it.status.is_open());
            if whole.plan.is_some() && has_just_ended {
                let room = MOST_REFUSALS.saturating_sub(outcome.refusals.len());
                outcome.refusals.extend(its.refusals.iter().take(room).cloned());
            }
            if whole.plan.is_none() && own.options.review_of.is_none() {
                self.show_attempt(record, outcome, own, its);
            }
            if its.status == Status::Running {
                outcome.status = Status::Running;
            }
            let waits_anew = outcome.pending != pending;
            outcome.pending = pending;
            earlier.is_none() || waits_anew
        });
        if is_worth_saving {
            self.save().await;
        }
    }

    /// Stops what an ended part has left running, which would go on writing to its copy. Returns whether any is left.
    pub async fn stop_leftovers(&self, part: &Entry) -> bool {
        let mut tasks =
            Vec::from_iter(self.cx.runner.live(&part.record.id).filter(|_| part.record.lingering));
        if part.record.whole.is_some() {
            tasks.extend(self.cx.runner.parts_of(&part.record.id));
        }
        let mut is_left = false;
        for task in tasks {
            let _ = self.cx.runner.cancel(&task.id);
            is_left |= timeout(LONGEST_WAIT_FOR_LEFTOVERS, task.until(|state| state.is_gone)).await.is_err();
        }
        is_left
    }

    /// For a part whose work has gone on into another's. Its copy then takes no room, and awaits no decision.
    pub async fn hand_on(&self, part: &Entry) {
        let Some(step) = part.record.step() else { return };
        let has_leftovers = self.stop_leftovers(part).await;
        let _lock = self.cx.copy_locks.lock(&step.copy).await;
        // A task with attempts shows the copy of its present one as its own.
        let others = crate::engine::copies::isolation::live_tasks(&self.cx, &step.copy);
        let is_in_use =
            has_leftovers || others.iter().any(|it| it.outcome.status.is_open() && it.record.id != self.id());
        if let Err(error) = self.cx.copies.run(move |checkouts| checkouts.hand_on(&step, is_in_use)).await {
            tracing::warn!(%error, "could not clear the copy of a part away");
        }
    }
}

fn is_for_lack_of_room(error: &RpcError) -> bool {
    error.code == Code::BUSY && error.data.as_ref().is_some_and(|data| data.limit.is_some())
}
