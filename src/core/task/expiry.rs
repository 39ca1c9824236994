//! Rejects the approvals and questions that nobody responds to in time.

use std::collections::HashMap;

use super::context::Context;
use crate::core::effects::Effect;
use crate::core::turns::Waiting;
use crate::host::calls::Guarded;

/// The events that overtook a guard are on their way, and bring the next attempt sooner than this.
const RETRY_MS: u64 = 200;

#[derive(Default)]
pub struct Expiry(HashMap<String, State>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Due(u64),
    Declined,
    /// It was raised while the plugin was off, so only the GUI has it.
    OutOfReach,
}

impl Expiry {
    /// `timeout_ms` is zero in `deny` mode.
    pub fn advance(&mut self, task_id: &str, mut waiting: Vec<Waiting>, timeout_ms: u64, cx: &mut Context) {
        waiting.retain(|item| !item.contested);
        self.0.retain(|id, _| waiting.iter().any(|item| item.pending.id == *id));
        for item in waiting {
            let due = State::Due(cx.now.uptime.saturating_add(timeout_ms));
            let state = self.0.entry(item.pending.id.clone()).or_insert(due);
            if matches!(*state, State::Due(at) if cx.has_reached(at)) {
                *state = State::Declined;
                cx.emit(Effect::Decline { task_id: task_id.into(), item });
            }
        }
    }

    pub fn handle_declined(&mut self, id: &str, reply: Option<Guarded>, now: u64) {
        let Some(state) = self.0.get_mut(id) else { return };
        match reply {
            Some(Guarded::Done) => {}
            Some(Guarded::Gone) => *state = State::OutOfReach,
            Some(Guarded::Stale) | None => *state = State::Due(now + RETRY_MS),
        }
    }

    pub fn is_out_of_reach(&self, id: &str) -> bool {
        self.0.get(id) == Some(&State::OutOfReach)
    }
}
