//! Runs set-up commands and checks, and reads a repository's defaults for them.

mod benches;
pub mod commands;
pub mod defaults;
mod in_place;
mod isolated;
mod judging;
mod runner;
mod set_up;
mod shell;
mod trial;
