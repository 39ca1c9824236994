//! Brings a task's changes into the user's files, and takes them out again.

use super::open::OpenCopy;
use super::rebasing::LABELS as REBASE_LABELS;
use super::steps::snapshot_id;
use crate::api::{ApplyParams, FileChange, UndoParams};
use crate::checkouts::error::{CheckoutError, Result};
use crate::checkouts::history::{Apply, Files, History, Journal};
use crate::checkouts::merging::{Merge, OnConflict, has_markers};
use crate::checkouts::origin::Origin;
use crate::checkouts::store::{Change, Snapshot};
use crate::checkouts::{files, platform};

const LABELS: [&str; 2] = ["yours", "the task's"];

#[derive(Debug, Default, PartialEq)]
pub struct Applied {
    pub files: Vec<FileChange>,
    /// Those that got conflict markers.
    pub marked: Vec<String>,
}

impl OpenCopy {
    pub fn apply(&mut self, params: &ApplyParams) -> Result<Applied> {
        let at = self.current_step(&params.task_id)?;
        let step = self.history.steps[at].clone();
        if params.snapshot.as_ref().is_some_and(|reviewed| *reviewed != snapshot_id(&step)) {
            return Err(CheckoutError::Changed);
        }
        let mut apply = Apply { task: params.task_id.clone(), step: at, ..Apply::default() };
        if !step.is_pending() && self.history.journal.is_none() {
            if !params.dry_run {
                self.history.note_apply(apply);
                self.save()?;
            }
            return Ok(Applied::default());
        }
        let origin = self.origin()?;
        let _exclusive = self.folder.lock_origin(&self.record)?;
        self.take_back(Some(&origin))?;
        apply.branch = self.check_branch(&origin, self.history.branch.as_ref().filter(|_| !params.force))?;

        let mut changes = self.store.changes(&step.base, &step.end)?;
        let unresolved = self.unresolved_among(&changes)?;
        if !unresolved.is_empty() && !params.markers {
            return Err(CheckoutError::Unresolved { files: unresolved });
        }
        self.take_permissions_from_the_copy(&mut changes)?;
        let files = self.store.summary(&step.base, &step.end)?;
        apply.renames = files.iter().filter_map(|it| Some((it.from.clone()?, it.path.clone()))).collect();
        let on_conflict = if params.markers { OnConflict::Mark } else { OnConflict::Refuse };
        let merge = Merge {
            store: &self.store,
            tree: &self.tree(Some(&origin), &changes)?,
            on_conflict,
            labels: LABELS,
        };
        let users_renames = || self.store.renames(&step.base, &self.record_users_files(&origin)?.snapshot);
        let plan = merge.plan(&changes, &apply.renames, users_renames)?;

        if !params.dry_run {
            apply.changes.clone_from(&plan.steps);
            let journal =
                Journal { is_in_the_copy: false, changes: plan.steps, applying: Some(apply.task.clone()) };
            self.transact(Some(&origin), journal, |copy| {
                copy.history.note_apply(apply);
                Ok(())
            })?;
        }
        Ok(Applied { files, marked: [plan.marked, unresolved].concat() })
    }

    /// Takes back the latest apply of the task's step, and keeps the edits that were made since.
    /// Returns the files, and the task that the apply had named.
    pub fn undo(&mut self, params: &UndoParams) -> Result<(Vec<FileChange>, String)> {
        let origin = self.origin()?;
        let _exclusive = self.folder.lock_origin(&self.record)?;
        self.take_back(Some(&origin))?;
        let at = self.history.step_of(&self.folder.id, &params.task_id);
        let covers = |apply: &Apply| apply.step == at || apply.brought.iter().any(|(step, _)| *step == at);
        let index = self.history.applies.iter().rposition(covers).ok_or(CheckoutError::NotApplied)?;
        let apply = self.history.applies[index].clone();
        if apply.step != at || apply.is_by_another_copy {
            return Err(CheckoutError::AppliedWith(apply.task));
        }
        self.check_branch(&origin, Some(&apply.branch).filter(|_| !params.force))?;

        let changes: Vec<_> = apply.changes.iter().map(Change::reversed).collect();
        let renames: Vec<_> = apply.renames.iter().map(|(old, new)| (new.clone(), old.clone())).collect();
        let tree = &self.tree(Some(&origin), &changes)?;
        let merge = Merge { store: &self.store, tree, on_conflict: OnConflict::Refuse, labels: LABELS };
        let users_renames = || self.store.renames(&apply.to, &self.record_users_files(&origin)?.snapshot);
        let plan = merge.plan(&changes, &renames, users_renames).map_err(|error| match error {
            CheckoutError::Conflict { files } => CheckoutError::EditedSince { files },
            other => other,
        })?;
        let files = self.store.summary(&apply.to, &apply.from)?;
        let journal = Journal { is_in_the_copy: false, changes: plan.steps, applying: None };
        self.transact(Some(&origin), journal, |copy| {
            copy.history.note_undo(index);
            Ok(())
        })?;
        // So that the task can be applied again.
        self.folder.set_discarded(false)?;
        Ok((files, apply.task))
    }

    /// Notes that `by`, a task of a copy that started from `task`, has brought that task's changes, or no longer has.
    /// It has them only up to `end`.
    pub fn note_brought(&mut self, task: &str, end: &Snapshot, by: &str, is_brought: bool) -> Result<()> {
        let (step, before) = (self.current_step(task)?, self.history.clone());
        if is_brought && self.history.steps[step].end == *end {
            self.history.note_apply(Apply {
                task: by.into(),
                step,
                is_by_another_copy: true,
                ..Apply::default()
            });
        } else if let Some(index) =
            self.history.applies.iter().rposition(|apply| !is_brought && apply.task == by)
        {
            self.history.note_undo(index);
        }
        self.count_changes(&before)?;
        self.save()
    }

    /// Takes back the writes that a crash cut short. Returns the task that they were applying.
    pub fn take_back_from_the_users_files(&mut self) -> Result<Option<String>> {
        let Some(Journal { applying, .. }) = self.history.journal.clone() else { return Ok(None) };
        let origin = self.origin()?;
        let _exclusive = self.folder.lock_origin(&self.record)?;
        self.take_back(Some(&origin)).map(|()| applying)
    }

    /// Drops the files and all that is unapplied. What has been applied can still be undone.
    pub fn discard(&mut self) -> Result<()> {
        match self.take_back_from_the_users_files() {
            Err(CheckoutError::NotARepository(_)) | Ok(_) => {}
            Err(error) => return Err(error),
        }
        self.folder.set_discarded(true)?;
        self.folder.remove_copy()?;
        let before = self.history.clone();
        self.history.steps.iter_mut().for_each(|step| step.end = step.base.clone());
        self.history =
            History { files: Files::Absent, journal: None, ignored: Vec::new(), ..self.history.clone() };
        self.count_changes(&before)?;
        self.save()
    }

    /// The files in which a rebase's markers are still there.
    pub fn unresolved_among(&self, changes: &[Change]) -> Result<Vec<String>> {
        let mut unresolved = Vec::new();
        for change in changes.iter().filter(|change| self.history.unresolved.contains(&change.path)) {
            if let Some(version) = &change.new
                && has_markers(&self.store, version, REBASE_LABELS)?
            {
                unresolved.push(change.path.clone());
            }
        }
        Ok(unresolved)
    }

    /// A snapshot knows only whether a file is executable, and a new key must not become readable by all.
    fn take_permissions_from_the_copy(&self, changes: &mut [Change]) -> Result<()> {
        for Change { path, old, new } in changes {
            if let (None, Some(new)) = (old, new)
                && let Some(found) = files::inspect(&self.folder.copy().join(path))?.filter(|it| it.is_file())
                && (platform::mode(&found) & 0o100 != 0) == new.executable()
            {
                new.mode = platform::mode(&found);
            }
        }
        Ok(())
    }

    /// Returns the user's branch, provided that it is the `expected` one.
    fn check_branch(&self, origin: &Origin, expected: Option<&String>) -> Result<String> {
        let now = origin.branch(&self.git)?;
        let shown = |branch: &str| match branch.strip_prefix("refs/heads/") {
            Some(name) => format!("the branch {name}"),
            None => "a detached head".into(),
        };
        match expected {
            Some(then) if *then != now => Err(CheckoutError::Moved { then: shown(then), now: shown(&now) }),
            _ => Ok(now),
        }
    }
}
