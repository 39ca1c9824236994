//! What admission is given, and what it gives back.

use std::sync::Arc;

use super::request::Request;
use crate::core::Caller;
use crate::engine::runtime::lookup::Found;
use crate::engine::runtime::runner::Runner;
use crate::engine::streams::follower::Mailbox;

pub struct Application {
    pub caller: Caller,
    pub request: Request,
    pub follower: Option<Mailbox>,
    /// The call stays for the answer, and no longer wants an unsent task once it leaves.
    pub stays: bool,
}

pub struct Admitted {
    pub found: Found,
    /// The task is an earlier request's.
    pub replayed: bool,
    pub claim: Option<Claim>,
    pub warning: Option<String>,
}

/// A waiting call's hold on the task that it has made. Dropping it frees the session's slot, and
/// gives up a task that has not been sent.
pub struct Claim(pub(super) Arc<Runner>, pub(super) String);

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.drive(|machine, now| machine.handle_abandon(&self.1, now));
    }
}
