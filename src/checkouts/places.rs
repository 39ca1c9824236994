//! The directories in which set-up commands and checks run: copies, and the user's own.

use std::path::Path;

use super::copying::{OpenCopy, Place, Source};
use super::error::{CheckoutError, Result};
use super::folder::{Folder, Record};
use super::history::{Files, History};
use super::lifecycle::{Checkouts, subdirectory};
use super::names;
use super::origin::Origin;

/// What has run in a copy.
pub enum Ran {
    /// This set-up command, which succeeded.
    SetUp(String),
    CheckOfTheResult,
    Other,
}

impl Checkouts {
    pub fn place_in_copy(&self, id: &str, callers_path: Option<&str>) -> Result<Place> {
        self.open_live(id)?.place(callers_path)
    }

    /// The repository that holds `directory`. `base` is an earlier snapshot of it.
    pub fn place_at(&self, directory: &Path, base: Option<String>) -> Result<Place> {
        let git = self.git()?;
        let origin = Origin::containing(&git, directory)?;
        let record = Record {
            origin: names::text(&origin.root)?.into(),
            subdirectory: subdirectory(&origin, directory)?,
        };
        // No copy is made. The folder only names the store, and takes a list of patterns.
        let folder = Folder { root: self.root.clone(), id: String::new(), path: self.root.join(".scratch") };
        let lock = folder.lock_origin(&record)?;
        let history = History { object_format: origin.object_format.clone(), ..History::default() };
        let reader = OpenCopy::new(git, folder, record, history, lock);
        let files = reader.record_users_files(&origin)?.snapshot;
        // A snapshot that no copy needs is kept for only a day.
        let base = base.filter(|base| reader.store.changes(base, &files).is_ok());
        Ok(Place {
            root: origin.root.clone(),
            origin: origin.root,
            subdirectory: reader.record.subdirectory,
            base: base.unwrap_or_else(|| files.clone()),
            files,
            set_up_with: None,
            prelude: String::new(),
            ignored: Vec::new(),
            git: reader.git,
            store: reader.store.path.clone(),
        })
    }

    /// Keeps what a command has written since `place` was taken out of the task's changes.
    /// Returns the snapshot that the task's changes now make.
    pub fn note_command(&self, id: &str, place: &Place, ran: Ran) -> Result<String> {
        let mut copy = self.open_live(id)?;
        if let Ran::SetUp(command) = &ran {
            copy.history.set_up_with = Some(command.clone());
        }
        let end = copy.note_residue(&place.files, &place.ignored, matches!(ran, Ran::CheckOfTheResult))?;
        copy.write_prelude().map(|()| end)
    }

    /// Makes the copy `id`, with what applying the task would make of the user's files. Returns their snapshot.
    pub fn make_scratch(&self, id: &str, copy_id: &str, task_id: &str) -> Result<String> {
        self.reserve(id, task_id, Source::Scratch { copy_id, task_id })?;
        let mut copy = self.open_live(id)?;
        let Files::Reserved { users, .. } = copy.history.files.clone() else {
            return Err(CheckoutError::Discarded);
        };
        copy.fill()?;
        // Filling leaves a copy on its old base if the two collide.
        if copy.history.steps[copy.history.last()].base != users {
            return Err(CheckoutError::Unsupported(
                "your changes and the task's collide; use `dsh.tasks.rebase` first".into(),
            ));
        }
        Ok(users)
    }
}
