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
    Due {
        at: u64,
        give_up_at: u64,
    },
    Declined {
        give_up_at: u64,
    },
    /// Only the GUI can respond: it was raised while the plugin was off, or the host takes no response.
    OutOfReach,
}

impl Expiry {
    /// `timeout_ms` is zero in `deny` mode.
    pub fn advance(&mut self, task_id: &str, mut waiting: Vec<Waiting>, timeout_ms: u64, cx: &mut Context) {
        waiting.retain(|item| !item.contested);
        self.0.retain(|id, _| waiting.iter().any(|item| item.pending.id == *id));
        for item in waiting {
            let at = cx.now.uptime.saturating_add(timeout_ms);
            let due = State::Due { at, give_up_at: at.saturating_add(cx.rules.longest_patience_ms) };
            let state = self.0.entry(item.pending.id.clone()).or_insert(due);
            if let State::Due { at, give_up_at } = *state
                && cx.has_reached(at)
            {
                *state = State::Declined { give_up_at };
                cx.emit(Effect::Decline { task_id: task_id.into(), item });
            }
        }
    }

    pub fn handle_declined(&mut self, id: &str, reply: Option<Guarded>, now: u64) {
        let Some(state) = self.0.get_mut(id) else { return };
        let State::Declined { give_up_at } = *state else { return };
        match reply {
            Some(Guarded::Done) => {}
            Some(Guarded::Stale) | None if now < give_up_at => {
                *state = State::Due { at: now + RETRY_MS, give_up_at }
            }
            _ => *state = State::OutOfReach,
        }
    }

    pub fn is_out_of_reach(&self, id: &str) -> bool {
        self.0.get(id) == Some(&State::OutOfReach)
    }
}
