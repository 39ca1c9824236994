//! `dsh-rpc setup`: registers the MCP server with a client.

mod claude;
mod codex;
mod command;
mod files;
mod json_entry;
mod launcher;

pub use command::Args;
