//! The three ways in which a copy goes. Nothing else removes what an agent wrote.
//!
//! 1. _Tidying_ removes its files, if `core::review::copy_life` says that their time is over. Its changes stay.
//! 2. _Discarding_ is the user's word. It removes the files, and gives up every change that is not applied.
//! 3. _Forgetting_ is for a copy whose tasks have been pruned. It tidies, and only if that succeeds drops the rest.
//!
//! The snapshots that are then no longer needed are freed by `Checkouts::collect_garbage`.

use std::collections::BTreeSet;

use super::history::{Files, History, Leftovers, SetUp};
use super::open::OpenCopy;
use super::reading::Reading;
use super::work_aside::has_work_aside;
use crate::checkouts::disk::{files, names};
use crate::checkouts::error::Result;
use crate::core::review::copy_life::{self, Contents, Life, Occasion};

impl Reading<'_> {
    /// As of the last look at the copy.
    pub fn contents(&self) -> Result<Contents> {
        let History { steps, leftovers, set_up, changes, .. } = self.history;
        let is_unapplied = |step| !self.is_discarded(step) && self.awaits_a_decision(step);
        Ok(Contents {
            has_unapplied_work: steps.last().is_some_and(is_unapplied),
            has_ignored_results: !leftovers.results.is_empty(),
            has_work_aside: has_work_aside(self.folder)? || self.folder.aside().exists(),
            has_caches: leftovers.has_caches,
            has_installs: leftovers.has_installs || set_up.command.is_some(),
            was_ever_changed: changes.iter().any(|(_, change)| !change.is_blank()),
        })
    }

    /// Every id that the store must keep for this copy.
    pub fn needed_objects(&self) -> BTreeSet<String> {
        let History { steps, changes, files, .. } = self.history;
        let mut snapshots = Vec::from_iter(&self.history.gathered.snapshots);
        let has_files = *files != Files::Absent && !self.folder.is_discarded();
        let reserved = if let Files::Reserved { change, .. } = files { Some(change) } else { None };
        let kept = steps.iter().filter(|step| !self.is_discarded(step));
        // A step that changed nothing needs its files only while the copy has them.
        let kept: Vec<_> =
            kept.filter(|step| has_files || !self.history.change(&step.change).is_blank()).collect();
        snapshots.extend(kept.iter().map(|step| &step.start));
        for id in kept.iter().map(|step| &step.change).chain(reserved) {
            snapshots.extend(
                changes.with_ancestors(id).into_values().flat_map(|change| [&change.base, &change.end]),
            );
        }
        if has_files {
            snapshots.push(&self.history.given.files);
            snapshots.extend(&self.history.inherited);
            snapshots.extend(self.history.set_up.residue.iter().flat_map(|it| [&it.without, &it.with]));
        }
        let unwritten =
            self.history.unwritten.iter().flat_map(|edit| &edit.new).map(|version| version.id.clone());
        snapshots.into_iter().filter(|id| !id.is_empty()).map(ToString::to_string).chain(unwritten).collect()
    }
}

impl OpenCopy {
    /// Returns whether it now has no files.
    pub fn tidy(&mut self, occasion: Occasion, dry_run: bool) -> Result<bool> {
        if self.history.files == Files::Present && !self.folder.is_discarded() {
            self.look()?;
            if copy_life::decide(self.reading()?.contents()?, occasion) != Life::Over {
                return Ok(false);
            }
        } else if occasion.is_in_use {
            return Ok(false);
        }
        if !dry_run {
            self.note_has_no_files();
            self.save()?;
            self.folder.clear_copy()?;
        }
        Ok(true)
    }

    /// For a copy that has to stay for what else it holds, and in which no agent is expected again.
    pub fn remove_installs(&mut self) -> Result<()> {
        let copy = self.folder.copy();
        for root in std::mem::take(&mut self.history.installs) {
            // The agent may have put a link in the way, which leads out of the copy.
            if names::parents(&root).all(|parent| files::is_directory(&copy.join(parent))) {
                files::remove(&copy.join(root))?;
            }
        }
        self.history.set_up.command = None;
        self.save()
    }

    /// What has been applied can still be undone.
    pub fn discard(&mut self) -> Result<()> {
        self.folder.set_discarded(true)?;
        self.folder.remove_copy()?;
        self.folder.remove_requests()?;
        self.history.gathered.snapshots.clear();
        let log = self.repository.log()?;
        let History { steps, changes, .. } = &mut self.history;
        for step in steps {
            step.is_discarded |= changes.applied_by(&step.change, &log).is_none();
        }
        self.note_has_no_files();
        self.save()
    }

    fn note_has_no_files(&mut self) {
        self.history.files = Files::Absent;
        self.history.unwritten.clear();
        self.history.set_up = SetUp::default();
        self.history.leftovers = Leftovers::default();
        self.history.last_step().is_open = false;
    }
}
