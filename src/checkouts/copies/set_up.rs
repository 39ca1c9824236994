//! Keeps what a set-up command wrote in a copy out of the task's changes, until the task edits it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::history::{History, Residue};
use super::open::OpenCopy;
use super::scan::{Found, is_a_tools};
use crate::checkouts::disk::{files, names, platform};
use crate::checkouts::error::Result;
use crate::checkouts::readiness::Relocation;
use crate::checkouts::snapshots::FileEdit;
use crate::core::Snapshot;

/// Of a larger build, the rest is taken for results, which only keeps the copy longer.
const MOST_NOTED: usize = 20_000;

/// What a command needs of the directory that it runs in, which is a copy or a check directory.
pub struct SetUpPlace {
    pub relocation: Relocation,
    /// The task's directory in it.
    pub directory: PathBuf,
    /// Sets the command's variables.
    pub prelude: String,
}

impl History {
    /// Whether `path` in `copy` is an ignored file that a set-up wrote, and that no agent has written since.
    pub(super) fn is_as_the_set_up_made(&self, copy: &Path, path: &str) -> bool {
        if !names::parents(path).chain([path]).any(|place| self.set_up.ignored.contains(place)) {
            return false;
        }
        let found = files::inspect(&copy.join(path)).ok().flatten();
        found.is_some_and(|found| !found.is_dir() && platform::changed_at(&found) <= self.ready_at)
    }
}

impl OpenCopy {
    /// `None` if `command` has already succeeded in these files. With `is_alone`, nothing else is writing to them.
    pub fn begin_set_up(
        &mut self,
        command: &str,
        callers_path: Option<&str>,
        is_alone: bool,
    ) -> Result<Option<SetUpPlace>> {
        if self.history.set_up.command.as_deref() == Some(command) {
            return Ok(None);
        }
        self.history.set_up.has_the_copy = is_alone;
        self.save()?;
        let directory = files::within(&self.folder.copy(), &self.history.subdirectory);
        Ok(Some(SetUpPlace { relocation: self.relocation(), directory, prelude: self.prelude(callers_path) }))
    }

    /// `passed` is the command, if it succeeded. Unless it `was_alone`, what is new may be an agent's.
    pub fn end_set_up(&mut self, passed: Option<String>, was_alone: bool) -> Result<()> {
        if was_alone {
            self.look()?;
        }
        self.history.set_up.has_the_copy = false;
        self.history.set_up.command = passed;
        self.note_is_ready();
        self.save()?;
        self.write_prelude()
    }

    /// Takes all by which `with` differs from the last step's change for a set-up's doing.
    pub(super) fn note_residue(&mut self, with: Snapshot, found: &Found) -> Result<()> {
        let without = self.history.current().end;
        self.history.set_up.residue = (with != without).then_some(Residue { without, with });
        let made =
            self.ignored_results_among(found).filter(|path| !self.history.leftovers.results.contains(path));
        let made: Vec<_> = made.take(MOST_NOTED).collect();
        self.history.set_up.ignored.extend(made);
        let copy = self.folder.copy();
        let of_tools = found.left_out.iter().filter(|path| is_a_tools(&copy, path));
        self.history.set_up.ignored.extend(of_tools.take(MOST_NOTED).cloned());
        self.history.leftovers.has_installs |= found.has_installs;
        self.save()
    }

    /// The edits that would take the residue out of `snapshot`.
    pub(super) fn residue_in(&self, snapshot: &Snapshot) -> Result<Vec<FileEdit>> {
        let Some(Residue { without, with }) = &self.history.set_up.residue else { return Ok(Vec::new()) };
        let store = &self.repository.store;
        let edited: HashSet<_> = store.edits(with, snapshot)?.into_iter().map(|edit| edit.path).collect();
        let mut edits = store.edits(with, without)?;
        edits.retain(|edit| !edited.contains(&edit.path));
        Ok(edits)
    }

    pub(super) fn without_residue(&self, snapshot: Snapshot) -> Result<Snapshot> {
        match &self.history.set_up.residue {
            None => Ok(snapshot),
            Some(residue) if residue.with == snapshot => Ok(residue.without.clone()),
            Some(_) => self.repository.store.edited(Some(&snapshot), &self.residue_in(&snapshot)?),
        }
    }
}
