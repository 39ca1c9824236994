//! Keeps what a set-up command or a check wrote out of the task's changes, until the task edits it.

use std::collections::HashSet;

use super::open::OpenCopy;
use super::scan;
use crate::checkouts::error::Result;
use crate::checkouts::history::Residue;
use crate::checkouts::store::{Change, Snapshot};

impl OpenCopy {
    /// `before` is where the last step ended when the command began, and `ignored` what git then ignored.
    /// A check's edit to a file that the task changed, as by a formatter, is kept, since the check rests on it.
    /// Returns where the step now ends.
    pub fn note_residue(
        &mut self,
        before: &Snapshot,
        ignored: &[String],
        is_a_check: bool,
    ) -> Result<Snapshot> {
        let (earlier, last) = (self.history.clone(), self.history.last());
        let (on_disk, found) = self.take_snapshot()?;
        let with = self.with_dropped_work(&earlier.steps[last].base, &on_disk)?;
        let mut end = before.clone();
        if is_a_check && with != end {
            let own = self.store.changes(&earlier.steps[last].base, before)?;
            let own: HashSet<_> = own.into_iter().map(|change| change.path).collect();
            let mut kept = self.store.changes(before, &with)?;
            kept.retain(|change| own.contains(&change.path) && change.old.is_some() && change.new.is_some());
            end = self.store.edited(Some(before), &kept)?;
        }
        self.history.residue = (with != end).then(|| Residue { without: end.clone(), with });
        self.history
            .made_by_commands
            .extend(found.left_out.iter().filter(|path| !ignored.contains(path)).cloned());
        self.history.ignored = scan::results(self, &found.left_out);
        self.history.has_installs |= found.has_installs;
        // A diff that was read during the run has counted the command's files.
        self.history.steps[last].end.clone_from(&end);
        self.count_changes(&earlier)?;
        self.save().map(|()| end)
    }

    /// The changes that would take the residue out of `snapshot`.
    pub fn residue_in(&self, snapshot: &Snapshot) -> Result<Vec<Change>> {
        let Some(Residue { without, with }) = &self.history.residue else { return Ok(Vec::new()) };
        let edited: HashSet<_> = self.store.changes(with, snapshot)?.into_iter().map(|it| it.path).collect();
        let mut changes = self.store.changes(with, without)?;
        changes.retain(|change| !edited.contains(&change.path));
        Ok(changes)
    }

    pub fn without_residue(&self, snapshot: Snapshot) -> Result<Snapshot> {
        match &self.history.residue {
            None => Ok(snapshot),
            Some(residue) if residue.with == snapshot => Ok(residue.without.clone()),
            Some(_) => self.store.edited(Some(&snapshot), &self.residue_in(&snapshot)?),
        }
    }
}
