//! Stops whatever a task has going, and keeps at it until the log shows that it has stopped, or
//! the host has had its time.

use super::context::Context;
use crate::api::{Feature, Loss, RpcError};
use crate::core::effects::Effect;
use crate::core::session::SessionOwner;
use crate::core::turns::Stopper;

const FIRST_RETRY_MS: u64 = 500;
const LONGEST_RETRY_MS: u64 = 30_000;

pub struct Stopping {
    pub since: u64,
    asked: Vec<Stopper>,
    removed: Vec<String>,
    /// A subagent that has begun another turn since has to be stopped again.
    subagent_turns: u32,
    retry_at: u64,
    /// Since when there has been something to stop.
    trying_since: Option<u64>,
    /// Why the last attempt failed.
    failure: Option<Loss>,
    /// Why nothing is tried a second time any more. New work is still stopped.
    pub given_up: Option<Loss>,
}

impl Stopping {
    pub fn new(now: u64) -> Self {
        Self {
            since: now,
            asked: Vec::new(),
            removed: Vec::new(),
            subagent_turns: 0,
            retry_at: now + FIRST_RETRY_MS,
            trying_since: None,
            failure: None,
            given_up: None,
        }
    }

    pub fn handle_stopped(&mut self, stopper: &Stopper, result: &Result<(), RpcError>) {
        match result {
            Ok(()) => _ = self.failure.take_if(|loss| loss.feature == stopper.feature()),
            Err(error) => self.failure = Some(stopper.feature().lost(&error.message)),
        }
    }

    /// Nothing is left to stop, for now.
    pub fn rest(&mut self) {
        (self.trying_since, self.failure) = (None, None);
    }

    pub fn stop_everything(&mut self, task_id: &str, session: &mut SessionOwner, cx: &mut Context) {
        self.remove_messages(task_id, false, session, cx);
        let fold = &session.watch.fold;
        let turns = fold.account(task_id).map_or(0, |account| account.subagent_turns);
        if std::mem::replace(&mut self.subagent_turns, turns) != turns {
            self.asked.retain(|stopper| !matches!(stopper, Stopper::StopSubagents { .. }));
        }
        let stoppers = fold.stoppers(task_id);
        for stopper in stoppers.iter().filter(|stopper| !self.asked.contains(stopper)) {
            cx.emit(Effect::Stop {
                task_id: task_id.into(),
                session_id: session.id.clone(),
                stopper: stopper.clone(),
            });
        }
        self.asked = stoppers;
        self.give_up_if_late(cx);
    }

    pub fn remove_queued(
        &mut self,
        task_id: &str,
        prompts_only: bool,
        session: &mut SessionOwner,
        cx: &mut Context,
    ) {
        self.remove_messages(task_id, prompts_only, session, cx);
        self.give_up_if_late(cx);
    }

    fn give_up_if_late(&mut self, cx: &mut Context) {
        if self.given_up.is_some() || (self.asked.is_empty() && self.removed.is_empty()) {
            return self.rest();
        }
        let since = *self.trying_since.get_or_insert(cx.now.uptime);
        let patience =
            if self.failure.is_some() { cx.rules.failing_patience_ms } else { cx.rules.longest_patience_ms };
        if cx.has_reached(since.saturating_add(patience)) {
            let feature = self.asked.first().map_or(Feature::Tasks, Stopper::feature);
            let without_effect = || feature.lost("DSH was asked to stop the work, and has not");
            self.given_up = Some(self.failure.take().unwrap_or_else(without_effect));
        }
    }

    fn remove_messages(
        &mut self,
        task_id: &str,
        prompts_only: bool,
        session: &mut SessionOwner,
        cx: &mut Context,
    ) {
        if self.given_up.is_none() && cx.has_reached(self.retry_at) {
            let now = cx.now.uptime;
            (self.asked, self.removed) = Default::default();
            self.retry_at = now + (now - self.since).clamp(FIRST_RETRY_MS, LONGEST_RETRY_MS);
            cx.has_reached(self.retry_at);
            // It may have worked, and the news of that been lost.
            session.watch.read_everything_again();
        }
        let account = session.watch.fold.account(task_id);
        let queued: Vec<_> =
            account.into_iter().flat_map(|account| account.queued_ids(prompts_only)).collect();
        session.remove_queued(queued.iter().filter(|id| !self.removed.contains(id)).cloned());
        self.removed = queued;
    }
}
