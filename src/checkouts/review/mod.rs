//! Reading, applying, undoing and discarding an isolated task's changes, which need no running DSH.

mod calls;
mod halves;

pub use calls::{Review, checkout_of};
