//! The commands for every day.

mod ask;
mod batch;
mod cancel;
mod history;
mod steer;
mod tasks;
mod usage;
mod wait;

use crate::cli::prelude::*;

commands! {
    Ask => ask,
    Tasks => tasks,
    Batch => batch,
    Wait => wait,
    Steer => steer,
    Cancel => cancel,
    History => history,
    Usage => usage,
}
