//! Carries out what the core decides. Doors see only [`Service`].
//!
//! A request goes one way: from its function in `methods`, through `admission`, which checks and
//! records it, to the `runtime`, which runs the core's machine. Its caller then stays in `waiting`.
//! A task that is made of others is carried out by `wholes`, which sends each part the same way.

mod admission;
mod background;
mod blocking;
mod checks;
mod context;
mod copies;
mod keyed_lock;
mod methods;
mod models;
mod output_schema;
mod paths;
mod runtime;
mod service;
mod streams;
#[cfg(test)]
mod tests;
mod waiting;
mod wholes;

pub use admission::request::Request;
pub use context::Surroundings;
pub use methods::reports::TaskTally;
pub use service::{Service, Subscription};
pub use streams::follower::Follower;
