use std::collections::VecDeque;

use crate::core::effects::Effect;
use crate::core::record::Stop;
use crate::core::rules::{Now, Rules};

/// What a task has at hand while it takes a step.
pub struct Context<'a> {
    pub now: Now,
    pub rules: &'a Rules,
    pub effects: &'a mut VecDeque<Effect>,
    /// The earliest time at which the task wants to take another.
    pub wake_at: Option<u64>,
    /// Present once its client has used up the day's tokens, or its plan the budget.
    pub spent_allowance: Option<Stop>,
}

impl Context<'_> {
    pub fn emit(&mut self, effect: Effect) {
        self.effects.push_back(effect);
    }

    /// If the time has not come, the task is woken when it has.
    pub fn has_reached(&mut self, deadline: u64) -> bool {
        if deadline > self.now.uptime {
            self.wake_at = Some(self.wake_at.map_or(deadline, |earlier| earlier.min(deadline)));
        }
        deadline <= self.now.uptime
    }
}
