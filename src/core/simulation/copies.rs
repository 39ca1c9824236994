//! Checks that each task in a private copy has a step of its own, which starts before its prompt is sent.

use super::journal::Invariant::StepsAreApart;
use super::parties::{task_id, task_number};
use super::world::World;
use crate::api::Mode;
use crate::core::Prompt;

impl World {
    /// `is_answered` is false if the activation that asked for it has gone.
    pub fn prepare_copy(&mut self, id: &str, is_answered: bool, fails: bool) {
        self.env.meet("a copy is made");
        let number = task_number(id);
        self.tasks[number].is_prepared |= !fails;
        let Some(record) = self.ledger.rows.get(id).map(|entry| &entry.record) else { return };
        if !is_answered || record.mode == Mode::Steer {
            return;
        }
        let session = &self.host.sessions[self.host.find(record.session_id.as_deref().unwrap())];
        self.env.meet_if(session.turns().next().is_some(), "a step follows another");
        let at_work = session.turn.iter().flat_map(|turn| turn.prompted.tasks());
        for other in at_work.filter(|other| *other != number && self.tasks[*other].ending.is_none()) {
            self.env.require(
                false,
                StepsAreApart,
                format_args!("{id} starts within the step of {}", task_id(other)),
            );
        }
    }

    pub fn check_is_prepared(&mut self, prompt: &Prompt) {
        let is_in_a_copy =
            self.ledger.rows.get(&prompt.task_id).is_some_and(|it| it.record.checkout.is_some());
        let is_ready = !is_in_a_copy || self.tasks[task_number(&prompt.task_id)].is_prepared;
        self.env.require(
            is_ready,
            StepsAreApart,
            format_args!("{} runs in a copy that is not ready", prompt.task_id),
        );
    }
}
