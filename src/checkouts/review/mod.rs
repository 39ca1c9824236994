//! Reading, applying, undoing and discarding an isolated task's changes, which need no running DSH.

mod applying;
mod calls;
mod halves;
mod opinions;
mod results;

pub use applying::Applying;
pub use calls::{Review, checkout_of};
pub use results::Results;
