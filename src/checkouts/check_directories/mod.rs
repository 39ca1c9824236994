//! The directories in which checks run, and the evidence that comes of that. No agent works in one.
//!
//! Each repository has a few, at fixed paths, so that build caches stay warm. Before each run, one is made
//! equal to a snapshot, with the user's installs and included files, and what the set-up made from the base.

mod contents;
mod directory;
mod evidence;
mod git_dir;
mod places;
mod surroundings;
mod syncing;

pub use directory::{CheckDirectory, Preparation};
pub use evidence::{Evidence, drop_the_old as drop_old_evidence};
pub use places::{first_directory, folder_of, remove_idle};
pub use surroundings::{Recipe, Subject, Surroundings};
