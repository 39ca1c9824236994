//! The main listener and its routes: JSON-RPC, the stream, MCP, health and status.

mod envelope;
mod guards;
mod routes;
mod server;
mod stats;
mod status;
mod stream;

pub use routes::listen;
pub use server::Server;
pub use status::Status;
