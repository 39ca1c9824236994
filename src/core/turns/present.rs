//! What a fold says of the present: whose turn it is, and what each task does and waits for.

use super::account::Account;
use super::action::Kind;
use super::fold::Fold;
use super::leftovers::Stopper;
use crate::api::{Outcome, Pending};
use crate::host::Message;

/// An approval or question, and what it takes to respond to it.
#[derive(Debug)]
pub struct Waiting {
    pub pending: Pending,
    pub call_id: Option<String>,
    pub session_id: String,
    pub seen: i64,
    /// Someone else has a say in the turn, so the decision is theirs.
    pub contested: bool,
}

impl Fold {
    pub fn is_in_a_turn(&self) -> bool {
        self.turn.is_some()
    }

    /// Nothing runs, and nothing waits that would.
    pub fn is_idle(&self) -> bool {
        self.turn.is_none() && self.inbox.first_input().is_none()
    }

    /// The open turn works for this task and for nobody else who has a say.
    pub fn controls_turn(&self, task_id: &str) -> bool {
        self.turn.as_ref().is_some_and(|turn| turn.member(task_id).is_some() && !turn.is_contested(task_id))
    }

    /// The open turn is part of this task's answer, but is not the task's to stop.
    pub fn is_in_contested_turn(&self, task_id: &str) -> bool {
        self.answering().any(|id| id == task_id) && !self.controls_turn(task_id)
    }

    /// The open turn has taken one of this task's prompts, or is the task's to stop.
    pub fn is_held_by_turn(&self, task_id: &str) -> bool {
        let member = self.turn.as_ref().and_then(|turn| turn.member(task_id));
        member.is_some_and(|member| member.prompted) || self.controls_turn(task_id)
    }

    /// A message that waits although no turn is about to claim it: a task's, or else anyone's.
    pub fn parked(&self, anyones: bool) -> Option<&Message> {
        let is_wanted = |message: &&Message| {
            self.owners(message)
                .iter()
                .any(|id| self.account(id).is_some_and(|it| it.wants_a_turn_for(&message.id)))
        };
        match self.turn {
            Some(_) => None,
            None => {
                self.inbox.first_input().filter(|_| anyones).or_else(|| self.inbox.messages().find(is_wanted))
            }
        }
    }

    pub fn has_queued_for(&self, task_id: &str) -> bool {
        self.account(task_id).is_some_and(|account| account.queued().next().is_some())
    }

    /// The other sessions that work for its tasks, each with whether anything is going on in it.
    pub fn subagents(&self) -> impl Iterator<Item = (&String, bool)> {
        self.started.iter().filter_map(|id| self.account(id)).flat_map(|account| {
            let has_work = |id: &String| account.leftovers.running().any(|it| it.parent == *id);
            account.leftovers.all().filter_map(move |it| match it.kind {
                Kind::Subagent { .. } => {
                    Some((&it.id, it.running || account.leftovers.has_reminder_in(&it.id)))
                }
                Kind::RemindedSession => Some((&it.id, it.running || has_work(&it.id))),
                _ => None,
            })
        })
    }

    /// Whether that other session can have work that outlasts its turns, which only the host can list.
    pub fn has_lasting_work_in(&self, id: &str) -> bool {
        let mut leftovers = self.started.iter().filter_map(|id| self.account(id)).map(|it| &it.leftovers);
        leftovers.any(|it| it.is_reminded_session(id) || it.has_reminder_in(id))
    }

    /// Never anything that would stop someone else's work.
    pub fn stoppers(&self, task_id: &str) -> Vec<Stopper> {
        let turn = self.controls_turn(task_id).then_some(Stopper::CancelTurn { seen: self.seen });
        let leftovers = self.account(task_id).map(|account| account.leftovers.stoppers(&self.session_id));
        turn.into_iter().chain(leftovers.into_iter().flatten()).collect()
    }

    pub fn activity(&self, task_id: &str) -> Option<String> {
        let turn = self.turn.as_ref().filter(|turn| turn.member(task_id).is_some());
        let awaited = || {
            let background = self.account(task_id)?.background().into_iter();
            background.map(|item| item.kind.to_string()).find(|kind| turn.is_none() || kind == "subagent")
        };
        let own = turn.and_then(|turn| turn.calls.activity().or(turn.retrying.as_deref()));
        own.map(Into::into).or_else(awaited)
    }

    pub fn waiting(&self, task_id: &str) -> Vec<Waiting> {
        let Some(account) = self.account(task_id) else { return Vec::new() };
        let contested = self.is_in_contested_turn(task_id);
        let turn = self.turn.iter().filter(|_| contested || self.controls_turn(task_id));
        let own = turn.map(|turn| (&self.session_id, &turn.calls, self.seen, contested));
        let subagents = account.leftovers.running().filter_map(|subagent| {
            let child = subagent.child.as_ref()?;
            Some((&subagent.id, &child.calls, child.seen, account.contested))
        });
        let mut waiting = Vec::new();
        for (session_id, calls, seen, contested) in own.chain(subagents) {
            let locate = |(pending, call_id)| Waiting {
                pending,
                call_id,
                session_id: session_id.clone(),
                seen,
                contested,
            };
            waiting.extend(calls.pending().map(locate));
        }
        waiting
    }

    /// The outcome so far, with what the task is doing and waiting for.
    pub fn progress(&self, task_id: &str) -> Outcome {
        Outcome {
            activity: self.activity(task_id),
            pending: self.waiting(task_id).into_iter().map(|waiting| waiting.pending).collect(),
            ..self.account(task_id).map_or_else(Outcome::not_started, Account::progress)
        }
    }
}
