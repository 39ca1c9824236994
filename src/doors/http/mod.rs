//! The HTTP plumbing that the doors share.

mod listener;
mod messages;
mod peer;

pub use listener::{Listener, bind};
pub use messages::*;
pub use peer::{Peer, Standing};
