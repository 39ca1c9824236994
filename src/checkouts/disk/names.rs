//! Paths within a repository, which are UTF-8 and have `/` between their parts.

use std::path::Path;

use crate::checkouts::error::{CheckoutError, Result};

/// The directories that lead to `path`, outermost first.
pub fn parents(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

/// Whether some file system would take this name for `.git`.
pub fn is_dot_git(name: &str) -> bool {
    // NTFS drops a stream's name and trailing dots and spaces. HFS+ skips these code points.
    let stem = name.split([':', '\\']).next().unwrap_or(name).trim_end_matches(['.', ' ']);
    let skipped =
        |c: &char| matches!(*c as u32, 0x200c..=0x200f | 0x202a..=0x202e | 0x206a..=0x206f | 0xfeff);
    let folded = || stem.chars().filter(|c| !skipped(c)).map(|c| c.to_ascii_lowercase());
    folded().eq(".git".chars()) || folded().eq("git~1".chars())
}

pub fn decode(name: &[u8]) -> Result<&str> {
    str::from_utf8(name).map_err(|_| not_unicode(&String::from_utf8_lossy(name)))
}

pub fn text(path: &Path) -> Result<&str> {
    path.to_str().ok_or_else(|| not_unicode(&path.to_string_lossy()))
}

pub fn not_unicode(name: &str) -> CheckoutError {
    CheckoutError::Unsupported(format!(
        "the name {name} is not valid Unicode; rename it, or have git ignore it"
    ))
}
