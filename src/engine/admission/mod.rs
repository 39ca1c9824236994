//! From a request to a stored task: it gathers the facts, asks `core::policy`, and acts on the answer.

pub mod admit;
mod attachments;
pub mod ceiling;
pub mod confinement;
pub mod destination;
pub mod precheck;
pub mod request;
