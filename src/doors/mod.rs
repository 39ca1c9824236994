//! The ways in. A door parses, identifies the caller, calls the service and words the result.

pub mod http;
pub mod mcp;
mod other_hosts;
pub mod page;
pub mod protocol2;
pub mod rpc;
