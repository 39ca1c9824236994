//! A session's inbox, rebuilt from its logged splices.

use std::collections::HashSet;

use crate::host::{Lane, Message, Sender, Splice};

#[derive(Default)]
pub struct Inbox {
    next_turn: Vec<Message>,
    next_step: Vec<Message>,
    /// Messages whose text a person has replaced.
    edited: HashSet<String>,
}

impl Inbox {
    /// Returns the messages that the splice removed.
    pub fn handle_splice(&mut self, splice: &Splice) -> Vec<Message> {
        let lane = match splice.target {
            Lane::NextTurn => &mut self.next_turn,
            Lane::NextStep => &mut self.next_step,
        };
        let start = splice.start.min(lane.len());
        let end = start.saturating_add(splice.removed_count).min(lane.len());
        let removed: Vec<_> = lane.splice(start..end, splice.inserted.iter().cloned()).collect();
        // Moving a message takes two splices. Only an edit swaps it for itself in one.
        let swapped = splice.inserted.iter().filter(|new| removed.iter().any(|old| old.id == new.id));
        self.edited.extend(swapped.filter(|new| new.sender != Sender::Context).map(|new| new.id.clone()));
        removed
    }

    pub fn was_edited(&self, message: &Message) -> bool {
        self.edited.contains(&message.id)
    }

    pub fn messages(&self) -> impl Iterator<Item = &Message> {
        self.next_step.iter().chain(&self.next_turn)
    }

    /// The first message that would take a turn of its own. Notes wait in the inbox too, but start nothing.
    pub fn first_input(&self) -> Option<&Message> {
        let steer = || self.next_step.iter().find(|message| matches!(message.sender, Sender::User(_)));
        self.next_turn.first().or_else(steer)
    }
}
