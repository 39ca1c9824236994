//! The truth about one run of a set-up command or a check.

use crate::core::gates::{End, Stage};

pub struct Begun {
    pub stage: Stage,
    /// How many tool calls the task's agent had made, which stands for its files.
    pub work: usize,
    pub end: End,
    /// Whether the machine has had the result.
    pub was_heard: bool,
}
