//! Private copies of a user's git repository, and the way back for what a task changed in one.
//!
//! - A _snapshot_ is a git tree of raw bytes, in a store of our own. So no conversion can alter a file, and
//!   nothing depends on objects that the user's `git gc` may drop.
//! - A _merge_ goes from snapshots to a snapshot, and touches no directory.
//! - A _copy_ is where an agent works. Each look at it that finds other files makes a new _change_.
//! - A _check directory_ is made equal to a snapshot, and a run there is _evidence_ about that snapshot.
//! - _Applying_ writes the very snapshot that was checked, and adds an entry to the repository's log.
//!
//! The decisions are in `core::review`. This folder gathers their facts, and carries them out.

mod applying;
mod check_directories;
mod copies;
mod disk;
mod error;
mod gathering;
mod git;
mod merges;
mod migrations;
mod readiness;
mod repository;
mod review;
mod root;
mod snapshots;
#[cfg(test)]
mod tests;
mod threads;
mod upkeep;

pub use applying::DueCheck;
pub use check_directories::{CheckDirectory, Evidence, Preparation, Recipe, Subject, Surroundings};
pub use copies::{Conflicts, FileRequest, Inspection, Outline, Reserved, SetUpPlace, Side, Sides, Source};
pub use error::CheckoutError;
pub use gathering::{GivenWork, Lockfile, Merging};
pub use review::{Applying, Results, Review, checkout_of};
pub use root::Checkouts;
pub use snapshots::FileEdit;
pub use threads::Copies;
