//! Looks in a copy's git, as files, since git is never run with it.

use std::fs;

use super::folder::Folder;
use crate::checkouts::disk::files;
use crate::checkouts::error::Result;

/// Whether the task left work that its files do not show: a stash, or a branch that it has left.
pub fn has_work_aside(folder: &Folder) -> Result<bool> {
    let git_dir = folder.copy().join(".git");
    if !files::is_directory(&git_dir) || !files::is_directory(&git_dir.join("refs")) {
        return Ok(false);
    }
    let head = Some(git_dir.join("HEAD")).filter(|head| files::is_file(head));
    let head = head.and_then(|head| fs::read_to_string(head).ok()).unwrap_or_default();
    let current = git_dir.join(head.trim().trim_start_matches("ref: "));
    // The refs that the copy came with are packed, so any loose one is the task's.
    let mut pending = vec![git_dir.join("refs/heads"), git_dir.join("refs/stash")];
    while let Some(path) = pending.pop() {
        if files::is_directory(&path) {
            pending.extend(files::list(&path)?.iter().map(fs::DirEntry::path));
        } else if path != current && files::is_file(&path) {
            return Ok(true);
        }
    }
    Ok(false)
}
