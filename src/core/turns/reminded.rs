//! The sessions that a task's reminders start. Their turns are the task's for as long as they answer
//! something that the task caused. A person who opens such a session keeps their own turns.

use super::account::{Account, Part};
use super::action::{Finding, Kind, Started};
use crate::api::{Feature, Until};
use crate::host::{Event, EventKind, Reminded};

impl Account {
    /// Returns whether the reminder is this task's.
    pub(super) fn handle_reminded(
        &mut self,
        Reminded { reminder_id, session_id, refusal }: &Reminded,
    ) -> bool {
        let Some(reminder) = self.leftovers.get(reminder_id) else { return false };
        let (label, parent) = (reminder.label.clone(), reminder.parent.clone());
        let is_own_session = self.leftovers.all().any(|it| it.parent == *session_id);
        match self.leftovers.get_mut(session_id) {
            Some(known) => known.running = true,
            // Only the task's own session starts work without being listed, and its fold hears of the reminder.
            None if is_own_session => return false,
            None => {
                let session = Started { id: session_id.clone(), kind: Kind::RemindedSession, label };
                self.leftovers.add(session, &parent, Until::Turn, i64::MIN);
            }
        }
        self.findings.push(Finding::Subagent { id: session_id.clone() });
        if let Some(refusal) = refusal {
            self.add_loss(Feature::Reminders.lost(refusal));
        }
        true
    }

    /// Returns whether the event is new. `own_session` is the one that the task was sent to.
    pub(super) fn handle_reminded_event(&mut self, id: &str, event: &Event, own_session: &str) -> bool {
        let inserted = match &event.kind {
            EventKind::Spliced(splice) => &splice.inserted[..],
            _ => &[],
        };
        let brings_own_input = inserted.iter().any(|it| self.leftovers.source_of(&it.sender).is_some());
        let Some(session) = self.leftovers.get_mut(id) else { return false };
        let Some(child) = session.child.as_mut().filter(|child| event.seq > child.seen) else {
            return false;
        };
        child.seen = event.seq;
        child.has_own_input |= brings_own_input;
        let actions = if child.is_in_own_turn { child.calls.handle_event(event) } else { Vec::new() };
        match &event.kind {
            EventKind::TurnStart(_) => child.is_in_own_turn = std::mem::take(&mut child.has_own_input),
            EventKind::TurnEnd(_) => (child.is_in_own_turn, session.running) = (false, false),
            _ => {}
        }
        session.running |= child.is_in_own_turn || child.has_own_input;

        let part = Part { session_id: id, time: event.time, counts: false, owns: true, pays: true };
        actions.iter().for_each(|action| self.handle_action(action, part));
        inserted.iter().for_each(|message| self.handle_news(&message.sender, event.time));
        if let EventKind::JobSettled(job) = &event.kind {
            self.handle_job_settled(job, own_session);
        }
        true
    }
}
