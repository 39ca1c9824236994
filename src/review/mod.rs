//! Reading, applying, undoing and discarding an isolated task's changes, which need no running DSH.

mod calls;
mod copies;

pub use calls::{Review, checkout_of};
pub use copies::Copies;
