//! The host process: its sessions, the work that outlives a turn, and what it has to tell its watchers.

use super::facts::{Fact, Logged, Mail};
use super::session::Session;
use crate::core::simulation::env::Env;
use crate::core::simulation::parties::Parties;
use crate::host::{Batch, Event, EventKind, Notice, Sender};

#[derive(Default)]
pub struct Host {
    pub sessions: Vec<Session>,
    pub work: Vec<Work>,
    pub batches: Vec<Batch>,
    /// The request ids of the prompts that it has taken, each with the preset of that moment. These
    /// and `executed` are the simulation's own notes, which no crash loses.
    pub accepted: Vec<(String, Option<String>)>,
    /// The tasks whose prompt the model has seen.
    pub executed: Parties,
    /// The tasks that have put a job in the background on purpose.
    pub ran_a_job: Parties,
    pub has_reused_a_subagent: bool,
    pub(super) tool_calls: u32,
    names: u32,
}

pub struct Work {
    pub id: String,
    pub session: usize,
    pub cause: Parties,
    pub kind: WorkKind,
    pub ends_at: Option<u64>,
    pub is_stopping: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkKind {
    Command,
    Job,
    Goal { rounds_left: u64 },
}

impl Host {
    pub fn create_session(&mut self, parent: Option<usize>) -> usize {
        let id = format!("s{}", self.sessions.len());
        self.sessions.push(Session { id, parent, ..Session::default() });
        self.sessions.len() - 1
    }

    pub fn find(&self, session_id: &str) -> usize {
        session_id[1..].parse().unwrap()
    }

    pub fn flush(&mut self, session: usize) {
        self.sessions[session].flushed = self.sessions[session].log.len();
    }

    pub fn next_due(&self) -> Option<u64> {
        let stages = self.sessions.iter().filter_map(|session| session.due);
        stages.chain(self.work.iter().filter_map(|work| work.ends_at)).min()
    }

    /// Jobs, goals and subagents die without a word, and each log loses some of its unflushed tail.
    pub fn crash(&mut self, env: &mut Env) {
        self.work.clear();
        for session in std::mem::take(&mut self.sessions) {
            let log = &session.log;
            let is_whole = |at: &usize| *at == 0 || *at == log.len() || log[*at - 1].tick != log[*at].tick;
            let lengths = (session.flushed + 1..=log.len()).filter(is_whole).chain([session.flushed]);
            let length = env.random.pick(&lengths.collect::<Vec<_>>());
            env.meet_if(length < log.len(), "a crash loses the tail of a log");
            env.trace(format_args!("{} keeps {length} of {} events", session.id, log.len()));
            self.sessions.push(session.reloaded(length));
            let at = self.sessions.len() - 1;
            if let Some(id) = self.sessions[at].open_call.clone() {
                self.log(env, at, Fact::Returned { id, failed: true });
            }
            if self.sessions[at].turn.is_some() {
                self.log(env, at, Fact::TurnEnd("interrupted"));
            }
            self.flush(at);
        }
    }

    pub(super) fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub(super) fn mail(&mut self, sender: Sender, cause: Parties) -> Mail {
        Mail { id: self.name("m"), sender, cause, is_edited: false }
    }

    pub(super) fn log(&mut self, env: &Env, at: usize, fact: Fact) {
        use Fact::*;
        let session = &mut self.sessions[at];
        let seq = session.log.len();
        env.trace(format_args!("    {} #{seq} {fact:?}", session.id));
        let changes_hands = matches!(
            fact,
            Inserted(..) | Edited(..) | Discarded(..) | Claimed(..) | TurnStart(_) | TurnEnd(_)
        );
        session.append(Logged { fact, time: env.wall(), tick: env.tick });
        if let Some(last_change) = &mut session.watch {
            *last_change = if changes_hands { seq as i64 } else { *last_change };
            let event = session.log[seq].event(seq);
            self.notify(at, Notice::Event(event));
        }
    }

    /// The adapter sends a batch at the end of each tick, and at once after the end of a turn.
    pub(super) fn notify(&mut self, at: usize, notice: Notice) {
        let Session { id, watch: Some(_), .. } = &self.sessions[at] else { return };
        let is_sent = |batch: &Batch| {
            matches!(batch.notices.last(), Some(Notice::Event(Event { kind: EventKind::TurnEnd(_), .. })))
        };
        match self.batches.last_mut().filter(|batch| batch.session_id == *id && !is_sent(batch)) {
            Some(batch) => batch.notices.push(notice),
            None => self.batches.push(Batch { session_id: id.clone(), notices: vec![notice], bytes: 100 }),
        }
    }
}
