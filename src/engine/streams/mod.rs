//! The lines of a stream, made from what the machine hears of a task.

pub mod follower;
mod live_answer;
