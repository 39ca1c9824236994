//! One checkout on disk. The task can write only to `copy`; the rest is ours.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::contents::{Change, Contents, Version};
use super::error::{CheckoutError, Context, Result};
use super::types::State;
use super::{faults, files};

/// Where a copy comes from. It outlasts the copy.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub origin: String,
    /// Empty, or ending in `/`.
    pub subdirectory: String,
}

/// The files as they were when the copy was made or last applied. A copy without one is scrap.
#[derive(Default, Serialize, Deserialize)]
pub struct Base {
    pub files: BTreeMap<String, Version>,
    /// How much of the contents file is in use.
    pub end: u64,
    /// What an unfinished apply set out to do to the user's files.
    pub applying: Vec<Change>,
}

pub struct Folder {
    pub root: PathBuf,
    pub id: String,
    pub path: PathBuf,
}

impl Folder {
    pub fn new(root: &Path, id: &str) -> Result<Self> {
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        if id.is_empty() || id.starts_with('.') || !id.bytes().all(plain) {
            return Err(CheckoutError::Failed(format!("{id:?} cannot name a checkout")));
        }
        Ok(Self { root: root.to_owned(), id: id.to_owned(), path: root.join(id) })
    }

    pub fn copy(&self) -> PathBuf {
        self.path.join("copy")
    }

    pub fn git_dir(&self) -> PathBuf {
        self.path.join("git")
    }

    /// An empty directory, which lasts until the next call.
    pub fn scratch(&self) -> Result<PathBuf> {
        let scratch = self.path.join("scratch");
        files::remove(&scratch)?;
        fs::create_dir(&scratch).cannot("make the directory", &scratch)?;
        Ok(scratch)
    }

    pub fn contents(&self, base: &Base) -> Result<Contents> {
        Contents::open(&self.path.join("contents"), base.end)
    }

    pub fn record(&self) -> Result<Option<Record>> {
        self.load("record.json")
    }

    pub fn save_record(&self, record: &Record) -> Result<()> {
        fs::create_dir_all(&self.path).cannot("make the directory", &self.path)?;
        self.save("record.json", record)
    }

    /// `None` if there is no copy. One that was deleted by hand has not had every file deleted by its task.
    pub fn base(&self) -> Result<Option<Base>> {
        if files::inspect(&self.copy())?.is_some_and(|found| found.is_dir()) {
            self.load("base.json")
        } else {
            Ok(None)
        }
    }

    pub fn save_base(&self, base: &Base) -> Result<()> {
        // The marker is there whenever the plan is, so that a list can tell without reading the base.
        if !base.applying.is_empty() {
            self.set_state(State::Applying)?;
        }
        self.save("base.json", base)?;
        if base.applying.is_empty() {
            let _ = fs::remove_file(self.path.join("applying"));
        }
        Ok(())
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

    /// These go before the copy, so that half a copy is never read as deletions.
    fn remove_records(&self) -> Result<()> {
        let parts = ["base.json", "base.draft", "applying", "contents", "git", "scratch"];
        parts.iter().try_for_each(|part| files::remove(&self.path.join(part)))
    }

    pub fn state(&self) -> State {
        let has = |name| self.path.join(name).exists();
        if has("discarded") || !has("record.json") {
            State::Discarded
        } else if has("applying") {
            State::Applying
        } else if has("applied") {
            State::Applied
        } else {
            State::Open
        }
    }

    /// States are empty files, so that a copy can be discarded to make room on a full disk.
    pub fn set_state(&self, state: State) -> Result<()> {
        let marker = match state {
            State::Open => return files::remove(&self.path.join("applied")),
            State::Applying => self.path.join("applying"),
            State::Applied => self.path.join("applied"),
            State::Discarded => self.path.join("discarded"),
        };
        faults::step().and_then(|()| fs::write(&marker, "")).cannot("write", &marker)
    }

    pub fn lock(&self) -> Result<File> {
        self.take_lock("checkout", &self.id, File::lock)
    }

    /// For writing to the user's files. Take it after `lock`.
    pub fn lock_origin(&self, record: &Record) -> Result<File> {
        self.take_lock("origin", &record.origin, File::lock)
    }

    /// For reading the user's files, without seeing half of an apply.
    pub fn share_origin(&self, record: &Record) -> Result<File> {
        self.take_lock("origin", &record.origin, File::lock_shared)
    }

    /// A lock file cannot be removed safely, so keys share a fixed number of them.
    fn take_lock(&self, kind: &str, key: &str, take: fn(&File) -> io::Result<()>) -> Result<File> {
        let locks = self.root.join(".locks");
        let mut builder = fs::DirBuilder::new();
        // This also makes the root, where the user's private files will lie.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&locks).cannot("make the directory", &locks)?;
        let path = locks.join(format!("{kind}-{:02x}", Sha256::digest(key)[0]));
        let file = File::options().read(true).write(true).create(true).truncate(false).open(&path);
        file.and_then(|file| take(&file).map(|()| file)).cannot("lock", &path)
    }

    fn load<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let path = self.path.join(name);
        match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.and_then(|bytes| Ok(Some(serde_json::from_slice(&bytes)?))).cannot("read", &path),
        }
    }

    fn save(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let path = self.path.join(name);
        files::publish(&path, &serde_json::to_vec(value).map_err(io::Error::from).cannot("write", &path)?)
    }
}
