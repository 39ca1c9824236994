//! The calls of `lib/host`. Each that acts also checks that it hits nobody else's work.

use super::facts::Fact;
use super::session::Stage;
use super::state::{Host, WorkKind};
use crate::api::Mode;
use crate::core::Prompt;
use crate::core::simulation::env::Env;
use crate::core::simulation::journal::Invariant::{
    NoPromptSentTwice, NobodyExceedsTheirGrant, OthersAreLeftAlone,
};
use crate::core::simulation::parties::{Parties, task_number};
use crate::core::turns::{Stopper, Waiting};
use crate::host::calls::{Guarded, Handover, LiveWork, Log, Start};
use crate::host::{GoalOperation, Lane, Sender};

impl Host {
    pub fn set_watch(&mut self, session_id: &str, is_watched: bool) {
        let at = self.find(session_id);
        let watch = &mut self.sessions[at].watch;
        *watch = is_watched.then_some(watch.unwrap_or(-1));
    }

    pub fn disconnect(&mut self) {
        self.batches.clear();
        for session in &mut self.sessions {
            (session.watch, session.restarts) = (None, Vec::new());
            if let Stage::Asking { is_in_reach } = &mut session.stage {
                *is_in_reach = false;
            }
        }
    }

    pub fn read(&self, session_id: &str, from: Start, with_live_work: bool) -> Log {
        let at = self.find(session_id);
        let session = &self.sessions[at];
        let from = match from {
            Start::Seq(seq) => seq as usize,
            Start::OwnEvents => 0,
            Start::LastQuietPoint => session.quiet_point,
            Start::QuietPointBeforeLastTurn => unreachable!("only an onlooker starts there"),
        };
        let live = self.work.iter().filter(|work| work.session == at).map(|work| work.id.clone());
        Log {
            from: from as i64,
            events: session.log.iter().enumerate().skip(from).map(|(seq, it)| it.event(seq)).collect(),
            turn: session.turns().count() as u32,
            running: session.turn.is_some() || session.serves.is_some(),
            cwd: None,
            live_work: with_live_work.then(|| LiveWork { ids: live.collect(), ..LiveWork::default() }),
        }
    }

    pub fn prompt(&mut self, env: &mut Env, prompt: &Prompt) -> Handover {
        let (at, request_id) = (self.find(&prompt.session_id), &prompt.request_id);
        let session = &self.sessions[at];
        let is_steered = session.next_step.iter().any(|mail| matches!(mail.sender, Sender::User(_)));
        let is_busy = session.turn.is_some() || !session.next_turn.is_empty() || is_steered;
        if prompt.seen.is_some_and(|seen| self.is_stale(at, seen)) || (prompt.settings.is_some() && is_busy) {
            env.meet("the host is too busy for a prompt");
            return Handover::Busy;
        }
        let asked = prompt.settings.as_ref().and_then(|(_, it)| it.permission_preset.clone());
        let in_force =
            asked.clone().or(session.preset.clone()).unwrap_or(super::SESSIONS_DEFAULT_PRESET.into());
        if prompt.presets.as_ref().is_some_and(|allowed| !allowed.contains(&in_force)) {
            env.meet("a session's preset changes under a waiting task");
            return Handover::Forbidden(Some(in_force));
        }
        asked.into_iter().for_each(|preset| self.log(env, at, Fact::Preset(preset)));
        let excess = format_args!("{request_id} runs in {} under {in_force}", self.sessions[at].directory);
        env.require(self.is_within_its_grant(at, prompt), NobodyExceedsTheirGrant, excess);
        let is_new = self.accepted.iter().all(|(id, _)| id != request_id);
        env.require(is_new, NoPromptSentTwice, format_args!("{request_id} was sent again"));
        env.meet_if(*request_id != prompt.task_id, "a correction is sent");
        self.accepted.push((request_id.clone(), self.sessions[at].preset.clone()));
        let mail =
            self.mail(Sender::User(Some(request_id.clone())), Parties::task(task_number(&prompt.task_id)));
        self.send(env, at, if prompt.mode == Mode::Steer { Lane::NextStep } else { Lane::NextTurn }, mail);
        Handover::Accepted
    }

    pub fn restart_when_idle(&mut self, env: &mut Env, session_id: &str, message_id: String) {
        let at = self.find(session_id);
        self.sessions[at].restarts.push(message_id);
        self.restart_queue(env, at);
    }

    pub fn remove_queued(&mut self, env: &mut Env, session_id: &str, message_ids: &[String]) {
        let at = self.find(session_id);
        for id in message_ids {
            let Some((lane, place, mail)) = self.sessions[at].mail().find(|(.., mail)| mail.id == *id) else {
                continue;
            };
            // If the person revives a subagent that died with its host, its report passes for the owed one.
            let is_blurred = matches!(mail.sender, Sender::Subagent { .. })
                && self.has_reused_a_subagent
                && env.journal.situations.contains("the host crashes");
            let is_a_tasks = mail.cause != Parties::PERSON || is_blurred;
            env.require(is_a_tasks, OthersAreLeftAlone, format_args!("the person's {id} was removed"));
            self.log(env, at, Fact::Discarded(lane, place));
        }
    }

    pub fn stop(&mut self, env: &mut Env, task: usize, session_id: &str, stopper: &Stopper) {
        let at = self.find(session_id);
        let mut require_own = |is_own: bool, situation| {
            env.meet(situation);
            env.require(is_own, OthersAreLeftAlone, format_args!("t{task} hit another's work: {stopper:?}"));
        };
        match stopper {
            Stopper::CancelTurn { seen } if self.is_stale(at, *seen) => {
                env.meet("a guard stops a late cancel")
            }
            Stopper::CancelTurn { .. } => {
                let Some(turn) = &self.sessions[at].turn else { return };
                require_own(turn.answers_to(task), "a turn is stopped");
                self.cancel(env, at);
            }
            Stopper::StopSubagents { subagent_ids, .. } => {
                let children: Vec<_> = subagent_ids.iter().map(|id| self.find(id)).collect();
                // This call has no guard, so it can come just after someone else has set one going again.
                for child in
                    children.iter().map(|child| &self.sessions[*child]).filter(|it| it.turn.is_some())
                {
                    require_own(child.turns().any(|turn| turn.heard.has(task)), "a subagent is stopped");
                }
                children.into_iter().for_each(|child| self.cancel(env, child));
            }
            Stopper::StopJob(id) | Stopper::StopGoal(id) => {
                let Some(place) = self.work.iter().position(|work| work.id == *id) else { return };
                let work = &mut self.work[place];
                if !matches!(work.kind, WorkKind::Goal { .. }) {
                    require_own(work.cause.has(task), "a job is stopped");
                    (work.is_stopping, work.ends_at) = (true, work.ends_at.min(Some(env.within(8))));
                    return;
                }
                require_own(work.cause.has(task), "a goal is stopped");
                self.work.remove(place);
                if self.sessions[at].turn.is_none() {
                    self.log(env, at, Fact::Goal(GoalOperation::Pause, id.clone()));
                }
            }
            Stopper::DeleteReminder(_) | Stopper::Elsewhere { .. } => {
                unreachable!("the model sets no reminders")
            }
        }
    }

    pub fn decline(&mut self, env: &mut Env, task: usize, item: &Waiting) -> Guarded {
        let at = self.find(&item.session_id);
        let session = &self.sessions[at];
        if self.is_stale(at, item.seen) {
            return Guarded::Stale;
        }
        if session.stage != (Stage::Asking { is_in_reach: true }) || session.open_call != item.call_id {
            return Guarded::Gone;
        }
        let is_own = session.turn.as_ref().unwrap().answers_to(task);
        env.require(is_own, OthersAreLeftAlone, format_args!("t{task} rejected another's approval"));
        env.meet(if session.parent.is_some() { "a subagent is denied" } else { "an approval is denied" });
        self.decide(env, at, "rejected");
        Guarded::Done
    }

    fn is_stale(&self, at: usize, seen: i64) -> bool {
        self.sessions[at].watch.is_none_or(|last_change| last_change > seen)
    }
}
