//! Sends one prompt, once, and finds out for certain whether the host has it.

use super::context::Context;
use crate::api::RpcError;
use crate::core::effects::{CallFailure, Effect, Prompt};
use crate::core::rules::retry_delay;
use crate::core::session::SessionOwner;
use crate::host::calls::Handover;

pub struct Delivery {
    request_id: String,
    step: Step,
}

enum Step {
    Sent,
    /// The call went unanswered and may yet take effect, so the log proves nothing until it is withdrawn.
    Unanswered {
        cause: String,
        since: u64,
        failures: u32,
        retry_at: Option<u64>,
    },
    /// This is what came of it, unless the prompt is in the log.
    Answered {
        otherwise: Delivered,
        has_read: bool,
    },
}

#[derive(Clone)]
pub enum Delivered {
    Yes,
    /// Not sent, and it may be tried again.
    Busy,
    Refused(RpcError),
    /// Not sent, for this reason.
    Never(String),
    /// Whether the host has it cannot be found out, for this reason.
    Unknown(String),
}

impl Delivery {
    pub fn begin(prompt: Prompt, cx: &mut Context) -> Self {
        let request_id = prompt.request_id.clone();
        cx.emit(Effect::Prompt(prompt.into()));
        Self { request_id, step: Step::Sent }
    }

    pub fn handle_reply(&mut self, reply: Result<Handover, CallFailure>, now: u64) {
        let answered = |otherwise, has_read| Step::Answered { otherwise, has_read };
        self.step = match reply {
            Ok(Handover::Accepted) => {
                answered(Delivered::Unknown("DSH took the prompt, and did not log it".into()), false)
            }
            Ok(Handover::Busy) => answered(Delivered::Busy, true),
            Ok(Handover::Late | Handover::Forbidden(_)) => {
                answered(Delivered::Never("DSH was too slow to take the prompt".into()), true)
            }
            // A call can fail after it has queued the prompt.
            Err(CallFailure::Thrown(error)) => answered(Delivered::Refused(error), false),
            Err(CallFailure::Silent(error)) => {
                Step::Unanswered { cause: error.message, since: now, failures: 0, retry_at: Some(0) }
            }
        };
    }

    pub fn handle_withdrawn(&mut self, succeeded: bool, now: u64) {
        let Step::Unanswered { cause, failures, retry_at, .. } = &mut self.step else { return };
        if succeeded {
            self.step = Step::Answered { otherwise: Delivered::Never(cause.clone()), has_read: false };
        } else {
            *failures += 1;
            *retry_at = Some(now + retry_delay(*failures));
        }
    }

    /// Gives a result only while no call of its own is under way.
    pub fn advance(
        &mut self,
        task_id: &str,
        session: &mut SessionOwner,
        cx: &mut Context,
    ) -> Option<Delivered> {
        let is_logged =
            session.watch.fold.account(task_id).is_some_and(|it| it.has_received(&self.request_id));
        match &mut self.step {
            Step::Sent | Step::Unanswered { retry_at: None, .. } => None,
            _ if is_logged => Some(Delivered::Yes),
            Step::Unanswered { cause, since, .. }
                if since.saturating_add(cx.rules.longest_patience_ms) <= cx.now.uptime =>
            {
                Some(Delivered::Unknown(cause.clone()))
            }
            Step::Unanswered { retry_at, .. } => {
                if retry_at.take_if(|at| cx.has_reached(*at)).is_some() {
                    cx.emit(Effect::Withdraw {
                        task_id: task_id.into(),
                        request_id: self.request_id.clone(),
                    });
                }
                None
            }
            Step::Answered { otherwise, has_read } => {
                if !std::mem::replace(has_read, true) {
                    session.watch.read_again();
                }
                session.is_current_for(task_id).then(|| otherwise.clone())
            }
        }
    }
}
