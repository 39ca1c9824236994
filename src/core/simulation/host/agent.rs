//! The agent's loop, as DSH runs it: claim, checkpoint, ask the model, call a tool, and again.

use super::facts::{Fact, Mail, Word};
use super::session::Stage;
use super::state::{Host, WorkKind};
use crate::core::simulation::env::Env;
use crate::host::{GoalOperation, Lane, Notice, Sender};

impl Host {
    /// Takes one of the steps that are due.
    pub fn advance(&mut self, env: &mut Env) {
        let now = Some(env.now);
        if let Some(at) = self.work.iter().position(|work| work.ends_at == now) {
            return self.settle_job(env, at);
        }
        let Some(at) = self.sessions.iter().position(|session| session.due == now) else { return };
        match self.sessions[at].stage {
            Stage::Idle => self.drive_goal(env, at),
            Stage::Preparing => {
                self.flush(at);
                self.executed |= self.sessions[at].turn.as_ref().unwrap().prompted;
                let due = env.within(env.scenario.longest_step_ms);
                self.enter(at, Stage::Thinking, Some(due));
            }
            Stage::Thinking if env.random.chance(env.scenario.model_errors) => {
                self.end_turn(env, at, "error")
            }
            Stage::Thinking => self.speak(env, at),
            Stage::Calling(tool) => self.run_tool(env, at, tool),
            Stage::Running => self.finish_call(env, at, false),
            Stage::Asking { .. } => self.decide(env, at, "allowed-once"),
            Stage::Aborting { .. } => self.abort(env, at),
            Stage::Settling => self.report(env, at),
        }
    }

    pub(super) fn enter(&mut self, at: usize, stage: Stage, due: Option<u64>) {
        (self.sessions[at].stage, self.sessions[at].due) = (stage, due);
    }

    /// Queues a message and wakes the agent.
    pub(super) fn send(&mut self, env: &mut Env, at: usize, mut lane: Lane, mail: Mail) {
        if let Stage::Aborting { wakes } = &mut self.sessions[at].stage {
            (*wakes, lane) = (true, Lane::NextTurn);
        }
        self.insert(env, at, lane, mail);
        if self.sessions[at].turn.is_none() {
            self.start_turn(env, at);
        }
    }

    pub(super) fn insert(&mut self, env: &Env, at: usize, lane: Lane, mail: Mail) {
        let end = self.sessions[at].lane(lane).len();
        self.log(env, at, Fact::Inserted(lane, end, mail));
    }

    pub(super) fn cancel(&mut self, env: &mut Env, at: usize) {
        let session = &self.sessions[at];
        if session.turn.is_some() && !matches!(session.stage, Stage::Aborting { .. }) {
            self.enter(at, Stage::Aborting { wakes: false }, Some(env.within(8)));
        }
    }

    pub(super) fn begin_step(&mut self, env: &mut Env, at: usize) {
        let steers = self.sessions[at].next_step.len();
        if steers > 0 {
            self.log(env, at, Fact::Claimed(Lane::NextStep, steers));
        }
        self.enter(at, Stage::Preparing, Some(env.soon()));
    }

    /// Only an insertion wakes the agent, so the adapter moves the last message to where it is.
    pub(super) fn restart_queue(&mut self, env: &mut Env, at: usize) {
        let session = &mut self.sessions[at];
        let wanted = if session.turn.is_none() { std::mem::take(&mut session.restarts) } else { return };
        if session.mail().any(|(.., mail)| wanted.contains(&mail.id)) {
            let (lane, place, last) = session.mail().last().unwrap();
            let last = last.clone();
            env.meet("a parked queue is restarted");
            self.log(env, at, Fact::Discarded(lane, place));
            self.send(env, at, lane, last);
        }
    }

    pub(super) fn goal(&self, session: usize) -> Option<usize> {
        self.work
            .iter()
            .position(|work| work.session == session && matches!(work.kind, WorkKind::Goal { .. }))
    }

    fn start_turn(&mut self, env: &mut Env, at: usize) {
        self.log(env, at, Fact::TurnStart(self.sessions[at].past_turns.len() as u32 + 1));
        self.begin_step(env, at);
        if !self.sessions[at].next_turn.is_empty() {
            self.log(env, at, Fact::Claimed(Lane::NextTurn, 1));
        }
    }

    fn speak(&mut self, env: &mut Env, at: usize) {
        let tool = self.choose_tool(env, at);
        // An exclamation mark is what satisfies an output schema.
        let text = self.name("w") + env.random.pick(&["", "!"]);
        let session = &self.sessions[at];
        let turn = session.turn.as_ref().unwrap();
        let word = Word {
            text,
            turn: turn.number,
            tokens: 1 + env.random.below(100),
            heard: turn.heard,
            addressed: turn.addressed,
            preset: session.preset.clone(),
            calls_a_tool: tool.is_some(),
        };
        self.log(env, at, Fact::Said(word));
        match tool {
            Some(tool) => self.call_tool(env, at, tool),
            None if self.sessions[at].next_step.is_empty() => self.end_turn(env, at, "completed"),
            None => self.begin_step(env, at),
        }
    }

    fn abort(&mut self, env: &mut Env, at: usize) {
        if let Some(id) = self.sessions[at].open_call.clone() {
            if let Some(command) = self.work.iter().position(|it| it.id == id && it.kind == WorkKind::Command)
            {
                let was_stopped = self.work.remove(command).is_stopping;
                self.log(env, at, Fact::JobSettled { id: id.clone(), was_stopped });
            }
            self.log(env, at, Fact::Returned { id, failed: true });
        }
        self.end_turn(env, at, "aborted");
    }

    /// Any ending but `completed` disarms the goal and parks the queue.
    fn end_turn(&mut self, env: &mut Env, at: usize, ending: &'static str) {
        let session = &self.sessions[at];
        let was_a_round = session.turn.as_ref().unwrap().is_a_round;
        let goes_on = ending == "completed" || session.stage == Stage::Aborting { wakes: true };
        self.log(env, at, Fact::TurnEnd(ending));
        if let Some(goal) = self.goal(at).filter(|_| ending != "completed") {
            let id = self.work.remove(goal).id;
            if was_a_round && ending == "aborted" {
                self.log(env, at, Fact::Goal(GoalOperation::Pause, id));
            }
        }
        if self.sessions[at].parent.is_some() {
            self.enter(at, Stage::Settling, Some(env.within(8)));
        } else if goes_on && self.sessions[at].has_mail() {
            self.start_turn(env, at);
        } else {
            self.enter(at, Stage::Idle, self.goal(at).map(|_| env.within(8)));
            self.restart_queue(env, at);
        }
    }

    fn report(&mut self, env: &mut Env, at: usize) {
        self.flush(at);
        self.enter(at, Stage::Idle, None);
        let child = &mut self.sessions[at];
        let (parent, cause) = (child.parent.unwrap(), child.serves.take().unwrap());
        let sender = Sender::Subagent { id: child.id.clone(), is_report: true };
        let lane = if self.sessions[parent].turn.is_some() { Lane::NextStep } else { Lane::NextTurn };
        let report = self.mail(sender, cause);
        self.send(env, parent, lane, report);
        self.notify(at, Notice::SubagentStopped);
    }

    /// A round waits for the session's subagents, whose reports bring the agent here again.
    fn drive_goal(&mut self, env: &mut Env, at: usize) {
        self.enter(at, Stage::Idle, None);
        let waits = self.sessions.iter().any(|child| child.parent == Some(at) && child.serves.is_some());
        let Some(goal) = self.goal(at).filter(|_| !waits) else { return };
        let (id, cause) = (self.work[goal].id.clone(), self.work[goal].cause);
        match &mut self.work[goal].kind {
            WorkKind::Goal { rounds_left } if *rounds_left > 0 => {
                *rounds_left -= 1;
                let round = self.mail(Sender::Goal(id), cause);
                self.send(env, at, Lane::NextTurn, round);
            }
            _ => {
                self.work.remove(goal);
                self.log(env, at, Fact::Goal(GoalOperation::Block, id));
            }
        }
    }
}
