//! The one way in which the user's files are changed: all or nothing.
//!
//! 1. The writes, with the bytes that they replace, are saved in a journal.
//! 2. The new files are written beside the user's and synced, and then renamed into place.
//! 3. The log gets its entries. From here on, the change has happened.
//! 4. The journal is dropped.
//!
//! A journal that is found later was cut short. Exactly its writes are finished, or else taken back.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::open::{Address, Repository};
use super::origin::Origin;
use crate::checkouts::disk::files;
use crate::checkouts::disk::working_tree::WorkingTree;
use crate::checkouts::error::{CheckoutError, Result};
use crate::checkouts::snapshots::FileEdit;
use crate::core::ChangeId;
use crate::core::review::{Apply, Log};

const BEGUN: &str = "journal.json";
/// A journal gets this name once its caller is to be told of a failure. Renaming needs no room on the disk.
const GIVEN_UP: &str = "given-up.json";

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Journal {
    pub writes: Vec<FileEdit>,
    pub branch: String,
    pub outcome: Outcome,
}

/// What the log is to say once the writes are done.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    Applied(Vec<Apply>),
    Undone(Apply),
}

impl Journal {
    /// The one that is under way or was cut short, if any.
    pub fn of(address: &Address, root: &Path) -> Result<Option<Self>> {
        let store = address.store_path(root);
        match files::load(&store.join(BEGUN))? {
            None => files::load(&store.join(GIVEN_UP)),
            begun => Ok(begun),
        }
    }

    pub fn applies(&self) -> &[Apply] {
        match &self.outcome {
            Outcome::Applied(applies) => applies,
            Outcome::Undone(apply) => std::slice::from_ref(apply),
        }
    }

    pub fn concerns(&self, change: &ChangeId) -> bool {
        self.applies().iter().any(|apply| apply.changes.contains(change))
    }

    fn is_in(&self, log: &Log) -> bool {
        match &self.outcome {
            Outcome::Applied(applies) => applies.iter().all(|apply| apply.number < log.next_number()),
            Outcome::Undone(apply) => log.is_undone(apply.number),
        }
    }
}

/// Each of these needs the repository's lock.
impl Repository {
    pub fn write(&self, origin: &Origin, journal: &Journal) -> Result<()> {
        self.save_journal(journal)?;
        let tree = self.working_tree(origin, &journal.writes)?;
        if let Err(error) = tree.perform(&journal.writes).and_then(|()| self.add_to_log(&journal.outcome)) {
            // If this fails too, the journal stays, and the next call tries again.
            let _ = self.give_up(origin, journal);
            return Err(error);
        }
        // The log has it, so a journal that stays is only dropped later.
        let _ = self.drop_journal();
        Ok(())
    }

    pub fn save_journal(&self, journal: &Journal) -> Result<()> {
        files::save(&self.journal_path(BEGUN), journal)
    }

    pub fn settle(&self, origin: &Origin) -> Result<()> {
        let Some(journal) = Journal::of(&self.address, &self.root)? else { return Ok(()) };
        if journal.is_in(&self.log()?) {
            return self.drop_journal();
        }
        let is_wanted = self.journal_path(BEGUN).exists() && origin.branch(&self.git)? == journal.branch;
        if is_wanted && self.finish(origin, &journal)? {
            return self.drop_journal();
        }
        self.give_up(origin, &journal)
    }

    pub fn working_tree(&self, origin: &Origin, edits: &[FileEdit]) -> Result<WorkingTree<'_>> {
        Ok(WorkingTree::new(origin.root.clone(), origin.off_limits(&self.root)?, &self.store, edits))
    }

    /// Returns false if a later edit of the user's is in the way.
    fn finish(&self, origin: &Origin, journal: &Journal) -> Result<bool> {
        let tree = self.working_tree(origin, &journal.writes)?;
        let mut left = Vec::new();
        for write in &journal.writes {
            if !tree.holds(&write.path, write.new.as_ref())? {
                left.push(write.clone());
            }
        }
        if !tree.obstructed(&left)?.is_empty() {
            return Ok(false);
        }
        match tree.perform(&left) {
            Err(CheckoutError::SavedMeanwhile(_)) => return Ok(false),
            performed => performed?,
        }
        let mut outcome = journal.outcome.clone();
        if let Outcome::Applied(applies) = &mut outcome {
            // The user may have edited other files since, which no check has seen.
            let users = self.record_users_files(origin)?.snapshot;
            if applies.last().is_some_and(|last| last.after != users) {
                applies.iter_mut().flat_map(|apply| &mut apply.checked).for_each(Vec::clear);
            }
        }
        self.add_to_log(&outcome).map(|()| true)
    }

    /// Puts back each file that is as the journal left it. One that has been edited since stays.
    fn give_up(&self, origin: &Origin, journal: &Journal) -> Result<()> {
        let _ = fs::rename(self.journal_path(BEGUN), self.journal_path(GIVEN_UP));
        let tree = self.working_tree(origin, &journal.writes)?;
        let mut steps = Vec::new();
        for write in &journal.writes {
            if tree.holds(&write.path, write.new.as_ref())? {
                steps.push(write.reversed());
            }
        }
        let obstructed = tree.obstructed(&steps)?;
        steps.retain(|step| !obstructed.contains(&step.path));
        tree.perform(&steps)?;
        self.drop_journal()
    }

    pub fn add_to_log(&self, outcome: &Outcome) -> Result<()> {
        let mut log = self.log()?;
        match outcome {
            Outcome::Applied(applies) => applies.iter().cloned().for_each(|apply| log.add(apply)),
            Outcome::Undone(apply) => log.add_undo(apply.number),
        }
        self.save_log(&log)
    }

    pub fn drop_journal(&self) -> Result<()> {
        files::remove(&self.journal_path(BEGUN))?;
        files::remove(&self.journal_path(GIVEN_UP))
    }

    fn journal_path(&self, name: &str) -> PathBuf {
        self.store.path.join(name)
    }
}
