//! `dsh-rpc batch`

mod command;
mod file;

pub use command::Args;
