//! Remembers the files, folders and sections that setup had to make, so that it can take them away again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::home::{self, Home};

pub struct Made {
    record: PathBuf,
    paths: BTreeSet<PathBuf>,
}

impl Made {
    /// Without its record, a removal leaves empty files and folders behind, and nothing worse.
    pub fn load() -> Self {
        let record = Home::from_env().dir().join("made-by-setup.json");
        let paths = std::fs::read(&record).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Self { record, paths: paths.unwrap_or_default() }
    }

    /// Call it before the file is written.
    pub fn note_missing(&mut self, file: &Path) {
        self.paths
            .extend(file.ancestors().take_while(|path| path.symlink_metadata().is_err()).map(Into::into));
    }

    pub fn note_section_in(&mut self, file: &Path) {
        self.paths.insert(section_in(file));
    }

    pub fn take_section_in(&mut self, file: &Path) -> bool {
        self.paths.remove(&section_in(file))
    }

    pub fn take(&mut self, file: &Path) -> bool {
        self.paths.remove(file)
    }

    pub fn remove_empty_folders_of(&mut self, file: &Path) {
        for folder in file.ancestors().skip(1) {
            if self.paths.contains(folder) && std::fs::remove_dir(folder).is_ok() {
                self.paths.remove(folder);
            }
        }
    }

    pub fn save(&self) {
        let _ = serde_json::to_vec(&self.paths).map(|bytes| home::publish(&self.record, &bytes));
    }
}

/// The section of a file that lists its servers is noted as if it lay below that file.
fn section_in(file: &Path) -> PathBuf {
    file.join("servers")
}
