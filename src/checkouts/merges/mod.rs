//! Three-way merges, from snapshots to a snapshot.

mod text;
mod trees;

pub use text::{Adjoining, MergedText, has_markers, merge_text};
pub use trees::{Merge, Merged, OnConflict};
