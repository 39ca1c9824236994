//! A copy under its lock.

use std::fs::File;
use std::path::Path;

use super::folder::Folder;
use super::history::{Files, History};
use super::reading::{Outstanding, Reading};
use crate::checkouts::check_directories::Subject;
use crate::checkouts::disk::files;
use crate::checkouts::disk::working_tree::WorkingTree;
use crate::checkouts::error::Result;
use crate::checkouts::git::Git;
use crate::checkouts::readiness::{self, Relocation};
use crate::checkouts::repository::{Origin, Repository};
use crate::checkouts::snapshots::FileEdit;
use crate::core::Snapshot;
use crate::core::review::Refusal;

pub struct OpenCopy {
    pub folder: Folder,
    pub history: History,
    pub repository: Repository,
    _lock: File,
}

impl OpenCopy {
    pub fn new(git: Git, folder: Folder, history: History, _lock: File) -> Result<Self> {
        let repository = Repository::open(git, &folder.root, history.repository.clone())?;
        Ok(Self { folder, history, repository, _lock })
    }

    pub fn load(git: Git, folder: Folder) -> Result<Self> {
        let lock = folder.lock()?;
        let history = folder.history()?.ok_or(Refusal::Discarded)?;
        let mut copy = Self::new(git, folder, history, lock)?;
        // One that was deleted by hand has not had every file deleted by its task.
        if !files::is_directory(&copy.folder.copy()) {
            copy.history.files = Files::Absent;
            copy.history.unwritten.clear();
        }
        copy.catch_up_with_history()?;
        Ok(copy)
    }

    pub fn save(&self) -> Result<()> {
        self.folder.save_history(&self.history)
    }

    pub fn reading(&self) -> Result<Reading<'_>> {
        Reading::new(&self.folder, &self.history, || Ok(self.repository.git.clone()))
    }

    /// What applying its last step would bring.
    pub fn outstanding(&self) -> Result<Outstanding> {
        self.reading()?.outstanding(&self.history.steps[self.history.last()].change)
    }

    /// The user's repository, if it is still the one that this is a copy of.
    pub fn origin(&self) -> Result<Origin> {
        let origin = self.repository.origin()?;
        if let Some(identity) = &self.history.identity {
            identity.check(&self.repository.git, &origin)?;
        }
        Ok(origin)
    }

    pub fn working_tree(&self, edits: &[FileEdit]) -> WorkingTree<'_> {
        WorkingTree::new(self.folder.copy(), Vec::new(), &self.repository.store, edits)
    }

    /// Writes what the history has, and the files do not yet. It can be repeated after a kill.
    pub fn catch_up_with_history(&mut self) -> Result<()> {
        if self.history.unwritten.is_empty() {
            return Ok(());
        }
        self.working_tree(&self.history.unwritten).overwrite(&self.history.unwritten)?;
        self.history.unwritten.clear();
        self.save()
    }

    /// The files `end`, to be checked as a change to `base`.
    pub fn subject(&self, base: Snapshot, end: Snapshot) -> Subject {
        Subject {
            repository: self.history.repository.clone(),
            subdirectory: self.history.subdirectory.clone(),
            base,
            end,
            copy: self.folder.copy(),
            _hold: self.repository.hold(),
        }
    }

    pub fn relocation(&self) -> Relocation {
        Relocation::new(Path::new(&self.history.repository.origin), &self.folder.copy())
    }

    pub fn prelude(&self, callers_path: Option<&str>) -> String {
        let History { subdirectory, python_projects, .. } = &self.history;
        let users = &self.repository.git.environment;
        readiness::prelude(&self.relocation(), subdirectory, python_projects, users, callers_path)
    }

    /// For the agent's commands.
    pub fn write_prelude(&self) -> Result<()> {
        let callers_path = std::fs::read_to_string(self.folder.callers_path()).ok();
        let prelude = self.prelude(callers_path.as_deref());
        if std::fs::read_to_string(self.folder.prelude()).is_ok_and(|written| written == prelude) {
            return Ok(());
        }
        files::publish(&self.folder.prelude(), prelude.as_bytes())
    }
}
