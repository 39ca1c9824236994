//! Brings the user's present files into a copy, and keeps the tasks' changes on top of them.

use std::collections::HashSet;

use super::git_dirs::{self, Survey};
use super::history::Residue;
use super::markers::{LABELS, still_marked};
use super::open::OpenCopy;
use crate::api::ChangeSize;
use crate::checkouts::error::{CheckoutError, Result};
use crate::checkouts::merges::{Merge, Merged, OnConflict};
use crate::checkouts::readiness::{Installs, is_a_lockfile};
use crate::checkouts::repository::{Origin, UsersFiles};
use crate::core::review::{Change, Refusal};
use crate::core::{ChangeId, Snapshot};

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
        self.look()?;
        if self.outstanding()?.is_empty() {
            self.history.wants_the_users_files = true;
            return self.save().map(|()| Conflicts::default());
        }
        self.enter()?;
        self.fill()?;
        // Markers that were merged again would be nested, so the earlier ones come first.
        // Those around work that the agent's git has dropped reach the disk only with a rebase.
        let Change { end, unresolved: marked, .. } = self.history.current();
        if !marked.is_empty() {
            let not_on_disk = self.repository.store.edits(&self.take_snapshot()?.0, &end)?;
            if not_on_disk.iter().all(|edit| !marked.contains(&edit.path)) {
                self.history.awaits_resolution = true;
                return self.save().map(|()| Conflicts { marked, yielded: Vec::new() });
            }
        }
        self.rebase()
    }

    /// The copy's files must be present, and have just been looked at.
    pub fn rebase(&mut self) -> Result<Conflicts> {
        let origin = self.origin()?;
        let _exclusive = self.repository.lock_settled(&origin)?;
        origin.check_is_at_rest()?;
        let users = self.repository.record_users_files(&origin)?;
        let from = self.outstanding()?.from;
        let (change, conflicts) = self.rebased(&users.snapshot, OnConflict::MarkOrYield)?;
        let end = self.history.change(&change).end;
        let store = &self.repository.store;

        // What a set-up wrote stays, except where the user's changes come in.
        let incoming: HashSet<_> =
            store.edits(&from, &users.snapshot)?.into_iter().map(|it| it.path).collect();
        let on_disk = self.take_snapshot()?.0;
        let mut residue = self.residue_in(&on_disk)?;
        residue.retain(|edit| !incoming.contains(&edit.path));
        let with =
            store.edited(Some(&end), &residue.iter().map(|edit| edit.reversed()).collect::<Vec<_>>())?;
        let unwritten = store.edits(&on_disk, &with)?;
        let step = &self.history.steps[self.history.last()];
        let start = match step.start == self.history.current().end {
            true => end.clone(),
            false => self.moved(&step.start, &from, &users.snapshot)?,
        };
        let inherited =
            self.history.inherited.as_ref().map(|it| self.moved(it, &from, &users.snapshot)).transpose()?;

        self.history.unwritten = unwritten;
        self.history.inherited =
            inherited.filter(|inherited| *inherited != users.snapshot && end != users.snapshot);
        self.history.set_up.residue = (with != end).then_some(Residue { without: end, with });
        if !incoming.is_empty() {
            // What it made was made from the older files.
            self.history.set_up.command = None;
        }
        let step = self.history.last_step();
        step.start = start;
        step.change = change;
        self.carry_added_files_over()?;
        self.history.awaits_resolution = conflicts != Conflicts::default();
        self.history.wants_the_users_files = false;
        self.history.branch = Some(origin.branch(&self.repository.git)?);
        // Until it has a new one, its git says nothing of what the agent has dropped.
        self.history.given = Default::default();
        self.history.needs_a_new_git = true;
        self.save()?;

        self.catch_up_with_history()?;
        if incoming.iter().any(|path| is_a_lockfile(path)) {
            let listed = Vec::from_iter(users.listing.files.iter().cloned());
            self.clone_installs(Installs::find(&self.repository.git, &origin.root)?, &listed)?;
            self.note_is_ready();
        }
        self.replace_their_git(&origin, &users).map(|()| conflicts)
    }

    /// The last step's change on top of `users`, or else as it is, if the two collide.
    pub(super) fn moved_onto(&mut self, users: &Snapshot) -> Result<ChangeId> {
        match self.rebased(users, OnConflict::Refuse) {
            Err(CheckoutError::Refused(Refusal::Conflict(_))) => Ok(self.history.last_step().change.clone()),
            rebased => Ok(rebased?.0),
        }
    }

    /// A change that has the last step's unapplied work on top of `users`. No step has it yet.
    fn rebased(&mut self, users: &Snapshot, on_conflict: OnConflict) -> Result<(ChangeId, Conflicts)> {
        let step = self.history.last_step().clone();
        let current = self.history.change(&step.change);
        let reading = self.reading()?;
        let outstanding = reading.outstanding(&step.change)?;
        let lineage = self.history.changes.lineage(&step.change, &reading.log);
        let is_over = outstanding.is_empty() || reading.is_discarded(&step);
        drop(reading);
        if is_over {
            return Ok((
                self.history.add_change(&self.folder.id, Change::empty(users.clone())),
                Conflicts::default(),
            ));
        }
        if current.base == *users && outstanding.from == *users && current.overwritten.is_empty() {
            return Ok((step.change, Conflicts { marked: current.unresolved, yielded: Vec::new() }));
        }
        if on_conflict == OnConflict::Refuse && !current.overwritten.is_empty() {
            return Err(Refusal::Conflict(current.overwritten).into());
        }
        let store = &self.repository.store;
        let mut given_back = store.edits(&outstanding.to, &outstanding.from)?;
        given_back.retain(|edit| current.overwritten.contains(&edit.path));
        let ours = store.edited(Some(&outstanding.to), &given_back)?;
        let merged = Merge::new(store, on_conflict, LABELS).run(&outstanding.from, &ours, users)?;
        let Merged { snapshot: end, marked, mut yielded } = merged.map_err(Refusal::Conflict)?;
        yielded.extend(current.overwritten);
        let change = Change {
            base: users.clone(),
            parents: vec![step.change],
            already_applied: lineage.applied,
            adds_nothing: marked.is_empty() && yielded.is_empty(),
            size: ChangeSize::of(&store.summary(users, &end)?),
            unresolved: still_marked(store, users, &end, &[marked, current.unresolved].concat())?,
            overwritten: Vec::new(),
            end,
        };
        let conflicts = Conflicts { marked: change.unresolved.clone(), yielded };
        Ok((self.history.add_change(&self.folder.id, change), conflicts))
    }

    /// `snapshot`, which rests on `base`, on top of `users`. A file in which the two collide is the user's.
    fn moved(&self, snapshot: &Snapshot, base: &Snapshot, users: &Snapshot) -> Result<Snapshot> {
        let merged =
            Merge::without_markers(&self.repository.store, OnConflict::Yield).run(base, snapshot, users)?;
        Ok(merged.map_err(Refusal::Conflict)?.snapshot)
    }

    /// After a rebase that was cut short, the copy may have half a git, or none.
    pub fn mend_their_git(&mut self) -> Result<()> {
        let origin = self.origin()?;
        let _exclusive = self.repository.lock_settled(&origin)?;
        let users = self.repository.record_users_files(&origin)?;
        // The new git must stand for the copy's own base, or tidying up would bring in the user's later edits.
        let base = self.history.current().base;
        if self.history.inherited.is_none() && base != users.snapshot {
            self.history.inherited = Some(base);
        }
        self.replace_their_git(&origin, &users)
    }

    fn replace_their_git(&mut self, origin: &Origin, users: &UsersFiles) -> Result<()> {
        git_dirs::remove_theirs(&self.folder)?;
        self.history.given =
            self.make_their_git(origin, &Survey::of(&self.repository.git, origin)?, users)?;
        self.history.needs_a_new_git = false;
        self.save()
    }
}
