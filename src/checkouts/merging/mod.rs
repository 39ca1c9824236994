//! Three-way merges into a directory, which is the user's own or a copy.

mod plan;
mod text;
mod working_tree;

pub use plan::{Merge, OnConflict, Plan};
pub use text::{Merged, has_markers, merge_text};
pub use working_tree::WorkingTree;
