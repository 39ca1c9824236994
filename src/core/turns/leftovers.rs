//! The work that a task has set going and that can outlive a turn: subagents, jobs, goals and reminders.

use std::ops::RangeInclusive;

use super::action::{Kind, Started};
use super::open_calls::OpenCalls;
use crate::api::{Background, BackgroundKind, Feature, Until};
use crate::host::{Event, EventKind, Sender};

/// The host repeats this in its log, which is how a later reader knows that the bridge stopped a job.
pub const STOP_REASON: &str = "cancelled through dsh-rpc";

/// One thing to do to stop a task.
#[derive(Clone, Debug, PartialEq)]
pub enum Stopper {
    CancelTurn {
        seen: i64,
    },
    StopSubagents {
        parent: String,
        subagent_ids: Vec<String>,
    },
    StopJob(String),
    StopGoal(String),
    DeleteReminder(String),
    /// The same, in a session that one of the task's reminders has started.
    Elsewhere {
        session_id: String,
        stopper: Box<Stopper>,
    },
}

impl Stopper {
    pub fn feature(&self) -> Feature {
        match self {
            Self::CancelTurn { .. } => Feature::Tasks,
            Self::StopSubagents { .. } => Feature::Subagents,
            Self::StopJob(_) => Feature::Jobs,
            Self::StopGoal(_) => Feature::Goals,
            Self::DeleteReminder(_) => Feature::Reminders,
            Self::Elsewhere { stopper, .. } => stopper.feature(),
        }
    }
}

pub struct Leftover {
    pub id: String,
    pub kind: Kind,
    pub label: String,
    /// The session that started it.
    pub parent: String,
    /// The task does not end before this, and the turns that it opens, have.
    pub awaited: bool,
    pub running: bool,
    pub child: Option<Child>,
}

/// A subagent's session, for the time in which it works for this task.
pub struct Child {
    pub calls: OpenCalls,
    pub seen: i64,
    since: i64,
    pub reported_at: Option<i64>,
    /// The times in which it worked for this task before. Their events may not have been read yet.
    earlier: Vec<RangeInclusive<i64>>,
    pub is_in_own_turn: bool,
    /// In a reminded session: a message that the task caused is waiting for the next turn.
    pub has_own_input: bool,
}

impl Child {
    /// Whether its next event is part of its work for this task. Only the wall clock orders two
    /// sessions' events, and that can jump, so a turn that began as the task's stays so.
    pub fn takes(&mut self, event: &Event) -> bool {
        let is_own =
            self.is_in_own_turn || self.period().contains(&event.time) || self.is_of_an_earlier_run(event);
        match event.kind {
            EventKind::TurnStart(_) => self.is_in_own_turn = is_own,
            EventKind::TurnEnd(_) => self.is_in_own_turn = false,
            _ => {}
        }
        is_own
    }

    pub fn is_of_an_earlier_run(&self, event: &Event) -> bool {
        self.earlier.iter().any(|period| period.contains(&event.time))
    }

    fn period(&self) -> RangeInclusive<i64> {
        self.since..=self.reported_at.unwrap_or(i64::MAX)
    }

    fn resumed(mut self, since: i64) -> Self {
        self.earlier.push(self.period());
        Self { since, reported_at: None, ..self }
    }
}

impl Leftover {
    pub fn is_job(&self) -> bool {
        matches!(self.kind, Kind::Command | Kind::Job | Kind::Workflow)
    }

    /// Its report has yet to reach its parent's inbox.
    pub fn owes_report(&self) -> bool {
        let reports =
            matches!(self.kind, Kind::Subagent { reports: true } | Kind::Recipient { reports: true });
        reports && self.child.as_ref().is_some_and(|child| child.reported_at.is_none())
    }
}

#[derive(Default)]
pub struct Leftovers(Vec<Leftover>);

impl Leftovers {
    /// `until` is how far the task waits for what this turn starts.
    pub fn add(&mut self, Started { id, kind, label }: Started, parent: &str, until: Until, time: i64) {
        let awaited = match kind {
            Kind::Reminder { .. } | Kind::RemindedSession | Kind::WorkflowRun => false,
            Kind::Job => until == Until::All,
            _ => until != Until::Turn,
        };
        if let Some(known) = self.get_mut(&id).filter(|known| known.running) {
            known.awaited |= awaited;
            return;
        }
        let (old_label, old_child) = self.remove(&id).map(|it| (it.label, it.child)).unwrap_or_default();
        let label = if label.is_empty() { old_label } else { label };
        let is_new = !kind.is_recipient();
        let since = if is_new { i64::MIN } else { time };
        let has_session =
            matches!(kind, Kind::Subagent { .. } | Kind::Recipient { .. } | Kind::RemindedSession);
        let child = has_session.then(|| match old_child {
            Some(child) => child.resumed(since),
            None => Child {
                calls: OpenCalls::new(&id),
                seen: -1,
                since,
                reported_at: None,
                earlier: Vec::new(),
                is_in_own_turn: is_new && kind != Kind::RemindedSession,
                has_own_input: false,
            },
        });
        let running = kind != Kind::WorkflowRun;
        self.0.push(Leftover { id, kind, label, parent: parent.into(), awaited, running, child });
    }

    pub fn get(&self, id: &str) -> Option<&Leftover> {
        self.0.iter().rfind(|leftover| leftover.id == id)
    }

    pub fn get_mut(&mut self, id: &str) -> Option<&mut Leftover> {
        self.0.iter_mut().rfind(|leftover| leftover.id == id)
    }

    pub fn is_reminded_session(&self, id: &str) -> bool {
        self.get(id).is_some_and(|it| it.kind == Kind::RemindedSession)
    }

    pub fn has_reminder_in(&self, session_id: &str) -> bool {
        self.running().any(|it| it.parent == session_id && matches!(it.kind, Kind::Reminder { .. }))
    }

    pub fn remove(&mut self, id: &str) -> Option<Leftover> {
        Some(self.0.remove(self.0.iter().position(|leftover| leftover.id == id)?))
    }

    /// Returns whether it was running and awaited. It is remembered, since its notice may follow.
    pub fn end(&mut self, id: &str) -> bool {
        // Every command is a job, and a job's notice comes at once or never.
        self.0.retain(|other| other.running || !other.is_job());
        let ends_its_jobs = !self.is_reminded_session(id);
        for job in self.0.iter_mut().filter(|other| ends_its_jobs && other.parent == id && other.is_job()) {
            job.running = false;
        }
        self.get_mut(id).is_some_and(|leftover| std::mem::take(&mut leftover.running) && leftover.awaited)
    }

    /// What a message from `sender` comes of, if that is among these.
    pub fn source_of(&self, sender: &Sender) -> Option<&Leftover> {
        match sender {
            Sender::Subagent { id, .. } => {
                self.get(id).filter(|it| it.child.as_ref().is_some_and(|child| child.reported_at.is_none()))
            }
            Sender::Job(id) => self.get(id),
            Sender::Goal(id) => self.get(id).filter(|goal| goal.running),
            Sender::Reminders(ids) => ids.iter().find_map(|id| self.get(id)),
            Sender::User(_) | Sender::Context | Sender::Unknown => None,
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Leftover> {
        self.0.iter()
    }

    pub fn running(&self) -> impl Iterator<Item = &Leftover> {
        self.0.iter().filter(|leftover| leftover.running)
    }

    pub fn goal(&self) -> Option<&Leftover> {
        self.running().find(|leftover| leftover.kind == Kind::Goal)
    }

    pub fn background(&self) -> Vec<Background> {
        let describe = |Leftover { id, kind, label, .. }: &Leftover| {
            let kind = match kind {
                Kind::Subagent { .. } | Kind::Recipient { .. } => BackgroundKind::Subagent,
                Kind::Command | Kind::Job => BackgroundKind::Job,
                Kind::Workflow | Kind::WorkflowRun => BackgroundKind::Workflow,
                Kind::Goal => BackgroundKind::Goal,
                Kind::Reminder { .. } | Kind::RemindedSession => BackgroundKind::Reminder,
            };
            Background { id: id.clone(), kind, label: label.clone() }
        };
        let mut background: Vec<_> = self.running().map(describe).collect();
        background.sort_by_key(|item| item.kind);
        background
    }

    /// A subagent's own jobs end with it.
    pub fn stoppers(&self, session_id: &str) -> Vec<Stopper> {
        let mut stoppers = Vec::new();
        for Leftover { id, kind, parent, child, .. } in self.running() {
            let siblings = stoppers.iter_mut().find_map(|stopper| match stopper {
                Stopper::StopSubagents { parent: theirs, subagent_ids } if theirs == parent => {
                    Some(subagent_ids)
                }
                _ => None,
            });
            let elsewhere =
                |id: &str, stopper| Stopper::Elsewhere { session_id: id.into(), stopper: Box::new(stopper) };
            let in_parent = |stopper| if parent == session_id { stopper } else { elsewhere(parent, stopper) };
            match (kind, siblings) {
                (Kind::RemindedSession, _) => {
                    let own_turn = child.as_ref().filter(|child| child.is_in_own_turn);
                    stoppers.extend(own_turn.map(|it| elsewhere(id, Stopper::CancelTurn { seen: it.seen })));
                }
                (_, Some(siblings)) if child.is_some() => siblings.push(id.clone()),
                _ if child.is_some() => {
                    stoppers.push(Stopper::StopSubagents {
                        parent: parent.clone(),
                        subagent_ids: vec![id.clone()],
                    });
                }
                (Kind::Reminder { .. }, _) => stoppers.push(in_parent(Stopper::DeleteReminder(id.clone()))),
                _ if parent != session_id && !self.is_reminded_session(parent) => {}
                (Kind::Goal, _) => stoppers.push(in_parent(Stopper::StopGoal(id.clone()))),
                _ => stoppers.push(in_parent(Stopper::StopJob(id.clone()))),
            }
        }
        stoppers
    }
}
