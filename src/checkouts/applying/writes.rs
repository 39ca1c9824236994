//! From a merge into the user's files to the writes that make it so.

use std::collections::BTreeMap;

use crate::checkouts::error::{CheckoutError, Result};
use crate::checkouts::merges::{Merge, Merged, OnConflict};
use crate::checkouts::repository::{Origin, Repository, UsersFiles};
use crate::checkouts::snapshots::FileEdit;
use crate::core::Snapshot;
use crate::core::review::Original;

const LABELS: [&str; 2] = ["yours", "the task's"];
/// An editor may save a file at any moment. The merge is then made again, with that edit.
const MOST_TRIES: usize = 4;

/// What the way from one snapshot to another makes of the user's files.
pub struct Proposal {
    pub before: Snapshot,
    pub after: Snapshot,
    pub marked: Vec<String>,
    pub writes: Vec<FileEdit>,
}

impl Proposal {
    /// What the two snapshots do not keep of the files that are replaced.
    pub fn originals(&self) -> BTreeMap<String, Original> {
        let original = |write: &FileEdit| match write.old.as_ref()? {
            old if old.link => Some((write.path.clone(), Original::Link(old.id.clone()))),
            old if ![0o644, 0o755].contains(&old.mode) => {
                Some((write.path.clone(), Original::Permissions(old.mode)))
            }
            _ => None,
        };
        self.writes.iter().filter_map(original).collect()
    }
}

impl Repository {
    /// The inner error names the files in conflict. The caller must hold the lock.
    pub(super) fn propose(
        &self,
        origin: &Origin,
        users: &UsersFiles,
        [from, to]: [&Snapshot; 2],
        on_conflict: OnConflict,
    ) -> Result<std::result::Result<Proposal, Vec<String>>> {
        // A snapshot leaves out the files that git ignores, and the change may meet one.
        let incoming = self.store.edits(from, to)?;
        let tree = self.working_tree(origin, &incoming)?;
        let mut ignored = Vec::new();
        for FileEdit { path, .. } in incoming.iter().filter(|edit| !users.listing.files.contains(&edit.path))
        {
            if let Some(version) = tree.version(path)? {
                ignored.push(FileEdit { path: path.clone(), old: None, new: Some(version) });
            }
        }
        let before = self.store.edited(Some(&users.snapshot), &ignored)?;
        let merged = Merge { store: &self.store, on_conflict, labels: LABELS }.run(from, &before, to)?;
        let Merged { snapshot: after, marked, .. } = match merged {
            Ok(merged) => merged,
            Err(conflicts) => return Ok(Err(conflicts)),
        };
        let edits = if before == *from { incoming } else { self.store.edits(&before, &after)? };
        let tree = self.working_tree(origin, &edits)?;
        let writes = edits.into_iter().map(|edit| tree.as_on_disk(edit)).collect::<Result<Vec<_>>>()?;
        let obstructed = tree.obstructed(&writes)?;
        if !obstructed.is_empty() {
            return Ok(Err(obstructed.into_iter().collect()));
        }
        Ok(Ok(Proposal { before, after, marked, writes }))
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
