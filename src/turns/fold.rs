//! One task's view of its session and of the subagents that it starts.

use std::collections::VecDeque;

use serde_json::Value;

use super::attribution::{Attribution, Spans, Target};
use super::transcript::Finding;
use crate::api::{
    Artifact, Background, BackgroundKind, Change, Outcome, Pending, Reason, Status, Until, Usage,
};
use crate::host::{Event, EventKind};

pub const MOST_ARTIFACTS: usize = 50;

/// A finding, with the session that it was made in.
pub type Lookup = (String, Finding);

/// An approval or question, and what it takes to respond to it.
pub struct Waiting {
    pub pending: Pending,
    pub call_id: Option<String>,
    pub session_id: String,
    pub seen: i64,
    /// Someone else's input is in the turn, so the decision is theirs.
    pub shared: bool,
}

/// The next thing to do to stop a task.
#[derive(Debug, PartialEq)]
pub enum Stopper {
    CancelTurn { seen: i64 },
    StopSubagents { parent: String, subagent_ids: Vec<String> },
    RemoveQueued { message_id: String },
}

struct Subagent {
    id: String,
    label: String,
    parent: String,
    running: bool,
    session: Attribution,
}

/// Feed it each session's events in order with [`Fold::handle_event`], carry out what
/// [`Fold::poll_lookup`] asks for, and only then ask whether it [`Fold::is_done`]: restarting a
/// parked queue logs a discard and a reinsertion together, and half of that looks like an abort.
pub struct Fold {
    session_id: String,
    root: Attribution,
    until: Until,
    stopping: bool,
    subagents: Vec<Subagent>,
    lookups: VecDeque<Lookup>,
    artifacts: Vec<Artifact>,
    changes: Vec<Change>,
}

impl Fold {
    /// `from` is the `seq` of the first event to come, which must be at a quiet point.
    pub fn new(session_id: &str, target: Target, until: Until, from: i64) -> Self {
        Self {
            session_id: session_id.into(),
            root: Attribution::new(target, from),
            until,
            stopping: false,
            subagents: Vec::new(),
            lookups: VecDeque::new(),
            artifacts: Vec::new(),
            changes: Vec::new(),
        }
    }

    pub fn handle_event(&mut self, session_id: &str, event: &Event) {
        let Some(session) = self.session_mut(session_id) else { return };
        session.handle_event(event);
        let is_shared = session.open.as_ref().is_some_and(|turn| turn.foreign);
        for finding in std::mem::take(&mut session.transcript.findings) {
            if let Finding::Subagent { id, label } = &finding {
                // It may be working for the other party, so it is not ours to wait for or to stop.
                if is_shared {
                    continue;
                }
                self.adopt(id, label, session_id);
            }
            self.lookups.push_back((session_id.into(), finding));
        }
        // A turn that is stopped or fails takes the task with it, and later turns are not its own.
        if matches!(event.kind, EventKind::TurnEnd(_)) && !self.stopping && self.ended_badly() {
            self.root.senders.clear();
        }
    }

    pub fn handle_questions(&mut self, session_id: &str, questions: &[Value]) {
        if let Some(session) = self.session_mut(session_id).filter(|session| session.in_own_turn()) {
            session.transcript.handle_questions(questions);
        }
    }

    pub fn assume_questions_were_asked(&mut self) {
        self.root.transcript.assume_questions_were_asked();
    }

    pub fn handle_subagent_running(&mut self, id: &str, running: bool) {
        if let Some(subagent) = self.subagents.iter_mut().find(|subagent| subagent.id == id) {
            subagent.running = running;
        }
    }

    /// Jobs die with their host, and their endings are never logged.
    pub fn handle_jobs_lost(&mut self) {
        self.root.transcript.jobs.clear();
        self.subagents.iter_mut().for_each(|subagent| subagent.session.transcript.jobs.clear());
    }

    pub fn handle_artifact(&mut self, artifact: Artifact) {
        if self.artifacts.len() < MOST_ARTIFACTS
            && self.artifacts.iter().all(|known| known.path != artifact.path)
        {
            self.artifacts.push(artifact);
        }
    }

    pub fn handle_change(&mut self, change: Change) {
        match self.changes.iter_mut().find(|known| known.path == change.path) {
            Some(known) => {
                known.added += change.added;
                known.deleted += change.deleted;
            }
            None => self.changes.push(change),
        }
    }

    /// From here on the task is done only once its subagents, and the turns that they open, are.
    pub fn handle_stop(&mut self) {
        self.stopping = true;
        self.root.senders.extend(self.subagents.iter().map(|subagent| subagent.id.clone()));
    }

    pub fn poll_lookup(&mut self) -> Option<Lookup> {
        self.lookups.pop_front()
    }

    /// The last `seq` handled for a session.
    pub fn seen(&self, session_id: &str) -> Option<i64> {
        self.sessions().find(|(id, _)| *id == session_id).map(|(_, session)| session.seen)
    }

    pub fn session_ids(&self) -> Vec<String> {
        self.sessions().map(|(id, _)| id.into()).collect()
    }

    pub fn prompts_seen(&self) -> u8 {
        self.root.prompts_seen
    }

    pub fn spans(&self) -> &Spans {
        &self.root.spans
    }

    pub fn has_started(&self) -> bool {
        self.root.first_turn.is_some()
    }

    pub fn in_own_turn(&self) -> bool {
        self.root.in_own_turn()
    }

    pub fn in_shared_turn(&self) -> bool {
        self.root.open.as_ref().is_some_and(|turn| turn.own && turn.foreign)
    }

    pub fn was_shared(&self) -> bool {
        self.root.shared
    }

    pub fn is_done(&self) -> bool {
        let awaits_subagents = self.stopping || (self.until == Until::Settled && !self.ended_badly());
        (self.has_started() || self.root.prompts_seen > 0)
            && !self.root.in_own_turn()
            && self.root.queued().next().is_none()
            && !(awaits_subagents && self.running_subagents().next().is_some())
    }

    /// Our message that no turn is about to claim, with a number that changes at each turn's end.
    pub fn parked(&self) -> Option<(String, u32)> {
        let message = self.root.queued().next().filter(|_| self.root.open.is_none())?;
        Some((message.id.clone(), self.root.turns_ended))
    }

    pub fn queued_message_ids(&self) -> Vec<String> {
        self.root.queued().map(|message| message.id.clone()).collect()
    }

    /// Never anything that would stop someone else's work.
    pub fn next_stopper(&self) -> Option<Stopper> {
        if self.in_own_turn() && !self.in_shared_turn() {
            return Some(Stopper::CancelTurn { seen: self.root.seen });
        }
        // Parents come first, and stopping one stops its descendants. A child can also outlive its parent.
        if let Some(Subagent { parent, .. }) = self.running_subagents().next() {
            let siblings = self.running_subagents().filter(|subagent| subagent.parent == *parent);
            return Some(Stopper::StopSubagents {
                parent: parent.clone(),
                subagent_ids: siblings.map(|subagent| subagent.id.clone()).collect(),
            });
        }
        self.root.queued().next().map(|message| Stopper::RemoveQueued { message_id: message.id.clone() })
    }

    /// Whether a subagent's work, or its report, was lost when the host died.
    pub fn has_unreported_subagent(&self) -> bool {
        let own_end = self.root.ending.as_ref().map_or(i64::MAX, |ending| ending.at);
        let mut children = self.subagents.iter().filter(|subagent| subagent.parent == self.session_id);
        children.any(|child| {
            let ended_within_our_turn = child.session.ending.as_ref().is_some_and(|ending| {
                ending.at <= own_end
                    && ending.reason.as_ref().is_some_and(|reason| reason.kind != "interrupted")
            });
            !self.root.reported.contains(&child.id) && !ended_within_our_turn
        })
    }

    /// After a cancel the host lists the changed files late, and only if there are any.
    pub fn changes_may_follow(&self) -> bool {
        self.ended_badly() && self.changes.is_empty() && !self.root.transcript.tools.is_empty()
    }

    /// Subagents included.
    pub fn usage(&self) -> Usage {
        let mut usage = Usage::default();
        self.sessions().for_each(|(_, session)| usage += session.transcript.usage);
        usage
    }

    /// The last message of our latest turn.
    pub fn final_message(&self) -> &str {
        let messages = self.root.transcript.messages.get(self.root.earlier_messages..).unwrap_or_default();
        messages.last().map_or("", String::as_str)
    }

    pub fn activity(&self) -> Option<String> {
        let waits_for_subagent = || self.running_subagents().next().map(|_| "subagent");
        self.root.transcript.activity().or_else(waits_for_subagent).map(Into::into)
    }

    pub fn waiting(&self) -> Vec<Waiting> {
        let of_session = |(session_id, session): (&str, &Attribution)| {
            let locate = |(pending, call_id)| Waiting {
                pending,
                call_id,
                session_id: session_id.into(),
                seen: session.seen,
                shared: if session_id == self.session_id { self.in_shared_turn() } else { self.was_shared() },
            };
            session.transcript.pending().map(locate).collect::<Vec<_>>()
        };
        self.sessions().flat_map(of_session).collect()
    }

    /// The outcome so far, with the status `queued` or `running`.
    pub fn progress(&self) -> Outcome {
        let transcript = &self.root.transcript;
        Outcome {
            turn: self.root.first_turn.map_or(0, |(number, _)| number),
            status: if self.has_started() { Status::Running } else { Status::Queued },
            text: transcript.messages.join("\n\n"),
            reasoning: transcript.reasoning.join("\n\n"),
            tools: transcript.tools.clone(),
            tools_truncated: transcript.tools_truncated,
            usage: if self.until == Until::Settled { self.usage() } else { transcript.usage },
            turn_started_at: self.root.first_turn.map(|(_, at)| at),
            last_seq: self.root.spans.last_seq(),
            shared_turn: self.root.shared,
            activity: self.activity(),
            pending: self.waiting().into_iter().map(|waiting| waiting.pending).collect(),
            refusals: self.sessions().flat_map(|(_, session)| session.transcript.refusals.clone()).collect(),
            artifacts: self.artifacts.clone(),
            changes: self.changes.clone(),
            background: self.background(),
            ..Outcome::default()
        }
    }

    /// The final outcome, for a fold that [`Fold::is_done`].
    pub fn outcome(&self) -> Outcome {
        let (status, reason) = match &self.root.ending {
            Some(ending) => {
                let status =
                    ending.reason.as_ref().map_or(Status::Unknown, |reason| Status::named(&reason.kind));
                (if status.is_open() { Status::Unknown } else { status }, ending.reason.clone())
            }
            None if self.has_started() => (Status::Unknown, None),
            None => (Status::Aborted, Some(Reason::new("discarded"))),
        };
        self.progress().ended(status, reason)
    }

    fn adopt(&mut self, id: &str, label: &str, parent: &str) {
        if self.until == Until::Settled || self.stopping {
            self.root.senders.insert(id.into());
        }
        let (id, label, parent) = (id.into(), label.into(), parent.into());
        let session = Attribution::new(Target::Everything, 0);
        self.subagents.push(Subagent { id, label, parent, running: true, session });
    }

    fn ended_badly(&self) -> bool {
        let completed = |reason: &Reason| reason.kind == "completed";
        self.root.ending.as_ref().is_some_and(|ending| !ending.reason.as_ref().is_some_and(completed))
    }

    fn background(&self) -> Vec<Background> {
        let item = |id: &str, kind, label: &str| Background { id: id.into(), kind, label: label.into() };
        let subagents = self.running_subagents().map(|s| item(&s.id, BackgroundKind::Subagent, &s.label));
        let jobs = self.sessions().flat_map(|(_, session)| &session.transcript.jobs);
        subagents.chain(jobs.map(|job| item(&job.job_id, BackgroundKind::Job, &job.label))).collect()
    }

    fn running_subagents(&self) -> impl Iterator<Item = &Subagent> {
        self.subagents.iter().filter(|subagent| subagent.running)
    }

    fn sessions(&self) -> impl Iterator<Item = (&str, &Attribution)> {
        let subagents = self.subagents.iter().map(|subagent| (subagent.id.as_str(), &subagent.session));
        std::iter::once((self.session_id.as_str(), &self.root)).chain(subagents)
    }

    fn session_mut(&mut self, session_id: &str) -> Option<&mut Attribution> {
        if session_id == self.session_id {
            return Some(&mut self.root);
        }
        self.subagents
            .iter_mut()
            .find(|subagent| subagent.id == session_id)
            .map(|subagent| &mut subagent.session)
    }
}
