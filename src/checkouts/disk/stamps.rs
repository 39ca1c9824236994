//! Numbers that change when a file does, so that one which has not need not be read.

use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};

use sha2::{Digest, Sha256};

use super::platform;

pub type Stamp = u64;

/// For a file of the user's. A further hard link to it, as pnpm makes, changes nothing.
pub fn of_source(found: &Metadata) -> Stamp {
    of((found.len(), found.modified().ok(), platform::mode(found), platform::inode(found)))
}

/// For a file that a command may have written, even one that put its time back.
pub fn of_written(found: &Metadata) -> Stamp {
    of((of_source(found), platform::changed_at(found)))
}

/// Another build may give other numbers, which costs only the work that they save.
pub fn of(value: impl Hash) -> Stamp {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// A name for `text` that is the same in every build.
pub fn digest(text: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(text)[..8])
}
