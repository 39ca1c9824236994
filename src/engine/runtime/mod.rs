//! Runs the machine, performs its effects, and hands it whatever an unload or a crash left behind.

pub mod cleanup;
pub mod effects;
pub mod fetching;
mod git_control_files;
pub mod housekeeping;
pub mod live_task;
pub mod lookup;
pub mod recovery;
pub mod runner;
pub mod wholes;
