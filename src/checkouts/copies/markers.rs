//! The conflict markers that are written into a copy, which an apply must not pass on.

use crate::checkouts::error::Result;
use crate::checkouts::merges::has_markers;
use crate::checkouts::snapshots::{FileEdit, Store};
use crate::core::Snapshot;

pub const LABELS: [&str; 2] = ["your change", "the user's change"];

/// Those of `paths` in which such markers are still there.
pub fn still_marked(store: &Store, base: &Snapshot, end: &Snapshot, paths: &[String]) -> Result<Vec<String>> {
    let mut marked = Vec::new();
    if paths.is_empty() {
        return Ok(marked);
    }
    for FileEdit { path, new, .. } in store.edits(base, end)? {
        if let Some(version) = new.filter(|_| paths.contains(&path))
            && has_markers(store, &version, LABELS)?
        {
            marked.push(path);
        }
    }
    Ok(marked)
}
