//! Carries out what the core decides. Doors see only [`Service`].
//!
//! A request passes through `admission`, which checks and records it. From then on the `runner`
//! feeds the core's machine and has its effects performed. `recovery` hands the machine whatever
//! an unload or a crash left behind.

mod admission;
mod aftermath;
mod approvals;
mod archiving;
mod asks;
mod attachments;
mod background;
mod blocking;
mod ceiling;
mod clients;
mod confinement;
mod context;
mod copies;
mod destination;
mod fetching;
mod follower;
mod gate;
mod isolation;
mod keyed_lock;
mod live_answer;
mod live_task;
pub mod offline;
mod output_schema;
mod paths;
mod performer;
mod precheck;
mod recovery;
mod reports;
mod request;
mod review;
mod runner;
mod service;
mod session_wait;
mod sessions;
mod settings;
mod steering;
mod tasks;
#[cfg(test)]
mod tests;
mod waiters;
mod waiting;

pub use context::Surroundings;
pub use follower::Follower;
pub use precheck::{Offer, precheck};
pub use reports::TaskTally;
pub use request::Request;
pub use service::{Service, Subscription};
