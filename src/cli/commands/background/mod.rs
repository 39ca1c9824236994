//! The commands for while DSH is closed.

mod start;
mod stop;
mod window;

use crate::cli::prelude::*;

commands! {
    Start => start,
    Stop => stop,
    Window => window,
}
