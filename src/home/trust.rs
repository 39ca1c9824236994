//! The repositories whose set-up and check may run outside DSH's sandbox.
//!
//! Each has a file in the state directory, where no confined command can write. Only the person's own
//! command and DSH's window may call [`Home::trust`]: it must never be reachable with a token.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::files::publish;
use super::layout::Home;

impl Home {
    /// `repository` is the real path of its root.
    pub fn trust(&self, repository: &Path) -> io::Result<()> {
        publish(&self.trust_file(repository), repository.to_string_lossy().as_bytes())
    }

    /// Returns false if it was not trusted.
    pub fn distrust(&self, repository: &Path) -> io::Result<bool> {
        match fs::remove_file(self.trust_file(repository)) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            Err(error) => Err(error),
        }
    }

    pub fn trusts(&self, repository: &Path) -> bool {
        fs::read_to_string(self.trust_file(repository)).is_ok_and(|named| Path::new(&named) == repository)
    }

    pub fn trusted_repositories(&self) -> Vec<PathBuf> {
        let files = fs::read_dir(self.trust_dir()).into_iter().flatten().flatten();
        let named = files.filter_map(|file| fs::read_to_string(file.path()).ok()).map(PathBuf::from);
        let mut repositories: Vec<_> = named.filter(|repository| self.trusts(repository)).collect();
        repositories.sort();
        repositories.dedup();
        repositories
    }

    fn trust_dir(&self) -> PathBuf {
        self.dir().join("trusted")
    }

    fn trust_file(&self, repository: &Path) -> PathBuf {
        let digest = Sha256::digest(repository.to_string_lossy().as_bytes());
        self.trust_dir().join(hex::encode(&digest[..16]))
    }
}
