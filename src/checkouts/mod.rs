//! Private copies of a user's git repository, and the way back for what a task changed in one.
//!
//! Files travel as raw bytes, and the bytes that a copy started from are kept beside it. So no
//! conversion can alter a file, and nothing depends on objects that the user's `git gc` may drop.
//! Git lists, ignores, compares and merges, but never runs with the task's git directory.

mod apply;
mod contents;
mod copy;
mod error;
mod faults;
mod files;
mod folder;
mod git;
mod git_dirs;
mod lifecycle;
mod merge;
mod names;
mod origin;
mod patch;
mod platform;
mod scan;
#[cfg(test)]
mod tests;
mod types;
mod working_tree;

pub use error::CheckoutError;
pub use lifecycle::Checkouts;
pub use types::{Checkout, FileChange};
