//! Takes an apply back. That is one more merge, so it keeps the edits that were made since.

use super::writes::despite_saves;
use crate::api::{FileChange, UndoParams};
use crate::checkouts::copies::{OpenCopy, Reading};
use crate::checkouts::error::Result;
use crate::checkouts::merges::{Adjoining, Merge, OnConflict};
use crate::checkouts::repository::{Journal, Outcome};
use crate::checkouts::snapshots::FileEdit;
use crate::core::TaskId;
use crate::core::review::{Apply, Original, Refusal};

impl OpenCopy {
    /// Returns what that changed in the user's files.
    pub fn undo(&self, params: &UndoParams) -> Result<Vec<FileChange>> {
        let files = despite_saves(|| self.attempt_undo(params))?;
        // So that the task can be applied again.
        self.folder.set_discarded(false)?;
        Ok(files)
    }

    fn attempt_undo(&self, params: &UndoParams) -> Result<Vec<FileChange>> {
        let repository = &self.repository;
        let origin = self.origin()?;
        let _exclusive = repository.lock_settled(&origin)?;
        let apply = self.reading()?.apply_to_undo(&TaskId::new(&params.task_id))?;
        let branch = origin.branch(&repository.git)?;
        if branch != apply.branch && !params.force {
            return Err(Refusal::Moved { then: apply.branch, now: branch }.into());
        }
        let users = repository.record_users_files(&origin)?;
        let incoming = repository.store.edits(&apply.after, &apply.before)?;
        let present = repository.files_to_merge_into(&origin, &users, &incoming)?;
        // Another task's lines may have been joined to this one's.
        let paths: Vec<_> = incoming.into_iter().map(|edit| edit.path).collect();
        let merge = Merge::without_markers(&repository.store, OnConflict::Refuse)
            .allowing(Adjoining::Removal, &paths);
        let undone =
            merge.run(&apply.after, &present, &apply.before)?.map_err(Refusal::EditedSince)?.snapshot;
        let mut writes =
            repository.writes_between(&origin, &present, &undone)?.map_err(Refusal::EditedSince)?;
        for FileEdit { path, old, new } in &mut writes {
            match (apply.originals.get(path), new) {
                (Some(Original::Link(id)), Some(new)) if new.link => new.id.clone_from(id),
                (Some(Original::Permissions(mode)), Some(new)) if old.is_none() && !new.link => {
                    new.mode = *mode
                }
                _ => {}
            }
        }
        let files = repository.store.summary(&apply.after, &apply.before)?;
        repository.write(&origin, &Journal { writes, branch, outcome: Outcome::Undone(apply) })?;
        Ok(files)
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
