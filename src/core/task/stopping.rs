//! Stops whatever a task has going, and keeps at it until the log shows that it has stopped.

use super::context::Context;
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
}

impl Stopping {
    pub fn new(now: u64) -> Self {
        Self {
            since: now,
            asked: Vec::new(),
            removed: Vec::new(),
            subagent_turns: 0,
            retry_at: now + FIRST_RETRY_MS,
        }
    }

    pub fn stop_everything(&mut self, task_id: &str, session: &mut SessionOwner, cx: &mut Context) {
        self.remove_queued(task_id, false, session, cx);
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
    }

    pub fn remove_queued(
        &mut self,
        task_id: &str,
        prompts_only: bool,
        session: &mut SessionOwner,
        cx: &mut Context,
    ) {
        if cx.has_reached(self.retry_at) {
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
