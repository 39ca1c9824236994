//! Takes a snapshot of the user's files as they stand.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::open::OpenCopy;
use crate::checkouts::error::Result;
use crate::checkouts::origin::{Listing, Origin};
use crate::checkouts::store::{Listed, Snapshot};
use crate::checkouts::{files, names};

pub struct UsersFiles {
    pub snapshot: Snapshot,
    /// Its `files` are those of the snapshot.
    pub listing: Listing,
    pub bytes: u64,
}

impl OpenCopy {
    /// The caller must hold the lock of the origin.
    pub fn record_users_files(&self, origin: &Origin) -> Result<UsersFiles> {
        self.store.lay_out(&self.history.object_format)?;
        let (mut listing, mut bytes) = (Listing::default(), 0);
        let list = || {
            listing = origin.list(&self.git, &self.folder)?;
            let listed;
            (listed, bytes) = sort_out(&origin.root, &listing.files)?;
            listing.files =
                listed.files.iter().chain(listed.links.iter().map(|(path, _)| path)).cloned().collect();
            self.folder.check_room(bytes)?;
            Ok(listed)
        };
        let snapshot = self.store.record(&origin.root, &self.store.path.join("index"), list)?;
        Ok(UsersFiles { snapshot, listing, bytes })
    }
}

/// Those of `paths` that are files or links, and about how much of a disk they take.
fn sort_out(root: &Path, paths: &BTreeSet<String>) -> Result<(Listed, u64)> {
    let (mut listed, mut bytes, mut directories) = (Listed::default(), 0, HashMap::new());
    for path in paths {
        // The index may still list files under a directory that has gone, or has become a link.
        let is_plain =
            |parent| *directories.entry(parent).or_insert_with(|| files::is_directory(&root.join(parent)));
        if !names::parents(path).all(is_plain) {
            continue;
        }
        match files::inspect(&root.join(path))? {
            Some(found) if found.is_symlink() => {
                listed.links.push((path.clone(), files::target_for_a_copy(root, path)?))
            }
            Some(found) if found.is_file() => {
                bytes += found.len().next_multiple_of(4096);
                listed.files.push(path.clone());
            }
            _ => {}
        }
    }
    Ok((listed, bytes))
}
