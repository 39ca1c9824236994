//! Hand DeepSeek Harness a task and get your own answer, at most one execution, and a true status.
//!
//! This crate is a Node-API addon that runs inside the user's DSH process, so it installs no
//! process-wide hooks and keeps nothing in statics. `docs/architecture.md` has the map; modules
//! import only from those listed after them here.

// The ways in from JavaScript.
mod addon;

mod bridge;
mod cli;

// The doors, and the client that reaches them.
mod client;
mod mcp;
mod protocol2;
mod server;

// The engine.
mod tasks;

mod ledger;

mod turns;

mod host;

// Vocabulary and plumbing.
mod api;
mod backlog;
mod clock;
mod config;
mod home;
mod http;
mod log;
mod shell;
mod text;
