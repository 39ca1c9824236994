//! Attribution: which turns and which background work are a task's own, and what came of them.
//!
//! One fold serves a live turn, a finished one, and recovery after a crash.

mod account;
mod action;
mod commands;
mod fold;
mod inbox;
mod leftovers;
mod open_calls;
mod open_turn;
mod present;
mod reminded;
mod spans;
#[cfg(test)]
pub mod tests;
mod transcript;

pub use account::Account;
pub use action::Finding;
pub use fold::{Fold, request_id};
pub use leftovers::{STOP_REASON, Stopper};
pub use present::Waiting;
pub use spans::Spans;
pub use transcript::Spending;
