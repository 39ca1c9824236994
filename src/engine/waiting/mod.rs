//! The calls that wait for a task or a turn.

pub mod session_wait;
pub mod task_wait;
pub mod waiters;
