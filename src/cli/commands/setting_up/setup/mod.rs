//! `dsh-rpc setup`: registers the MCP server with a client, and installs a skill for its model.

mod claude;
mod clients;
mod codex;
mod command;
mod files;
mod json_entry;
mod launcher;
mod made;
mod skill;

pub use command::Args;
