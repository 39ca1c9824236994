//! Takes a snapshot of the user's files as they stand.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::time::SystemTime;

use super::open::Repository;
use super::origin::{Listing, Origin};
use crate::checkouts::disk::{files, names};
use crate::checkouts::error::Result;
use crate::checkouts::snapshots::{LARGE_FILE, Listed};
use crate::core::Snapshot;

#[derive(Default)]
pub struct UsersFiles {
    pub snapshot: Snapshot,
    /// Its `files` are those of the snapshot.
    pub listing: Listing,
    /// About how much of a disk they take.
    pub bytes: u64,
    pub large: BTreeSet<String>,
}

impl Repository {
    /// The caller must hold the lock.
    pub fn record_users_files(&self, origin: &Origin) -> Result<UsersFiles> {
        let index = self.store.path.join("index");
        let mut users = UsersFiles::default();
        let list = || {
            users = UsersFiles { listing: origin.list(&self.git, &self.root)?, ..UsersFiles::default() };
            let recorded_at = files::inspect(&index)?.and_then(|found| found.modified().ok());
            let listed = sort_out(&origin.root, &mut users, recorded_at)?;
            // After the first snapshot, the store takes only what has changed.
            if !index.exists() {
                files::check_room(&self.root, users.bytes)?;
            }
            Ok(listed)
        };
        let snapshot = self.store.record(&origin.root, &index, list)?;
        Ok(UsersFiles { snapshot, ..users })
    }
}

/// Leaves in the listing only the paths that are files or links, and measures them.
fn sort_out(root: &Path, users: &mut UsersFiles, recorded_at: Option<SystemTime>) -> Result<Listed> {
    // A file with a time in the future would otherwise count as edited at every snapshot.
    let since_then = recorded_at.map(|then| then..SystemTime::now());
    let is_recent = |time| since_then.as_ref().is_some_and(|span| span.contains(&time));
    let mut listed = Listed::default();
    let mut directories = HashMap::new();
    let mut missing = Vec::new();
    for path in &users.listing.files {
        // The index may still list files under a directory that has gone, or has become a link.
        let is_plain =
            |parent| *directories.entry(parent).or_insert_with(|| files::is_directory(&root.join(parent)));
        let found = if names::parents(path).all(is_plain) { files::inspect(&root.join(path))? } else { None };
        match found {
            Some(found) if found.is_symlink() => {
                listed.links.push((path.clone(), files::target_for_a_copy(root, path)?))
            }
            Some(found) if found.is_file() => {
                users.bytes += found.len().next_multiple_of(4096);
                if found.len() >= LARGE_FILE {
                    users.large.insert(path.clone());
                    listed.large.insert(path.clone());
                }
                if found.modified().is_ok_and(is_recent) {
                    listed.edited.push(path.clone());
                }
                listed.files.push(path.clone());
            }
            _ => missing.push(path.clone()),
        }
    }
    for path in missing {
        users.listing.files.remove(&path);
    }
    Ok(listed)
}
