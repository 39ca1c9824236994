//! Reading stored tasks, which is the same with a running bridge and without one.

pub mod offline;
mod tasks;
mod threads;

pub use tasks::{
    deciding_record, discard_lost_steps, is_stale, list, lookup_of, missing, result_of, tasks_of_copy, usage,
};
pub use threads::{Post, thread};
