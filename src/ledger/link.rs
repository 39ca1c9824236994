//! One connection to whichever file is at the ledger's path.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use rusqlite::Connection;

use super::error::Fault;
use super::schema::{self, LOCK_TIMEOUT};
use crate::home::private_file;

pub struct Link {
    path: PathBuf,
    role: Role,
    open: Option<(Connection, Option<FileId>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Writer,
    Reader,
    /// A reader outside the bridge, which must leave the file and its folder as they are.
    Visitor,
}

type FileId = (u64, u64);

impl Link {
    pub fn new(path: &Path, role: Role) -> Self {
        Self { path: path.into(), role, open: None }
    }

    /// A wait for a lock counts from `asked_at`, so that calls in a queue do not each wait in turn.
    pub fn connection(&mut self, asked_at: Instant) -> Result<&mut Connection, Fault> {
        if let Some((old, opened)) = &self.open {
            // Writes to a file that has been deleted succeed, and are lost with the process.
            if self.role == Role::Writer && opened.is_some() && !self.path.exists() {
                put_back(old, &self.path)?;
            }
            if file_id(&self.path).is_some_and(|found| Some(found) != *opened) {
                self.open = None;
            }
        }
        let open = if self.role == Role::Visitor { schema::open_to_read } else { schema::open };
        let (connection, _) = match &mut self.open {
            Some(open) => open,
            closed => closed.insert((open(&self.path)?, file_id(&self.path))),
        };
        connection.busy_timeout(LOCK_TIMEOUT.saturating_sub(asked_at.elapsed()))?;
        Ok(connection)
    }
}

/// Copies the deleted file, which `old` still has open, back to its path.
fn put_back(old: &Connection, path: &Path) -> Result<(), Fault> {
    let beside = |suffix: &str| PathBuf::from(format!("{}{suffix}", path.display()));
    crate::home::create_private_dir(path.parent().unwrap_or(path))?;
    let one_host_at_a_time = private_file().write(true).open(beside(".lock"))?;
    one_host_at_a_time.lock()?;
    if path.exists() {
        return Ok(());
    }
    let copy = beside(".copy");
    private_file().write(true).truncate(true).open(&copy)?;
    old.execute("VACUUM INTO ?", [copy.to_string_lossy()])?;
    schema::use_write_ahead_log(&schema::connect(&copy)?)?;
    for of_the_old_file in ["-wal", "-shm"] {
        let _ = fs::remove_file(beside(of_the_old_file));
    }
    Ok(fs::rename(copy, path)?)
}

#[cfg(unix)]
fn file_id(path: &Path) -> Option<FileId> {
    use std::os::unix::fs::MetadataExt;
    fs::metadata(path).ok().map(|file| (file.dev(), file.ino()))
}

/// Windows lets nobody delete a database that is open.
#[cfg(not(unix))]
fn file_id(_: &Path) -> Option<FileId> {
    None
}
