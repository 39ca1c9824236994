//! A session's inbox, rebuilt from its logged splices.

use crate::host::{Lane, Message, Splice};

#[derive(Default)]
pub struct Inbox {
    next_turn: Vec<Message>,
    next_step: Vec<Message>,
}

impl Inbox {
    /// Returns the messages that the open turn claimed by this splice.
    pub fn handle_splice(&mut self, splice: &Splice) -> Vec<Message> {
        let lane = match splice.target {
            Lane::NextTurn => &mut self.next_turn,
            Lane::NextStep => &mut self.next_step,
        };
        let start = splice.start.min(lane.len());
        let end = start.saturating_add(splice.removed_count).min(lane.len());
        let removed = lane.splice(start..end, splice.inserted.iter().cloned());
        removed.filter(|_| splice.outcome.is_none()).collect()
    }

    pub fn messages(&self) -> impl Iterator<Item = &Message> {
        self.next_step.iter().chain(&self.next_turn)
    }
}
