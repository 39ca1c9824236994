//! Remembers what connecting a client had to make or to reformat, so that disconnecting can put it back.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::home::{self, Home};

pub struct Made {
    state_dir: PathBuf,
    /// Files and folders. A part of a file is listed as if it lay below that file.
    paths: BTreeSet<PathBuf>,
}

impl Made {
    const RECORD: &str = "made-by-setup.json";

    /// Without its record, a removal leaves empty files and folders behind, and nothing worse.
    pub fn load(home: &Home) -> Self {
        let record = std::fs::read(home.dir().join(Self::RECORD)).ok();
        let paths = record.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Self { state_dir: home.dir().into(), paths: paths.unwrap_or_default() }
    }

    /// Call it before the file is written.
    pub fn note_missing(&mut self, file: &Path) {
        self.paths
            .extend(file.ancestors().take_while(|path| path.symlink_metadata().is_err()).map(Into::into));
    }

    pub fn note_part(&mut self, file: &Path, part: &str) {
        self.paths.insert(file.join(part));
    }

    pub fn has_part(&self, file: &Path, part: &str) -> bool {
        self.paths.contains(&file.join(part))
    }

    pub fn has_file(&self, file: &Path) -> bool {
        self.paths.contains(file)
    }

    /// Forgets the file with its parts, and removes the folders that were made for it and are now empty.
    pub fn forget(&mut self, file: &Path) {
        self.paths.retain(|path| !path.starts_with(file));
        let _ = std::fs::remove_file(self.original_path(file));
        let _ = std::fs::remove_dir(self.originals_dir());
        for folder in file.ancestors().skip(1) {
            if self.paths.contains(folder) && std::fs::remove_dir(folder).is_ok() {
                self.paths.remove(folder);
            }
        }
    }

    /// Keeps a file's bytes when taking our addition out again would give only `tidied`, such as the
    /// same text without its byte-order mark.
    pub fn keep_original(&self, file: &Path, original: &[u8], tidied: &str) -> io::Result<()> {
        home::publish(&self.original_path(file), &[Sha256::digest(tidied).as_slice(), original].concat())
    }

    /// Those bytes, unless someone has changed the file since, so that it no longer comes to `tidied`.
    pub fn original(&self, file: &Path, tidied: &str) -> Option<Vec<u8>> {
        let kept = std::fs::read(self.original_path(file)).ok()?;
        kept.strip_prefix(Sha256::digest(tidied).as_slice()).map(Into::into)
    }

    pub fn save(&self) {
        if let Ok(bytes) = serde_json::to_vec(&self.paths) {
            let _ = home::publish(&self.state_dir.join(Self::RECORD), &bytes);
        }
    }

    fn originals_dir(&self) -> PathBuf {
        self.state_dir.join("before-setup")
    }

    fn original_path(&self, file: &Path) -> PathBuf {
        let digest = Sha256::digest(file.as_os_str().as_encoded_bytes());
        self.originals_dir().join(hex::encode(&digest[..8]))
    }
}
