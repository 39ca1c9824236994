//! Where each task's step begins and ends, and what lies between.

use sha2::{Digest, Sha256};

use super::open::OpenCopy;
use super::scan;
use crate::api::{DiffParams, TaskDiff};
use crate::checkouts::error::{CheckoutError, Result};
use crate::checkouts::history::{Files, Step};
use crate::checkouts::store::{Patch, Snapshot};

impl OpenCopy {
    /// Readies the copy for `task`. One that `joins` may find another task at work in it.
    pub fn begin(&mut self, task: &str, joins: bool) -> Result<()> {
        self.enter()?;
        self.record_end()?;
        self.history.begin(task, joins);
        self.save()?;
        self.fill()?;
        // Otherwise what has been applied would look uncommitted, and an agent that tidied up would revert it.
        let is_all_applied =
            self.history.is_behind && !self.history.steps.last().is_some_and(Step::is_pending);
        if is_all_applied && !joins && !scan::has_work_aside(&self.folder)? {
            match self.rebase() {
                Err(
                    CheckoutError::Unsupported(_)
                    | CheckoutError::NotARepository(_)
                    | CheckoutError::Conflict { .. },
                ) => {}
                rebased => drop(rebased?),
            }
        }
        self.write_prelude()
    }

    /// The step of `task`. If that is the last, it is first brought up to the copy as it stands.
    pub fn current_step(&mut self, task: &str) -> Result<usize> {
        let step = self.history.step_of(&self.folder.id, task);
        if step == self.history.last() {
            self.record_end()?;
        }
        Ok(step)
    }

    /// Lets the last step end with the copy as it stands. If it has files, this returns a snapshot of
    /// exactly those, and the paths that git ignores.
    pub fn record_end(&mut self) -> Result<Option<(Snapshot, Vec<String>)>> {
        if self.history.files != Files::Present {
            return Ok(None);
        }
        let (before, last) = (self.history.clone(), self.history.last());
        let (on_disk, found) = self.take_snapshot()?;
        let whole = self.with_dropped_work(&before.steps[last].base, &on_disk)?;
        let end = self.without_residue(whole)?;
        let (ignored, has_installs) =
            (scan::results(self, &found.left_out), found.has_installs || before.has_installs);
        if end != before.steps[last].end || ignored != before.ignored || has_installs != before.has_installs {
            let step = &mut self.history.steps[last];
            step.is_applied &= end == step.end;
            (step.end, self.history.ignored, self.history.has_installs) = (end, ignored, has_installs);
            self.count_changes(&before)?;
            self.save()?;
        }
        Ok(Some((on_disk, found.left_out)))
    }

    pub fn diff(&mut self, params: &DiffParams) -> Result<TaskDiff> {
        let step = self.current_step(&params.task_id)?;
        let step = &self.history.steps[step];
        let from = if params.only { &step.start } else { &step.base };
        let mut patch = String::new();
        if !params.stat {
            let origin = match self.origin() {
                Err(CheckoutError::NotARepository(_)) => None,
                found => Some(found?),
            };
            let (folder, changes) = (&self.folder, &self.store.changes(from, &step.end)?);
            patch = Patch { folder, store: &self.store, origin: origin.as_ref(), changes }.write()?;
        }
        Ok(TaskDiff { files: self.store.summary(from, &step.end)?, patch, snapshot: snapshot_id(step) })
    }
}

/// Names the changes that an apply would bring.
pub fn snapshot_id(step: &Step) -> String {
    hex::encode(&Sha256::digest(format!("{} {}", step.base, step.end))[..8])
}
