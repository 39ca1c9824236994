//! The tools that the model calls, and the work that they leave running.

use super::facts::Fact;
use super::session::Stage;
use super::state::{Host, Work, WorkKind};
use crate::core::simulation::env::Env;
use crate::core::simulation::parties::Parties;
use crate::core::simulation::scenario::{LONGEST_WORK_MS, Tool};
use crate::host::{GoalOperation, Lane, Sender};

impl Host {
    pub(super) fn choose_tool(&mut self, env: &mut Env, at: usize) -> Option<Tool> {
        let tools = &env.scenario.tools;
        if tools.is_empty()
            || self.tool_calls >= env.scenario.most_tool_calls
            || !env.random.chance(env.scenario.tool_use)
        {
            return None;
        }
        let (tool, session) = (env.random.pick(tools), &self.sessions[at]);
        let is_possible = match tool {
            Tool::Read | Tool::Approval => true,
            _ if session.parent.is_some() || session.turn.as_ref()?.owner().is_none() => false,
            Tool::SendMessage => self.resting_subagent(at).is_some(),
            Tool::Goal => self.goal(at).is_none(),
            _ => true,
        };
        self.tool_calls += u32::from(is_possible);
        is_possible.then_some(tool)
    }

    pub(super) fn call_tool(&mut self, env: &mut Env, at: usize, tool: Tool) {
        let (name, arguments) = match tool {
            Tool::Command | Tool::SlowCommand | Tool::Approval => ("bash", "{}".into()),
            Tool::BackgroundJob => ("bash", r#"{"run_in_background":true}"#.into()),
            Tool::Read => ("read", "{}".into()),
            Tool::Subagent => ("subagent", "{}".into()),
            Tool::SendMessage => {
                let recipient = &self.sessions[self.resting_subagent(at).unwrap()].id;
                ("send_message", format!(r#"{{"agent_id":"{recipient}"}}"#))
            }
            Tool::Goal => ("create_goal", "{}".into()),
        };
        let id = self.name("c");
        self.log(env, at, Fact::Called { id, name, arguments });
        self.enter(at, Stage::Calling(tool), Some(env.soon()));
    }

    pub(super) fn run_tool(&mut self, env: &mut Env, at: usize, tool: Tool) {
        self.flush(at);
        let session = &self.sessions[at];
        let id = session.open_call.clone().unwrap();
        let cause = session.turn.as_ref().unwrap().owner().unwrap_or_default();
        let ends_at =
            if env.random.chance(25) { env.now + LONGEST_WORK_MS } else { env.within(LONGEST_WORK_MS) };
        let work =
            |kind, ends_at| Work { id: id.clone(), session: at, cause, kind, ends_at, is_stopping: false };
        match tool {
            Tool::Read => {}
            Tool::Approval => {
                self.enter(at, Stage::Asking { is_in_reach: session.watch.is_some() }, Some(ends_at));
                return self.log(env, at, Fact::Asked(id));
            }
            Tool::Command | Tool::SlowCommand => {
                self.work.push(work(WorkKind::Command, Some(ends_at)));
                self.enter(at, Stage::Running, (tool == Tool::SlowCommand).then(|| env.within(50)));
                return self.log(env, at, Fact::JobStarted(id));
            }
            Tool::BackgroundJob => {
                self.ran_a_job |= cause;
                self.work.push(work(WorkKind::Job, Some(ends_at)));
                self.log(env, at, Fact::JobStarted(id));
            }
            Tool::Goal => {
                self.work.push(work(WorkKind::Goal { rounds_left: 1 + env.random.below(3) }, None));
                self.log(env, at, Fact::Goal(GoalOperation::Create, id));
            }
            Tool::Subagent => {
                let child = self.create_session(Some(at));
                self.log(env, at, Fact::Spawned(self.sessions[child].id.clone()));
                self.employ(env, child, cause);
            }
            Tool::SendMessage => {
                env.meet("an earlier subagent gets a message");
                self.has_reused_a_subagent = true;
                self.employ(env, self.recipient(at), cause);
            }
        }
        self.finish_call(env, at, false);
    }

    pub(super) fn finish_call(&mut self, env: &mut Env, at: usize, failed: bool) {
        let id = self.sessions[at].open_call.clone().unwrap();
        self.log(env, at, Fact::Returned { id, failed });
        self.begin_step(env, at);
    }

    pub(super) fn decide(&mut self, env: &mut Env, at: usize, outcome: &'static str) {
        let id = self.sessions[at].open_call.clone().unwrap();
        self.log(env, at, Fact::Decided(id, outcome));
        self.finish_call(env, at, outcome == "rejected");
    }

    /// There is no notice for a job that someone waits for: its tool call, or the adapter that stops it.
    pub(super) fn settle_job(&mut self, env: &mut Env, job: usize) {
        let Work { id, session: at, cause, is_stopping, .. } = self.work.remove(job);
        self.log(env, at, Fact::JobSettled { id: id.clone(), was_stopped: is_stopping });
        let session = &self.sessions[at];
        if session.open_call.as_ref() == Some(&id) {
            if session.stage == Stage::Running {
                self.finish_call(env, at, is_stopping);
            }
        } else if !is_stopping {
            let notice = self.mail(Sender::Job(id), cause);
            match self.sessions[at].turn {
                Some(_) => self.insert(env, at, Lane::NextStep, notice),
                None => self.send(env, at, Lane::NextTurn, notice),
            }
        }
    }

    fn employ(&mut self, env: &mut Env, child: usize, cause: Parties) {
        self.sessions[child].serves = Some(cause);
        let prompt = self.mail(Sender::Unknown, cause);
        self.send(env, child, Lane::NextTurn, prompt);
    }

    /// The model knows of a subagent only if its own log does.
    fn resting_subagent(&self, at: usize) -> Option<usize> {
        let mut spawned = self.sessions[at].log.iter().filter_map(|logged| match &logged.fact {
            Fact::Spawned(id) => Some(self.find(id)),
            _ => None,
        });
        spawned.find(|child| self.sessions[*child].serves.is_none())
    }

    fn recipient(&self, at: usize) -> usize {
        let arguments = self.sessions[at].log.iter().rev().find_map(|logged| match &logged.fact {
            Fact::Called { arguments, .. } => Some(arguments),
            _ => None,
        });
        self.find(arguments.unwrap().split('"').nth(3).unwrap())
    }
}
