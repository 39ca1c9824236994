//! The commands for scripts.

mod call;
mod discover;
mod env;
mod health;
mod instances;
mod ping;

use crate::cli::prelude::*;

commands! {
    Call => call,
    Discover => discover,
    Ping => ping,
    Health => health,
    Instances => instances,
    Env => env,
}
