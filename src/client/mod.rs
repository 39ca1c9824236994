//! Reaches a running bridge over loopback HTTP, for the CLI and the stdio MCP server.

mod calls;
mod discovery;
mod error;
mod host_choice;
#[cfg(windows)]
mod job;
mod relay;
mod starting;
#[cfg(all(test, target_os = "linux"))]
mod tests;
mod transport;
mod waiting;

pub use discovery::Client;
pub use error::{ClientError, ClientResult};
pub use relay::Relay;
