//! The HTTP plumbing that the doors share.

mod listener;
mod messages;

pub use listener::{Listener, bind};
pub use messages::*;
