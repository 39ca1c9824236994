//! The bare repository that holds the snapshots of one repository's copies. They share its objects.

mod blobs;
mod patch;
mod snapshots;

pub use blobs::{Store, Version};
pub use patch::Patch;
pub use snapshots::{Change, Listed, Snapshot};
