//! Takes an apply back. That is one more merge, so it keeps the edits that were made since.

use super::writes::despite_saves;
use crate::api::{FileChange, UndoParams};
use crate::checkouts::copies::{OpenCopy, Reading};
use crate::checkouts::error::Result;
use crate::checkouts::merges::{Adjoining, Merge, OnConflict};
use crate::checkouts::repository::{Journal, Origin, Outcome};
use crate::checkouts::snapshots::FileEdit;
use crate::core::TaskId;
use crate::core::review::{Apply, Original, Refusal};

/// An undo that is ready to be written.
struct Undoing {
    apply: Apply,
    writes: Vec<FileEdit>,
    branch: String,
}

impl OpenCopy {
    /// Returns what that changed in the user's files.
    pub fn undo(&self, params: &UndoParams) -> Result<Vec<FileChange>> {
        let files = despite_saves(|| self.attempt_undo(params))?;
        // So that the task can be applied again.
        self.folder.set_discarded(false)?;
        Ok(files)
    }

    /// Gives the refusal that an undo would meet.
    pub fn try_undo(&self, task: &TaskId) -> Result<()> {
        let origin = self.origin()?;
        let _exclusive = self.repository.lock_settled(&origin)?;
        self.plan_undo(&origin, task, false).map(drop)
    }

    fn attempt_undo(&self, params: &UndoParams) -> Result<Vec<FileChange>> {
        let origin = self.origin()?;
        let _exclusive = self.repository.lock_settled(&origin)?;
        let Undoing { apply, writes, branch } =
            self.plan_undo(&origin, &TaskId::new(&params.task_id), params.force)?;
        let files = self.repository.store.summary(&apply.after, &apply.before)?;
        self.repository.write(&origin, &Journal { writes, branch, outcome: Outcome::Undone(apply) })?;
        Ok(files)
    }

    /// The caller must hold the repository's lock.
    fn plan_undo(&self, origin: &Origin, task: &TaskId, on_any_branch: bool) -> Result<Undoing> {
        let repository = &self.repository;
        let apply = self.reading()?.apply_to_undo(task)?;
        let branch = origin.branch(&repository.git)?;
        if branch != apply.branch && !on_any_branch {
            return Err(Refusal::AppliedElsewhere { then: apply.branch, now: branch }.into());
        }
        let users = repository.record_users_files(origin)?;
        let incoming = repository.store.edits(&apply.after, &apply.before)?;
        let present = repository.files_to_merge_into(origin, &users, &incoming)?;
        // Another task's lines may have been joined to this one's.
        let paths: Vec<_> = incoming.into_iter().map(|edit| edit.path).collect();
        let merge = Merge::without_markers(&repository.store, OnConflict::Refuse)
            .allowing(Adjoining::Removal, &paths);
        let undone =
            merge.run(&apply.after, &present, &apply.before)?.map_err(Refusal::EditedSince)?.snapshot;
        let mut writes =
            repository.writes_between(origin, &present, &undone)?.map_err(Refusal::EditedSince)?;
        for FileEdit { path, old, new } in &mut writes {
            match (apply.originals.get(path), new) {
                (Some(Original::Link(id)), Some(new)) if new.link => new.id.clone_from(id),
                (Some(Original::Permissions(mode)), Some(new)) if old.is_none() && !new.link => {
                    new.mode = *mode
                }
                _ => {}
            }
        }
        Ok(Undoing { apply, writes, branch })
    }
}

impl Reading<'_> {
    /// The latest apply that named a task of this one's step, and that wrote anything.
    fn apply_to_undo(&self, task: &TaskId) -> Result<Apply> {
        let step = self.step(task);
        let names_it = |apply: &&Apply| {
            let is_of_this_copy = self.history.steps.iter().any(|step| step.tasks.contains(&apply.task));
            step.tasks.contains(&apply.task)
                || apply.task == *task
                || (is_of_this_copy && apply.changes.first() == Some(&step.change))
        };
        if let Some(apply) = self.log.in_force().filter(names_it).find(|apply| !apply.after.is_empty()) {
            return Ok(apply.clone());
        }
        match self.applied_by(&step.change).filter(|apply| !apply.after.is_empty()) {
            Some(other) => Err(Refusal::AppliedWith(other.task.clone()).into()),
            None => Err(Refusal::NotApplied.into()),
        }
    }
}
