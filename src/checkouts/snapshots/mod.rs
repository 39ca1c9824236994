//! The bare repository that holds the snapshots of one repository's copies. They share its objects.

mod blobs;
mod comparisons;
mod garbage;
mod patch;
mod trees;

pub use blobs::{Store, Version};
pub use patch::Patch;
pub use trees::{FileEdit, LARGE_FILE, Listed};
