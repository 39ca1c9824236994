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
        Ok(())
    }

    /// The step of `task`. If that is the last, it is first brought up to the copy as it stands.
    pub fn current_step(&mut self, task: &str) -> Result<usize> {
        let step = self.history.step_of(&self.folder.id, task);
        if step == self.history.last() {
            self.record_end()?;
        }
        Ok(step)
    }

    /// Lets the last step end with the copy as it stands. Returns a snapshot of exactly that, if it has files.
    pub fn record_end(&mut self) -> Result<Option<Snapshot>> {
        if self.history.files != Files::Present {
            return Ok(None);
        }
        let (before, last, mut ignored) = (self.history.clone(), self.history.last(), Vec::new());
        let list = || {
            let found = scan::walk(self, &before.steps[last].base)?;
            ignored = found.ignored;
            Ok(found.listed)
        };
        let on_disk = self.store.record(&self.folder.copy(), &self.folder.index(), list)?;
        let end = self.with_uncommitted_work(&before.steps[last].base, &on_disk)?;
        if end != before.steps[last].end || ignored != before.ignored {
            let step = &mut self.history.steps[last];
            step.is_applied &= end == step.end;
            (step.end, self.history.ignored) = (end, ignored);
            self.count_changes(&before)?;
            self.save()?;
        }
        Ok(Some(on_disk))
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
