//! The MCP server. One implementation serves stdio, where it reaches the bridge as a client, and
//! `<path>/mcp`, where it is inside the bridge.

mod asking;
mod backend;
mod calls;
mod handler;
mod http;
mod native_tasks;
mod places;
mod several;
mod stdio;
mod tools;
mod turn_view;

pub use backend::{Backend, DEFAULT_WAIT_MS, LONG_WAIT_MS};
pub use http::HttpDoor;
pub use stdio::serve_stdio;
