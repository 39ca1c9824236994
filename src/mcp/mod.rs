//! The MCP server. One implementation serves stdio, where it reaches the bridge as a client, and
//! `<path>/mcp`, where it is inside the bridge.

mod asking;
mod backend;
mod calls;
mod handler;
mod many_tasks;
mod native_tasks;
mod options;
mod places;
mod stdio;
mod tools;
mod turn_view;

pub use backend::{Backend, DEFAULT_WAIT_MS, LONG_WAIT_MS, Mcp};
pub use stdio::serve_stdio;
