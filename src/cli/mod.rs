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
mod lines;
mod output;
mod planning;
mod prelude;
mod programs;

pub use app::Installation;
pub use programs::{run, run_mcp};
