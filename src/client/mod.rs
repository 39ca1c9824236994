//! Reaches a running bridge over loopback HTTP, for the CLI and the stdio MCP server.

mod calls;
mod discovery;
mod error;
mod reaching;
mod starting;
mod transport;
mod waiting;

pub use calls::within;
pub use discovery::Client;
pub use error::{ClientError, ClientResult};
