//! The two programs, `dsh-rpc` and `dsh-rpc-mcp`.

mod app;
mod args;
mod argument_order;
mod batch;
mod batch_file;
mod clients;
mod commands;
mod console;
mod doctor;
mod exit;
mod flags;
mod health;
mod help;
mod hosts;
mod ids;
mod input;
mod listings;
mod programs;
mod progress;
mod results;
mod review;
mod setup;
mod table;
mod waiting;

pub use app::Installation;
pub use programs::{run, run_mcp};
