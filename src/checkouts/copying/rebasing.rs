//! Brings the user's present files into a copy, and keeps the tasks' changes on top of them.

use std::collections::HashSet;

use super::git_dirs;
use super::open::OpenCopy;
use crate::checkouts::error::{CheckoutError, Result};
use crate::checkouts::history::{Journal, Residue, Step};
use crate::checkouts::merging::{Merge, OnConflict, Plan};
use crate::checkouts::origin::{Listing, Origin};
use crate::checkouts::readiness::{Installs, is_a_lockfile};
use crate::checkouts::store::Snapshot;

pub const LABELS: [&str; 2] = ["your change", "the user's change"];

/// What is left for the agent to resolve.
#[derive(Debug, Default, PartialEq)]
pub struct Conflicts {
    pub marked: Vec<String>,
    /// These now have the user's version, since markers cannot be written into them.
    pub yielded: Vec<String>,
}

impl OpenCopy {
    /// For the user's own request. A copy with nothing unapplied is left for its next task to bring up to date.
    pub fn rebase_if_pending(&mut self) -> Result<Conflicts> {
        self.record_end()?;
        if !self.history.steps.last().is_some_and(Step::is_pending) {
            self.history.is_behind = true;
            return self.save().map(|()| Conflicts::default());
        }
        self.enter()?;
        self.fill()?;
        let on_disk = self.take_snapshot()?.0;
        // Markers that were merged again would be nested, so the earlier ones come first.
        let Step { base, end, .. } = &self.history.steps[self.history.last()];
        let marked = self.unresolved_among(&self.store.changes(base, end)?)?;
        // Those around work that the agent's git has dropped reach the disk only with a rebase.
        let are_on_disk = self.store.changes(&on_disk, end)?.iter().all(|it| !marked.contains(&it.path));
        if !marked.is_empty() && are_on_disk {
            self.history.awaits_resolution = true;
            return self.save().map(|()| Conflicts { marked, yielded: Vec::new() });
        }
        self.rebase()
    }

    pub fn rebase(&mut self) -> Result<Conflicts> {
        let origin = self.origin()?;
        let _exclusive = self.folder.lock_origin(&self.record)?;
        self.take_back(Some(&origin))?;
        origin.check_is_at_rest()?;
        let users = self.record_users_files(&origin)?;
        let (plan, end) = self.plan_bringing_in(&users.snapshot, OnConflict::MarkOrYield)?;
        let mut marked = self.unresolved_among(&self.store.changes(&users.snapshot, &end)?)?;
        marked.retain(|path| !plan.marked.contains(path));
        let conflicts =
            Conflicts { marked: [plan.marked.clone(), marked].concat(), yielded: plan.yielded.clone() };
        let incoming = self.store.changes(&self.history.steps[self.history.last()].base, &users.snapshot)?;
        if incoming.iter().any(|change| is_a_lockfile(&change.path)) {
            let listed = Vec::from_iter(users.listing.files.iter().cloned());
            self.clone_installs(Installs::find(&self.git, &origin.root)?, &listed)?;
        }
        self.bring_in(&users.snapshot, plan, end, |copy| {
            // What the set-up made was made from the older files.
            copy.history.set_up_with.take_if(|_| !incoming.is_empty());
            copy.replace_their_git(&origin, &users.listing)?;
            copy.history.branch = Some(origin.branch(&copy.git)?);
            copy.history.unresolved.clone_from(&conflicts.marked);
            copy.history.awaits_resolution = conflicts != Conflicts::default();
            copy.history.is_behind = false;
            Ok(())
        })?;
        Ok(conflicts)
    }

    /// After a rebase that was cut short, the copy may have half a git, or none.
    pub fn mend_their_git(&mut self) -> Result<()> {
        let origin = self.origin()?;
        let _exclusive = self.folder.lock_origin(&self.record)?;
        self.carry_added_files_over()?;
        self.replace_their_git(&origin, &self.record_users_files(&origin)?.listing)?;
        self.save()
    }

    fn replace_their_git(&mut self, origin: &Origin, listing: &Listing) -> Result<()> {
        git_dirs::remove_theirs(&self.folder)?;
        self.history.given = git_dirs::make_theirs(&self.git, origin, &self.folder, listing)?;
        self.history.needs_a_new_git = false;
        Ok(())
    }

    /// For a copy that has just been filled from an older base. If that collides, it stays on that base.
    pub fn catch_up_if_clean(&mut self, users: &Snapshot) -> Result<()> {
        if self.history.steps[self.history.last()].base == *users {
            return Ok(());
        }
        match self.plan_bringing_in(users, OnConflict::Refuse) {
            Err(CheckoutError::Conflict { .. }) => Ok(()),
            planned => planned.and_then(|(plan, end)| self.bring_in(users, plan, end, |_| Ok(()))),
        }
    }

    /// With the snapshot that the copy will then have.
    fn plan_bringing_in(&mut self, users: &Snapshot, on_conflict: OnConflict) -> Result<(Plan, Snapshot)> {
        let on_disk = self.record_end()?.map(|(snapshot, _)| snapshot);
        let Step { base, end, .. } = &self.history.steps[self.history.last()];
        // They differ if the agent's git has dropped work of the user's, which must not pass for a change.
        let on_disk = on_disk.as_ref().unwrap_or(end);
        let (mut repairs, changes) = (self.store.changes(on_disk, end)?, self.store.changes(base, users)?);
        // What a set-up command wrote stays, except where the user's changes come in.
        let mut kept = self.residue_in(on_disk)?;
        kept.retain(|residue| changes.iter().all(|change| change.path != residue.path));
        repairs.retain(|repair| kept.iter().all(|residue| residue.path != repair.path));
        self.tree(None, &repairs)?.perform(&repairs)?;

        let merge =
            Merge { store: &self.store, tree: &self.tree(None, &changes)?, on_conflict, labels: LABELS };
        let plan =
            merge.plan(&changes, &self.store.renames(base, users)?, || self.store.renames(base, end))?;
        let end = self.store.edited(Some(end), &plan.steps)?;
        Ok((plan, end))
    }

    fn bring_in(
        &mut self,
        users: &Snapshot,
        plan: Plan,
        end: Snapshot,
        also: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let journal = Journal { is_in_the_copy: true, changes: plan.steps, applying: None };
        self.transact(None, journal, |copy| {
            let last = copy.history.last();
            let start = copy.moved_start(users, &end)?;
            let step = &mut copy.history.steps[last];
            (step.start, step.base, step.end) = (start, users.clone(), end.clone());
            copy.carry_added_files_over()?;
            if copy.history.residue.is_some() {
                copy.history.residue = Some(Residue { without: end, with: copy.take_snapshot()?.0 });
            }
            also(copy)
        })
    }

    /// Where the last step starts once it rests on `users`. Neither their edits nor an earlier step's are its own.
    fn moved_start(&self, users: &Snapshot, new_end: &Snapshot) -> Result<Snapshot> {
        let Step { base, start, end, .. } = &self.history.steps[self.history.last()];
        if start == end {
            return Ok(new_end.clone());
        }
        let paths = |from, to| {
            Ok(self.store.changes(from, to)?.into_iter().map(|it| it.path).collect::<HashSet<_>>())
        };
        let (own, of_the_user): (Result<_>, Result<_>) = (paths(start, end), paths(base, users));
        let (own, of_the_user) = (own?, of_the_user?);
        // A file that this step has left alone starts as it ends. One that both have changed starts as the user's.
        let untouched = self.store.changes(users, new_end)?.into_iter().filter(|it| !own.contains(&it.path));
        let earlier = self.store.changes(base, start)?.into_iter();
        let earlier = earlier.filter(|it| own.contains(&it.path) && !of_the_user.contains(&it.path));
        self.store.edited(Some(users), &untouched.chain(earlier).collect::<Vec<_>>())
    }
}
