//! From a merge into the user's files to the writes that make it so.

use crate::checkouts::error::{CheckoutError, Result};
use crate::checkouts::repository::{Origin, Repository, UsersFiles};
use crate::checkouts::snapshots::FileEdit;
use crate::core::Snapshot;

/// An editor may save a file at any moment. The merge is then made again, with that edit.
const MOST_TRIES: usize = 4;

/// The caller must hold the lock.
impl Repository {
    /// The user's files to merge `incoming` into. Their snapshot leaves out what git ignores, which an edit may meet.
    pub(super) fn files_to_merge_into(
        &self,
        origin: &Origin,
        users: &UsersFiles,
        incoming: &[FileEdit],
    ) -> Result<Snapshot> {
        let tree = self.working_tree(origin, incoming)?;
        let mut ignored = Vec::new();
        for FileEdit { path, .. } in incoming.iter().filter(|edit| !users.listing.files.contains(&edit.path))
        {
            if let Some(version) = tree.version(path)? {
                ignored.push(FileEdit { path: path.clone(), old: None, new: Some(version) });
            }
        }
        self.store.edited(Some(&users.snapshot), &ignored)
    }

    /// The inner error names the files that something on the disk is in the way of.
    pub(super) fn writes_between(
        &self,
        origin: &Origin,
        before: &Snapshot,
        after: &Snapshot,
    ) -> Result<std::result::Result<Vec<FileEdit>, Vec<String>>> {
        let edits = self.store.edits(before, after)?;
        let tree = self.working_tree(origin, &edits)?;
        let writes = edits.into_iter().map(|edit| tree.as_on_disk(edit)).collect::<Result<Vec<_>>>()?;
        let obstructed = tree.obstructed(&writes)?;
        Ok(if obstructed.is_empty() { Ok(writes) } else { Err(obstructed.into_iter().collect()) })
    }
}

pub fn despite_saves<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    for _ in 1..MOST_TRIES {
        match attempt() {
            Err(CheckoutError::SavedMeanwhile(_)) => {}
            other => return other,
        }
    }
    attempt()
}
