//! Attribution: which turns are a task's own, and what came of them.
//!
//! Nothing here does I/O, reads a clock or awaits. The same fold therefore serves a live turn, a
//! finished one, and recovery after a crash.

mod attribution;
mod fold;
mod inbox;
#[cfg(test)]
pub mod tests;
mod transcript;

pub use attribution::{Spans, Target, fix_request_id};
pub use fold::{Fold, Stopper, Waiting};
pub use transcript::Finding;
