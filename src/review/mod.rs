//! Reading, applying, undoing and discarding an isolated task's changes, which need no running DSH.

mod calls;
mod copies;

pub use calls::{Review, STALE_CHECK, checkout_of};
pub use copies::Copies;
