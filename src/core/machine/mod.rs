//! All of one activation's tasks and sessions.

mod inputs;
mod queries;
mod routes;
mod state;

pub use inputs::NewTask;
pub use state::Machine;
