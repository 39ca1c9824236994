//! The two programs, `dsh-rpc` and `dsh-rpc-mcp`.

mod app;
mod args;
mod argument_order;
mod commands;
mod exit;
mod flags;
mod following;
mod help;
mod ids;
mod input;
mod output;
mod prelude;
mod programs;

pub use app::Installation;
pub use programs::{run, run_mcp};
