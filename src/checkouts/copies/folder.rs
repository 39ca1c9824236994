//! One copy on disk. The task can write only to `copy`; the rest is ours.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::history::History;
use crate::checkouts::disk::{faults, files, locks, stamps};
use crate::checkouts::error::{CheckoutError, Context, Result};
use crate::core::{CopyId, TaskId};

const HISTORY: &str = "copy.json";

pub struct Folder {
    /// Holds all the copies.
    pub root: PathBuf,
    pub id: CopyId,
    pub path: PathBuf,
}

impl Folder {
    pub fn new(root: &Path, id: &CopyId) -> Result<Self> {
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        if id.is_empty() || id.starts_with('.') || !id.bytes().all(plain) {
            return Err(CheckoutError::Failed(format!("\"{id}\" cannot name a copy")));
        }
        Ok(Self { root: root.to_owned(), id: id.clone(), path: root.join(&**id) })
    }

    pub fn all(root: &Path) -> Vec<Self> {
        let entries = files::list(root).unwrap_or_default();
        let mut ids: Vec<_> =
            entries.iter().filter_map(|entry| entry.file_name().into_string().ok()).collect();
        ids.sort();
        let folders = ids.into_iter().filter_map(|id| Self::new(root, &CopyId::new(id)).ok());
        folders.filter(|folder| folder.path.is_dir()).collect()
    }

    pub fn copy(&self) -> PathBuf {
        self.path.join("copy")
    }

    pub fn git_dir(&self) -> PathBuf {
        self.path.join("git")
    }

    /// Holds each git directory that was replaced while it had a stash or a branch of the task's.
    pub fn aside(&self) -> PathBuf {
        self.path.join("earlier")
    }

    /// An empty directory, which lasts until the next call.
    pub fn scratch(&self) -> Result<PathBuf> {
        let scratch = self.path.join("scratch");
        files::remove(&scratch)?;
        fs::create_dir(&scratch).cannot("make the directory", &scratch)?;
        Ok(scratch)
    }

    /// Holds the `PATH` of the last caller that had one.
    pub fn callers_path(&self) -> PathBuf {
        self.path.join("path")
    }

    /// Holds a task's prompt, for a reviewer.
    pub fn request_of(&self, task: &TaskId) -> PathBuf {
        self.path.join("requests").join(stamps::digest(task.to_string()))
    }

    pub fn remove_requests(&self) -> Result<()> {
        files::remove(&self.path.join("requests"))
    }

    /// `lib/host/commands.mjs` puts this file before each of the agent's commands.
    pub fn prelude(&self) -> PathBuf {
        self.path.join("prelude")
    }

    /// `lib/host/git.mjs` makes this file when a turn ends in the copy, whoever began it.
    pub fn mark_of_a_turn(&self) -> PathBuf {
        self.path.join("unread")
    }

    /// Lets a snapshot of the copy skip the files that have not changed.
    pub fn index(&self) -> PathBuf {
        self.path.join("index")
    }

    pub fn history(&self) -> Result<Option<History>> {
        files::load(&self.path.join(HISTORY))
    }

    pub fn save_history(&self, history: &History) -> Result<()> {
        fs::create_dir_all(&self.path).cannot("make the directory", &self.path)?;
        files::save(&self.path.join(HISTORY), history)
    }

    pub fn remove_scratch(&self) -> Result<()> {
        files::remove(&self.path.join("scratch"))
    }

    pub fn remove_copy(&self) -> Result<()> {
        self.remove_records()?;
        files::remove(&self.copy())
    }

    /// For a copy that may be made again. DSH's sandbox on Windows grants access to a path once, and
    /// remembers that it has, so a new directory at the same path would not be writable.
    pub fn clear_copy(&self) -> Result<()> {
        if !(cfg!(windows) && files::is_directory(&self.copy())) {
            return self.remove_copy();
        }
        self.remove_records()?;
        files::empty(&self.copy())
    }

    fn remove_records(&self) -> Result<()> {
        ["index", "git", "earlier", "scratch", "prelude", "unread"]
            .iter()
            .try_for_each(|part| files::remove(&self.path.join(part)))
    }

    pub fn is_discarded(&self) -> bool {
        self.path.join("discarded").exists()
    }

    /// The mark is an empty file, so that a copy can be discarded to make room on a full disk.
    pub fn set_discarded(&self, is_discarded: bool) -> Result<()> {
        let mark = self.path.join("discarded");
        if is_discarded {
            faults::step().and_then(|()| fs::write(&mark, "")).cannot("write", &mark)
        } else {
            files::remove(&mark)
        }
    }

    pub fn lock(&self) -> Result<File> {
        locks::exclusive(&self.root, "checkout", &self.id)
    }
}
