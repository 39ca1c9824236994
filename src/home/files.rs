//! Paths as users write them, and files that only their owner can read.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::paths::despite_passing_locks;

/// An environment variable, trimmed. Blank means unset.
pub fn env(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Expands a leading `~`, which neither YAML nor every shell does, and resolves against the
/// current directory.
pub fn absolute(path: &Path) -> PathBuf {
    let expanded = match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    };
    std::path::absolute(&expanded).unwrap_or(expanded)
}

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Options for a file that only its owner can read.
pub fn private_file() -> std::fs::OpenOptions {
    let mut options = std::fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true);
    options
}

/// An owner-only temporary file next to `path`, holding `contents`.
pub(super) fn draft(path: &Path, contents: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let dir = path.parent().unwrap_or(Path::new("."));
    create_private_dir(dir)?;
    let mut file = tempfile::NamedTempFile::new_in(dir)?;
    file.write_all(contents)?;
    Ok(file)
}

/// Replaces `path` in one step, so that a reader sees the old file or the new one.
pub fn publish(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut unplaced = Some(draft(path, contents)?);
    despite_passing_locks(|| match unplaced.take().map(|file| file.persist(path)) {
        Some(Err(refused)) => {
            unplaced = Some(refused.file);
            Err(refused.error)
        }
        _ => Ok(()),
    })
}
