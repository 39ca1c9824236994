//! The plan's change, from its base to what it offers.

use std::path::Path;

use crate::api::ChangeSize;
use crate::checkouts::check_directories::Subject;
use crate::checkouts::copies::{Folder, History, OpenCopy, Step};
use crate::checkouts::error::Result;
use crate::checkouts::readiness::Siblings;
use crate::checkouts::repository::{Address, Identity, Origin};
use crate::checkouts::root::Checkouts;
use crate::core::review::Change;
use crate::core::{ChangeId, CopyId, Snapshot, StepRef};

impl Checkouts {
    /// Takes the user's files as they stand, and returns them.
    pub fn begin_gathering(&self, plan: &StepRef, directory: &Path) -> Result<Snapshot> {
        let (git, folder) = (self.git()?, Folder::new(&self.root, &plan.copy)?);
        let origin = Origin::containing(&git, directory)?;
        let history = History {
            repository: Address::of(&origin)?,
            identity: Some(Identity::of(&origin, origin.head(&git)?)?),
            subdirectory: origin.subdirectory(directory)?,
            branch: Some(origin.branch(&git)?),
            ..History::default()
        };
        Siblings::check(&git, &origin.root)?;
        let lock = folder.lock()?;
        let mut copy = OpenCopy::new(git, folder, history, lock)?;
        let _exclusive = copy.repository.lock_settled(&origin)?;
        origin.check_is_at_rest()?;
        let base = copy.repository.record_users_files(&origin)?.snapshot;
        let change = copy.history.add_change(&plan.copy, Change::empty(base.clone()));
        let tasks = vec![plan.task.clone()];
        copy.history.steps =
            vec![Step { tasks, start: base.clone(), change, is_open: true, ..Step::default() }];
        copy.history.gathered.snapshots.insert(base.clone());
        copy.save().map(|()| base)
    }

    /// `parents` are the changes of the ended tasks that `files` include.
    pub fn offer(&self, plan: &CopyId, files: Snapshot, parents: Vec<ChangeId>) -> Result<()> {
        let mut copy = self.open(plan)?;
        let base = copy.history.last_step().start.clone();
        let change = Change {
            size: ChangeSize::of(&copy.repository.store.summary(&base, &files)?),
            already_applied: copy.history.gathered.already_applied.clone(),
            base,
            end: files,
            parents,
            ..Change::default()
        };
        copy.history.last_step().change = copy.history.add_change(plan, change);
        copy.save()
    }

    /// Some files of the plan's, to be checked as a change to its base.
    pub fn subject_of_a_trial(&self, plan: &CopyId, files: Snapshot) -> Result<Subject> {
        let mut copy = self.open(plan)?;
        let base = copy.history.last_step().start.clone();
        Ok(copy.subject(base, files))
    }

    /// Lets go of all but its change, and returns what that changes.
    pub fn end_gathering(&self, plan: &StepRef) -> Result<Vec<crate::api::Change>> {
        let mut copy = self.open(&plan.copy)?;
        copy.history.gathered.snapshots.clear();
        copy.save()?;
        copy.seal(&plan.task)
    }
}
