//! The MCP server. One implementation serves stdio, where it reaches the bridge as a client, and
//! `<path>/mcp`, where it is inside the bridge.

mod advice;
mod allowance;
mod asking;
mod backend;
mod calls;
mod eliciting;
mod handler;
mod ids;
mod list_view;
mod memory;
mod native_tasks;
mod options;
mod places;
mod planning;
mod reviewing;
mod stdio;
mod tools;
mod turn_view;
mod viewing;
mod waiting;
mod watch;

pub use backend::{Backend, DEFAULT_WAIT_MS, LONG_WAIT_MS, Mcp};
pub use stdio::serve_stdio;
