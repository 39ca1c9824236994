//! DSH as the rest of the crate sees it: typed calls going out, typed notices coming in.
//!
//! `lib/host/` is the other end of both. `docs/development/host-inventory.md` says what the host can do to a task.

pub mod calls;
mod connection;
mod environment;
mod error;
mod events;
mod feed;
#[cfg(test)]
mod inventory;
mod message;
mod switchboard;

pub use connection::{Adapter, Host};
pub use environment::Environment;
pub use error::HostError;
pub use events::*;
pub use feed::{Batches, Feed};
#[cfg(test)]
pub use message::Content;
pub use message::{Message, Sender};
pub use switchboard::Switchboard;
