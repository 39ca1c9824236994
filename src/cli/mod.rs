//! The two programs, `dsh-rpc` and `dsh-rpc-mcp`.

mod app;
mod args;
mod argument_order;
mod commands;
mod console;
mod doctor;
mod exit;
mod flags;
mod health;
mod programs;
mod setup;
mod waiting;

pub use app::Installation;
pub use programs::{run, run_mcp};
