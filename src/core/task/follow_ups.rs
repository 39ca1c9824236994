//! A task's later prompts: its owner's corrections, its repair rounds, and the one retry for an invalid answer.

use std::sync::Arc;

use super::context::Context;
use super::delivery::{Delivered, Delivery};
use super::state::{FollowUp, Phase, Task};
use crate::api::Mode;
use crate::core::effects::{Effect, Prompt, TaskEvent};
use crate::core::record::Correction;
use crate::core::session::SessionOwner;
use crate::host::calls::Part;

impl Task {
    /// Returns false if it comes too late.
    pub fn handle_correction(&mut self, correction: Correction) -> bool {
        if self.record.corrections.iter().any(|earlier| earlier.request_id == correction.request_id) {
            return true;
        }
        let is_decided =
            matches!(self.phase, Phase::Sealing { .. } | Phase::Flushing(_) | Phase::Storing { .. });
        if is_decided || self.ending().is_some() || self.record.stop.is_some() {
            return false;
        }
        self.follow_ups.extend(FollowUp::of(&correction));
        self.record.corrections.push(correction);
        self.saving.request();
        true
    }

    pub(super) fn send_follow_up(&mut self, session: &mut SessionOwner, cx: &mut Context) {
        let id = self.record.id.clone();
        while let Some(follow_up) = self.follow_ups.front_mut() {
            let fold = &session.watch.fold;
            let Some(account) = fold.account(&id) else { return };
            let was_discarded = account.is_done() && !account.has_started();
            let delivered = match &mut follow_up.delivery {
                Some(delivery) => delivery.advance(&id, session, cx),
                None if account.has_received(&follow_up.request_id) => Some(Delivered::Yes),
                None if self.record.stop.is_some() || account.ended_badly() || was_discarded => {
                    Some(Delivered::Never("the task is ending".into()))
                }
                // Before its own turn, it would land in someone else's.
                None if !account.has_started() => None,
                None => {
                    let joins = follow_up.is_steer && fold.answering().any(|it| *it == id);
                    let prompt = Prompt {
                        task_id: id.clone(),
                        session_id: session.id.clone(),
                        request_id: follow_up.request_id.clone(),
                        mode: if joins { Mode::Steer } else { Mode::Queue },
                        content: Arc::new(vec![Part::Text { text: follow_up.text.clone() }]),
                        settings: None,
                        seen: joins.then_some(fold.seen),
                        sends_time_zone: self.record.options.sends_time_zone,
                        presets: cx.rules.presets_for(self.record.options.presets.as_ref()),
                        needs: Vec::new(),
                    };
                    follow_up.delivery = Some(Delivery::begin(prompt, cx));
                    None
                }
            };
            match delivered {
                None => return,
                Some(Delivered::Busy) => follow_up.delivery = None,
                Some(delivered) => self.finish_follow_up(matches!(delivered, Delivered::Yes), cx),
            }
        }
    }

    fn finish_follow_up(&mut self, was_sent: bool, cx: &mut Context) {
        let Some(FollowUp { request_id, is_steer: true, .. }) = self.follow_ups.pop_front() else { return };
        self.record
            .corrections
            .retain_mut(|it| it.request_id != request_id || it.text.take().is_some() && was_sent);
        self.saving.request();
        cx.emit(Effect::Report { task_id: self.record.id.clone(), event: TaskEvent::Corrected(request_id) });
    }
}
