//! Brings a task's change into the user's files, and takes it out again.

mod apply;
mod undo;
mod writes;

pub use apply::{Applied, Attempt, Checking};
