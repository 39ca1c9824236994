//! A copy under its lock, and the one way in which it changes a directory: all or nothing.
//!
//! The steps, with the bytes that they replace, are saved before any file is touched. They are dropped
//! by the same write that records the result. Steps that are found later were cut short, and are undone.

use std::fs::File;

use crate::api::ChangeSize;
use crate::checkouts::error::{CheckoutError, Result};
use crate::checkouts::folder::{Folder, Record};
use crate::checkouts::git::Git;
use crate::checkouts::history::{Files, History, Journal};
use crate::checkouts::merging::WorkingTree;
use crate::checkouts::origin::Origin;
use crate::checkouts::store::{Change, Store};
use crate::checkouts::{files, format_1};

pub struct OpenCopy {
    pub git: Git,
    pub folder: Folder,
    pub record: Record,
    pub history: History,
    pub store: Store,
    _lock: File,
}

impl OpenCopy {
    pub fn new(git: Git, folder: Folder, record: Record, history: History, _lock: File) -> Self {
        let store = Store::at(git.clone(), folder.store_path(&record, &history));
        Self { git, folder, record, history, store, _lock }
    }

    pub fn load(git: Git, folder: Folder) -> Result<Self> {
        let lock = folder.lock()?;
        let record = folder.record()?.ok_or(CheckoutError::Discarded)?;
        let stored = folder.history()?;
        let (is_current, history) = (stored.is_some(), stored.unwrap_or_else(|| format_1::outline(&folder)));
        let mut copy = Self::new(git, folder, record, history, lock);
        if !is_current {
            let _exclusive = copy.folder.lock_origin(&copy.record)?;
            format_1::migrate(&copy.folder, &copy.store, &mut copy.history)?;
            copy.save()?;
            format_1::remove(&copy.folder)?;
        }
        // One that was deleted by hand has not had every file deleted by its task.
        if !files::is_directory(&copy.folder.copy()) {
            copy.history.files = Files::Absent;
            copy.history.journal.take_if(|journal| journal.is_in_the_copy);
        }
        if copy.history.journal.as_ref().is_some_and(|journal| journal.is_in_the_copy) {
            copy.take_back(None)?;
        }
        Ok(copy)
    }

    pub fn save(&self) -> Result<()> {
        self.folder.save_history(&self.history)
    }

    pub fn origin(&self) -> Result<Origin> {
        Origin::rooted_at(&self.git, &self.record.origin)
    }

    /// The user's directory if there is an `origin`, and otherwise the copy.
    pub fn tree<'a>(&'a self, origin: Option<&Origin>, changes: &[Change]) -> Result<WorkingTree<'a>> {
        let (root, off_limits) = match origin {
            Some(origin) => (origin.root.clone(), origin.off_limits(&self.folder.root)?),
            None => (self.folder.copy(), Vec::new()),
        };
        Ok(WorkingTree::new(root, off_limits, &self.folder.id, &self.store, changes))
    }

    /// Carries out the journal's steps and then `finish`, which gives the history its new state.
    pub fn transact(
        &mut self,
        origin: Option<&Origin>,
        journal: Journal,
        finish: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let steps = journal.changes.clone();
        self.history.journal = Some(journal);
        self.save()?;
        let before = self.history.clone();
        let attempt = || {
            self.tree(origin, &steps)?.perform(&steps)?;
            self.history.journal = None;
            finish(self)?;
            self.count_changes(&before)?;
            self.save()
        };
        attempt().inspect_err(|_| {
            self.history = before;
            // If this fails too, the journal stays, and the next call tries again.
            let _ = self.take_back(origin);
        })
    }

    /// Puts back each file that is as the journal left it. One that has been edited since stays.
    pub fn take_back(&mut self, origin: Option<&Origin>) -> Result<()> {
        let Some(Journal { changes, .. }) = &self.history.journal else { return Ok(()) };
        let tree = self.tree(origin, changes)?;
        let mut steps = Vec::new();
        for change in changes {
            steps.extend(tree.holds(&change.path, change.new.as_ref())?.then(|| change.reversed()));
        }
        let obstructed = tree.obstructed(&steps)?;
        steps.retain(|step| !obstructed.contains(&step.path));
        tree.perform(&steps)?;
        self.history.needs_a_new_git |= self.history.journal.take().is_some_and(|it| it.is_in_the_copy);
        self.save()
    }

    /// For a copy whose git has just lost the index that knew of `git add --force`.
    pub fn carry_added_files_over(&mut self) -> Result<()> {
        let step = &self.history.steps[self.history.last()];
        let changes = self.store.changes(&step.base, &step.end)?.into_iter();
        self.history.carried_over =
            changes.filter(|change| change.old.is_none()).map(|change| change.path).collect();
        Ok(())
    }

    /// Brings up to date the size of each step that has moved since `before`.
    pub fn count_changes(&mut self, before: &History) -> Result<()> {
        for (index, step) in self.history.steps.iter_mut().enumerate() {
            if before.steps.get(index).is_none_or(|old| (&old.base, &old.end) != (&step.base, &step.end)) {
                step.size = ChangeSize::of(&self.store.summary(&step.base, &step.end)?);
            }
        }
        Ok(())
    }
}
