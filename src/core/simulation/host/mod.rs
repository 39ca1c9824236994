//! DSH and the adapter in `lib/host`, with the truth about who caused what.

mod adapter;
mod agent;
mod facts;
mod person;
mod session;
mod state;
mod tools;

pub use facts::{Fact, Logged, Mail, Word};
pub use session::{Session, Stage};
pub use state::Host;

pub const SESSIONS_DEFAULT_PRESET: &str = "workspace-write";
