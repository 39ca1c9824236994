//! The state directory, `$DSH_HOME/dsh-rpc`: where the bridge and its clients find each other.

mod instances;
mod token;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use instances::{Endpoint, Presence, Registration};
pub use token::{Token, TokenError, read_token_file};

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    pub fn at(dsh_home: &Path) -> Self {
        Self(absolute(dsh_home).join("dsh-rpc"))
    }

    pub fn from_env() -> Self {
        Self::at(&Self::custom_root().unwrap_or_else(|| absolute(Path::new("~/.dsh"))))
    }

    /// `DSH_HOME`, where it is set.
    pub fn custom_root() -> Option<PathBuf> {
        env("DSH_HOME").map(|root| absolute(root.as_ref()))
    }

    pub fn dir(&self) -> &Path {
        &self.0
    }

    pub fn token_path(&self) -> PathBuf {
        self.0.join("token")
    }

    pub fn endpoint_path(&self) -> PathBuf {
        self.0.join("endpoint.json")
    }

    pub fn ledger_path(&self) -> PathBuf {
        self.0.join("ledger.sqlite")
    }

    pub fn log_path(&self) -> PathBuf {
        self.0.join("bridge.log")
    }
}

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
fn draft(path: &Path, contents: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let dir = path.parent().unwrap_or(Path::new("."));
    create_private_dir(dir)?;
    let mut file = tempfile::NamedTempFile::new_in(dir)?;
    file.write_all(contents)?;
    Ok(file)
}

/// Replaces `path` in one step, so that a reader sees the old file or the new one.
pub fn publish(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut file = draft(path, contents)?;
    // Windows refuses the rename for as long as a reader or a virus scanner has the old file open.
    let retries = if cfg!(windows) { 100 } else { 0 };
    for _ in 0..retries {
        match file.persist(path) {
            Ok(_) => return Ok(()),
            Err(refused) => file = refused.file,
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    file.persist(path)?;
    Ok(())
}
