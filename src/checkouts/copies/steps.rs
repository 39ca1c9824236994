//! Where each task's step begins and ends, and what lies between.

use std::collections::HashSet;

use super::history::{Files, Step};
use super::markers::still_marked;
use super::open::OpenCopy;
use super::work_aside::has_work_aside;
use crate::api::{self, ChangeSize};
use crate::checkouts::error::{CheckoutError, Result};
use crate::checkouts::snapshots::FileEdit;
use crate::core::globs;
use crate::core::review::{Change, Refusal};
use crate::core::{Snapshot, TaskId};

impl OpenCopy {
    /// Readies the copy for `task`. One that `joins` may find another task at work in it.
    pub fn begin(&mut self, task: &TaskId, joins: bool, protect: Vec<String>) -> Result<()> {
        self.enter()?;
        self.look()?;
        self.history.set_up.has_the_copy &= joins;
        let last = self.history.last_step().clone();
        if !last.tasks.contains(task) {
            if joins || std::mem::take(&mut self.history.awaits_resolution) {
                self.history.last_step().tasks.push(task.clone());
            } else {
                self.history.last_step().is_open = false;
                let step = self.step_after(&last, task)?;
                self.history.steps.push(step);
            }
        }
        if !joins {
            let step = self.history.last_step();
            step.protect = protect;
            step.is_open = true;
        }
        // Filling saves it.
        if self.history.files == Files::Present {
            self.save()?;
            if !joins {
                self.catch_up_if_all_is_applied()?;
            }
        }
        self.fill()?;
        self.write_prelude()
    }

    fn step_after(&mut self, last: &Step, task: &TaskId) -> Result<Step> {
        let start = self.history.change(&last.change).end;
        let reading = self.reading()?;
        let is_over = reading.applied_by(&last.change).is_some() || reading.is_discarded(last);
        drop(reading);
        let mut step = Step { tasks: vec![task.clone()], start: start.clone(), ..Step::default() };
        if is_over {
            step.change = self.history.add_change(&self.folder.id, Change::empty(start));
        } else {
            step.change = last.change.clone();
            step.breaches = self.protected_files_changed_by(last)?;
        }
        Ok(step)
    }

    /// Otherwise what has been applied would look uncommitted, and an agent that tidied up would revert it.
    fn catch_up_if_all_is_applied(&mut self) -> Result<()> {
        let is_behind =
            self.history.current().end != self.history.given.files || self.history.wants_the_users_files;
        if !is_behind || !self.outstanding()?.is_empty() || has_work_aside(&self.folder)? {
            return Ok(());
        }
        match self.rebase() {
            Err(
                CheckoutError::Unsupported(_)
                | CheckoutError::RepositoryGone(_)
                | CheckoutError::AnotherRepository(_),
            ) => Ok(()),
            rebased => rebased.map(drop),
        }
    }

    /// Ends the step of `task`, unless a later task has done so. Returns what that step changed.
    pub fn seal(&mut self, task: &TaskId) -> Result<Vec<api::Change>> {
        let at = self.history.step_of(&self.folder.id, task);
        let step = &mut self.history.steps[at];
        let was_open = step.is_open;
        step.is_open = false;
        let is_saved = at == self.history.last() && self.look()?;
        let had_a_set_up = at == self.history.last() && std::mem::take(&mut self.history.set_up.has_the_copy);
        if (was_open && !is_saved) || had_a_set_up {
            self.save()?;
        }
        let step = &self.history.steps[at];
        if !step.tasks.contains(task) {
            return Ok(Vec::new());
        }
        let changed = self.repository.store.summary(&step.start, &self.history.change(&step.change).end)?;
        let change =
            |file: api::FileChange| api::Change { path: file.path, added: file.added, deleted: file.deleted };
        Ok(changed.into_iter().map(change).collect())
    }

    /// The step of `task`. If that is the last, it is first brought up to the copy as it stands.
    pub fn current_step(&mut self, task: &TaskId) -> Result<usize> {
        let at = self.history.step_of(&self.folder.id, task);
        if self.reading()?.is_discarded(&self.history.steps[at]) {
            return Err(Refusal::Discarded.into());
        }
        if at == self.history.last() {
            self.look()?;
        }
        Ok(at)
    }

    /// Gives the last step a new change if the copy's files are no longer those of its present one.
    /// Returns whether the history was saved.
    pub fn look(&mut self) -> Result<bool> {
        if self.history.files != Files::Present || self.folder.is_discarded() {
            return Ok(false);
        }
        let _ = std::fs::remove_file(self.folder.mark_of_a_turn());
        let (on_disk, found) = self.take_snapshot()?;
        let whole = self.with_dropped_work(&on_disk)?;
        if self.history.set_up.has_the_copy {
            self.note_residue(whole.snapshot, &found)?;
            return Ok(true);
        }
        let end = self.without_residue(whole.snapshot)?;
        let leftovers = self.leftovers_among(&found)?;
        let is_new = end != self.history.current().end;
        if !is_new && leftovers == self.history.leftovers {
            return Ok(false);
        }
        if is_new {
            self.go_on_to(end, whole.marked, whole.overwritten)?;
        }
        self.history.leftovers = leftovers;
        self.save().map(|()| true)
    }

    fn go_on_to(&mut self, end: Snapshot, marked: Vec<String>, overwritten: Vec<String>) -> Result<()> {
        let parent = self.history.last_step().change.clone();
        let current = self.history.change(&parent);
        let change = Change {
            size: ChangeSize::of(&self.repository.store.summary(&current.base, &end)?),
            unresolved: still_marked(
                &self.repository.store,
                &current.base,
                &end,
                &[&current.unresolved[..], &marked].concat(),
            )?,
            parents: if current.is_blank() { Vec::new() } else { vec![parent] },
            base: current.base,
            end,
            overwritten,
            ..Change::default()
        };
        self.history.last_step().change = self.history.add_change(&self.folder.id, change);
        Ok(())
    }

    /// A step is judged by what it did itself. An earlier step's breach counts until it has been put back.
    pub fn protected_files_changed_by(&self, step: &Step) -> Result<Vec<String>> {
        let store = &self.repository.store;
        let Change { base, end, .. } = self.history.change(&step.change);
        let mut protected = Vec::new();
        if !step.protect.is_empty() {
            let own = store.edits(&step.start, &end)?;
            let paths = own.iter().map(|edit| edit.path.as_str());
            protected = globs::matching(&step.protect, &self.history.subdirectory, paths);
        }
        if !step.breaches.is_empty() {
            let breaches: HashSet<_> = step.breaches.iter().collect();
            protected.retain(|path| !breaches.contains(path));
            let changed = store.edits(&base, &end)?.into_iter().map(|edit| edit.path);
            protected.extend(changed.filter(|path| breaches.contains(path)));
        }
        Ok(protected)
    }

    /// Writes what a check made of some files into the copy, where they join the last step's change.
    /// A file that has been edited since the check began stays as it is.
    pub fn take_in(&mut self, rewritten: &[FileEdit]) -> Result<()> {
        if self.history.files == Files::Absent && !rewritten.is_empty() {
            return self.take_in_without_files(rewritten);
        }
        if self.history.files != Files::Present {
            return Ok(());
        }
        let tree = self.working_tree(rewritten);
        for edit in rewritten {
            if tree.holds(&edit.path, edit.old.as_ref())? {
                tree.perform(&[tree.as_on_disk(edit.clone())?])?;
            }
        }
        Ok(())
    }

    fn take_in_without_files(&mut self, rewritten: &[FileEdit]) -> Result<()> {
        let end = self.repository.store.edited(Some(&self.history.current().end), rewritten)?;
        self.go_on_to(end, Vec::new(), Vec::new())?;
        self.save()
    }
}
