//! Runs set-up commands and checks, and reads a repository's defaults for them.

pub mod commands;
pub mod defaults;
mod shell;
mod trial;
