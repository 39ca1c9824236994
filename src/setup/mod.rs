//! Registers the MCP server with a client such as Claude Code, by editing that client's own files.
//! `dsh-rpc setup` and the page's Connect buttons both come here.

mod additions;
mod claude;
mod clients;
mod codex;
mod connecting;
mod entry;
mod error;
mod files;
mod json_entry;
mod launcher;
mod made;
mod skill;
mod state;

pub use claude::add_arguments as claude_arguments;
pub use clients::McpClient;
pub use connecting::{connect, disconnect, keep_token, token_file};
pub use error::{Cause, SetupError};
pub use launcher::{Launcher, Node, Reach};
pub use state::{Standing, standing};
