//! Checks, as time passes, that no task's work goes on outside its limits.

use super::host::Stage;
use super::journal::Invariant::NoWorkOutsideLimits;
use super::world::World;

/// With no fault to excuse it, the machine needs a few calls, and at most its second's wait for changed files.
const GRACE_MS: u64 = 1500;

impl World {
    /// Nothing changes between now and `until`.
    pub fn check_limits(&mut self, until: u64) {
        for number in 0..self.tasks.len() {
            let breach = self.breach(number, until);
            let task = &mut self.tasks[number];
            task.overdue_since = breach.map(|(_, from)| task.overdue_since.unwrap_or(from));
            if let Some(((what, _), since)) = breach.zip(task.overdue_since) {
                let is_in_time = until <= since.max(self.env.excused_until) + GRACE_MS;
                self.env.require(
                    is_in_time,
                    NoWorkOutsideLimits,
                    format_args!("t{number} {what} from {since}"),
                );
            }
        }
    }

    /// What the task should not be doing, and from when.
    fn breach(&self, number: usize, until: u64) -> Option<(&'static str, u64)> {
        let (task, host, now) = (&self.tasks[number], &self.host, self.env.now);
        let policy = &task.policy;
        let (mut is_at_work, mut is_contested, mut asks) = (false, false, false);
        for session in &host.sessions {
            let Some(turn) = session.turn.as_ref().filter(|turn| turn.heard.has(number)) else { continue };
            let is_own = turn.answers_to(number);
            (is_at_work, is_contested) = (is_at_work || is_own, is_contested || !is_own);
            // Whoever has had a say in one of its turns also decides for its subagents.
            let mut shared = session.parent.iter().flat_map(|parent| host.sessions[*parent].turns());
            asks |= is_own
                && session.stage == Stage::Asking { is_in_reach: true }
                && !shared.any(|turn| turn.heard.has(number) && !turn.answers_to(number));
        }
        if !is_at_work && !host.work.iter().any(|work| work.cause.has(number)) {
            return None;
        }
        let spent = || host.sessions.iter().map(|session| session.spent[number]).sum::<u64>();
        let deadline = policy.max_duration_ms.filter(|_| !(task.saw_a_jump && task.saw_a_crash));
        let deadline = deadline.map(|limit| task.at + limit.get()).filter(|deadline| *deadline < until);
        if task.is_cancelled {
            Some(("worked on after its cancel", now))
        } else if asks && policy.deny_approvals {
            Some(("waited for an approval that it denies", now))
        } else if is_contested {
            // Someone else's instruction takes the budgets away.
            None
        } else if policy.max_tokens.is_some_and(|limit| spent() > limit.get()) {
            Some(("worked on beyond its tokens", now))
        } else {
            deadline.map(|deadline| ("worked on beyond its time", deadline.max(now)))
        }
    }
}
