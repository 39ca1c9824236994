//! The commands for every day.

mod ask;
mod batch;
mod cancel;
mod history;
mod plan;
mod review;
mod steer;
mod tasks;
mod usage;
mod wait;

use crate::cli::prelude::*;

commands! {
    Ask => ask,
    Plan => plan,
    Review => review,
    Tasks => tasks,
    Batch => batch,
    Wait => wait,
    Steer => steer,
    Cancel => cancel,
    History => history,
    Usage => usage,
}
