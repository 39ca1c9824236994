//! From a request to a stored task: it gathers the facts, asks `core::policy`, and acts on the answer.

pub mod admit;
mod attachments;
mod briefing;
pub mod destination;
mod empty_directory;
mod gates;
pub mod identity;
mod labels;
mod opinions;
pub mod permissions;
pub mod plans;
mod preparing;
pub mod request;
mod state;
mod wholes;

pub use state::AdmissionState;
