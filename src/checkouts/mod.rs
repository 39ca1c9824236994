//! Private copies of a user's git repository, and the way back for what a task changed in one.
//!
//! A snapshot is a git tree of raw bytes, in a store of our own. So no conversion can alter a file, and
//! nothing depends on objects that the user's `git gc` may drop. Each task's step leads from one snapshot
//! to the next, and applying, undoing and rebasing are all one three-way merge into a directory.

mod chains;
mod copying;
mod error;
mod faults;
mod files;
mod folder;
mod format_1;
mod git;
mod history;
mod lifecycle;
mod merging;
mod names;
mod origin;
mod places;
mod platform;
mod readiness;
mod store;
#[cfg(test)]
mod tests;

pub use copying::{Conflicts, Edit, Place, Reserved, Source};
pub use error::CheckoutError;
pub use lifecycle::Checkouts;
pub use places::Ran;
