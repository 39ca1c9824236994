//! From a request to a stored task: it gathers the facts, asks `core::policy`, and acts on the answer.

pub mod admit;
pub mod application;
mod attachments;
mod briefing;
pub mod destination;
mod empty_directory;
mod gates;
pub mod identity;
mod labels;
mod opinions;
pub mod permissions;
mod plans;
mod preparing;
pub mod request;
mod state;
mod whole_options;
pub mod wholes;

pub use state::AdmissionState;
