//! Keeps a task's row in the ledger up to date: one write at a time, retried until it holds.

use super::context::Context;
use crate::api::RpcError;
use crate::core::effects::Effect;
use crate::core::record::{Binding, Entry};
use crate::core::rules::retry_delay;

#[derive(Default)]
pub struct Saving {
    is_wanted: bool,
    is_under_way: bool,
    /// These two go with every write until one has held.
    binding: Option<Binding>,
    sync: bool,
    failures: u32,
    retry_at: u64,
    /// Why the write that has just come back failed.
    pub error: Option<RpcError>,
}

impl Saving {
    pub fn request(&mut self) {
        (self.is_wanted, self.retry_at, self.error) = (true, 0, None);
    }

    /// For what recovery could not find in the host's log after a power cut.
    pub fn request_synced(&mut self, binding: Option<Binding>) {
        (self.sync, self.binding) = (true, binding.or(self.binding.take()));
        self.request();
    }

    pub fn is_done(&self) -> bool {
        !self.is_wanted && !self.is_under_way
    }

    pub fn is_due(&self, cx: &mut Context) -> bool {
        self.is_wanted && !self.is_under_way && cx.has_reached(self.retry_at)
    }

    pub fn begin(&mut self, entry: Entry) -> Effect {
        (self.is_wanted, self.is_under_way) = (false, true);
        Effect::Save { entry, binding: self.binding.clone(), sync: self.sync }
    }

    pub fn handle_saved(&mut self, result: Result<(), RpcError>, now: u64) {
        self.is_under_way = false;
        match result {
            Ok(()) if self.is_wanted => self.failures = 0,
            Ok(()) => *self = Self::default(),
            Err(error) => {
                self.failures += 1;
                (self.is_wanted, self.error) = (true, Some(error));
                self.retry_at = now + retry_delay(self.failures);
            }
        }
    }
}
