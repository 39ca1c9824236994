//! Locks that hold across threads and processes, and end with their holder.

use std::fs::File;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::checkouts::error::{Context, Result};

/// The file of one lock, not yet taken. `root` holds all the copies.
pub fn file(root: &Path, name: &str) -> Result<(File, PathBuf)> {
    let locks = root.join(".locks");
    // This also makes the root, where the user's private files will lie.
    crate::home::create_private_dir(&locks).cannot("make the directory", &locks)?;
    let path = locks.join(name);
    let file = File::options().read(true).write(true).create(true).truncate(false).open(&path);
    Ok((file.cannot("lock", &path)?, path))
}

/// A lock file cannot be removed safely, so the keys of one kind share a fixed number of them.
/// So a thread must never hold two of one kind.
pub fn exclusive(root: &Path, kind: &str, key: &str) -> Result<File> {
    let (file, path) = file(root, &format!("{kind}-{:02x}", Sha256::digest(key)[0]))?;
    file.lock().cannot("lock", &path)?;
    Ok(file)
}
