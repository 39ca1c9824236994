//! The commands for sessions.

mod clean;
mod create;
mod list;
mod prompt;

use crate::cli::prelude::*;

commands! {
    Sessions => list,
    Clean => clean,
    Create => create,
    Prompt => prompt,
}
