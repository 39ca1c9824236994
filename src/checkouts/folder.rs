//! One checkout on disk. The task can write only to `copy`; the rest is ours.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::error::{CheckoutError, Context, Result};
use super::history::History;
use super::{faults, files};

/// Where a copy comes from. It outlasts the copy.
#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub origin: String,
    /// Empty, or ending in `/`.
    pub subdirectory: String,
}

/// What a copy leaves free, for the ledger and for the task's own files.
const SPARE_BYTES: u64 = 256 << 20;

pub struct Folder {
    pub root: PathBuf,
    pub id: String,
    pub path: PathBuf,
}

impl Folder {
    /// The directory, beside the folders, that holds each repository's snapshots.
    pub const STORES: &str = ".stores";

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

    /// Lets a snapshot of the copy skip the files that have not changed.
    pub fn index(&self) -> PathBuf {
        self.path.join("index")
    }

    pub fn store_path(&self, record: &Record, history: &History) -> PathBuf {
        let digest = Sha256::digest(format!("{} {}", history.object_format, record.origin));
        self.root.join(Self::STORES).join(hex::encode(&digest[..8]))
    }

    /// Refuses `bytes` more if they would nearly fill the disk.
    pub fn check_room(&self, bytes: u64) -> Result<()> {
        let needed = bytes + SPARE_BYTES;
        match fs4::available_space(&self.root) {
            Ok(free) if free < needed => Err(CheckoutError::NoRoom { needed, free }),
            _ => Ok(()),
        }
    }

    pub fn record(&self) -> Result<Option<Record>> {
        self.load("record.json")
    }

    pub fn save_record(&self, record: &Record) -> Result<()> {
        fs::create_dir_all(&self.path).cannot("make the directory", &self.path)?;
        self.save("record.json", record)
    }

    /// `None` for a copy that 0.6.0 left.
    pub fn history(&self) -> Result<Option<History>> {
        self.load("history.json")
    }

    pub fn save_history(&self, history: &History) -> Result<()> {
        self.save("history.json", history)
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
        ["index", "git", "earlier", "scratch", "prelude"]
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
        self.take_lock("checkout", &self.id)
    }

    /// For reading or writing the user's files. Take it after `lock`.
    pub fn lock_origin(&self, record: &Record) -> Result<File> {
        self.take_lock("origin", &record.origin)
    }

    /// A lock file cannot be removed safely, so keys share a fixed number of them.
    fn take_lock(&self, kind: &str, key: &str) -> Result<File> {
        let locks = self.root.join(".locks");
        let mut builder = fs::DirBuilder::new();
        // This also makes the root, where the user's private files will lie.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&locks).cannot("make the directory", &locks)?;
        let path = locks.join(format!("{kind}-{:02x}", Sha256::digest(key)[0]));
        let file = File::options().read(true).write(true).create(true).truncate(false).open(&path);
        file.and_then(|file| file.lock().map(|()| file)).cannot("lock", &path)
    }

    pub fn load<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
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
