//! Hand DeepSeek Harness a task and get your own answer, at most one execution, and a true status.
//!
//! This crate is a Node-API addon that runs inside the user's DSH process, so it installs no
//! process-wide hooks and keeps nothing in statics. `docs/development/architecture.md` has the map. Modules
//! import only from their own group and from those after it.

// The ways in from JavaScript.
mod addon;

mod bridge;
mod cli;

// The doors, and the client that reaches them.
mod doors;

mod setup;

mod mcp;

mod client;

mod engine;

mod queries;

mod checkouts;
mod ledger;
mod lifetime;

mod core;

mod host;

// Vocabulary and plumbing.
mod api;
mod bounded_channel;
mod clock;
mod config;
mod home;
mod log;
mod paths;
mod shell;
mod stdio;
mod text;
