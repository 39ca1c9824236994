//! Brings tasks' changes into the user's files, and takes them out again.

mod apply;
mod candidate;
mod stack;
mod undo;
mod writes;

pub use apply::{Applied, Attempt, DueCheck, Progress};
pub use candidate::{Candidate, Checking};
