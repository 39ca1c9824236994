//! How a copy's steps stand, derived from its history and its repository's log. It takes no lock on the copy.

use serde::{Deserialize, Serialize};

use super::folder::Folder;
use super::history::{History, Step};
use super::work_aside::has_work_aside;
use crate::api::{ChangeSize, Checkout, CheckoutState};
use crate::checkouts::disk::{files, stamps};
use crate::checkouts::error::Result;
use crate::checkouts::git::Git;
use crate::checkouts::merges::{Merge, OnConflict};
use crate::checkouts::repository::{Journal, Repository};
use crate::core::review::{Apply, Log, Standing};
use crate::core::{ChangeId, Snapshot, TaskId};

/// What applying a change would bring.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Outstanding {
    /// Its base, with those of its ancestors that have been applied since.
    pub from: Snapshot,
    pub to: Snapshot,
    pub size: ChangeSize,
}

impl Outstanding {
    pub fn is_empty(&self) -> bool {
        self.from == self.to
    }

    /// The `snapshot` of a diff, by which a caller names the changes that it has read.
    pub fn name(&self) -> String {
        stamps::digest(format!("{} {}", self.from, self.to))
    }
}

pub struct Reading<'a> {
    pub folder: &'a Folder,
    pub history: &'a History,
    pub log: Log,
    /// Called only for a change of which some ancestors have been applied, and then only once.
    git: Box<dyn Fn() -> Result<Git> + 'a>,
}

impl<'a> Reading<'a> {
    pub fn new(folder: &'a Folder, history: &'a History, git: impl Fn() -> Result<Git> + 'a) -> Result<Self> {
        Ok(Self { log: history.repository.log(&folder.root)?, folder, history, git: Box::new(git) })
    }

    /// As it would be with another log.
    pub fn supposing(log: Log, folder: &'a Folder, history: &'a History, git: Git) -> Self {
        Self { log, folder, history, git: Box::new(move || Ok(git.clone())) }
    }

    pub fn step(&self, task: &TaskId) -> &'a Step {
        &self.history.steps[self.history.step_of(&self.folder.id, task)]
    }

    pub fn applied_by(&self, change: &ChangeId) -> Option<&Apply> {
        self.history.changes.applied_by(change, &self.log)
    }

    pub fn is_discarded(&self, step: &Step) -> bool {
        (step.is_discarded || self.folder.is_discarded()) && self.applied_by(&step.change).is_none()
    }

    pub fn outstanding(&self, id: &ChangeId) -> Result<Outstanding> {
        let change = self.history.change(id);
        let lineage = self.history.changes.lineage(id, &self.log);
        if lineage.unapplied.is_empty() {
            return Ok(Outstanding { from: change.end.clone(), to: change.end, size: ChangeSize::default() });
        }
        if lineage.applied.is_empty() {
            return Ok(Outstanding { from: change.base, to: change.end, size: change.size });
        }
        // Changes never change, so this is worked out once.
        let note =
            self.folder.path.join("outstanding").join(stamps::digest(format!("{id} {:?}", lineage.applied)));
        if let Ok(Some(known)) = files::load(&note) {
            return Ok(known);
        }
        let repository = Repository::open((self.git)()?, &self.folder.root, self.history.repository.clone())?;
        let merge = Merge::without_markers(&repository.store, OnConflict::Refuse);
        let mut from = change.base;
        for applied in lineage.applied.iter().map(|id| self.history.change(id)) {
            // One that collides with the base stays part of this change, and meets itself in the user's files.
            if let Ok(merged) = merge.run(&applied.base, &from, &applied.end)? {
                from = merged.snapshot;
            }
        }
        let size = ChangeSize::of(&repository.store.summary(&from, &change.end)?);
        // The store keeps only what a history names, so this is noted only if one does.
        let is_kept = self.history.changes.iter().any(|(_, it)| it.end == from || it.base == from);
        let outstanding = Outstanding { from, to: change.end, size };
        if is_kept {
            let _ = files::save_unsynced(&note, &outstanding);
        }
        Ok(outstanding)
    }

    /// The files to which the step's work is a change: those from before its apply, if it has been applied.
    pub fn base_of(&self, step: &Step) -> Result<Snapshot> {
        match self.applied_by(&step.change) {
            Some(_) => Ok(self.history.change(&step.change).base),
            None => Ok(self.outstanding(&step.change)?.from),
        }
    }

    /// The files before and after what the step has brought, if it has been applied.
    pub fn brought_by(&self, step: &Step) -> Option<(Snapshot, Snapshot)> {
        let apply = self.applied_by(&step.change)?;
        if apply.changes.first() == Some(&step.change) && !apply.after.is_empty() {
            return Some((apply.before.clone(), apply.after.clone()));
        }
        // It came along with a later task's change, and that apply wrote more than this one.
        let change = self.history.change(&step.change);
        Some((change.base, change.end))
    }

    pub fn standing(&self, task: &TaskId) -> Standing {
        let step = self.step(task);
        let change = self.history.change(&step.change);
        let applied_by = self.applied_by(&step.change).cloned();
        let journal = Journal::of(&self.history.repository, &self.folder.root).ok().flatten();
        let state = if journal.is_some_and(|journal| journal.concerns(&step.change)) {
            CheckoutState::Applying
        } else if applied_by.is_some() {
            CheckoutState::Applied
        } else if self.is_discarded(step) {
            CheckoutState::Discarded
        } else {
            CheckoutState::Open
        };
        let is_discarded = state == CheckoutState::Discarded;
        let unapplied = match is_discarded {
            true => ChangeSize::default(),
            false => self.outstanding(&step.change).map_or(change.size, |outstanding| outstanding.size),
        };
        let copy = self.folder.copy();
        let results = self.history.leftovers.results.iter().filter(|_| !self.folder.is_discarded());
        let own = results.map(|path| files::within(&copy, path).to_string_lossy().into());
        let ignored =
            own.chain(self.history.gathered.ignored.iter().filter(|_| !is_discarded).cloned()).collect();
        let brings_nothing = state == CheckoutState::Open && unapplied.files == 0 && !step.is_open;
        let has_work_aside = brings_nothing && has_work_aside(self.folder).unwrap_or(false);
        let checkout = Checkout {
            path: copy.to_string_lossy().into(),
            state,
            unapplied,
            ignored,
            has_work_aside,
            problem: None,
        };
        Standing { checkout, end: (!is_discarded).then_some(change.end), applied_by }
    }

    /// The tasks whose work an apply of `task` would bring, oldest first, and then those of its own step.
    pub fn tasks_brought_by(&self, task: &TaskId) -> Vec<(TaskId, ChangeId)> {
        let at = self.history.step_of(&self.folder.id, task);
        let own = &self.history.steps[at];
        let unapplied = self.history.changes.lineage(&own.change, &self.log).unapplied;
        let tasks_of = |step: &'a Step| step.tasks.iter().map(|task| (task.clone(), step.change.clone()));
        let earlier =
            self.history.ancestors.iter().cloned().chain(self.history.steps[..at].iter().flat_map(tasks_of));
        let brings =
            |change: &ChangeId| unapplied.contains(change) && !self.history.change(change).is_blank();
        earlier.filter(|(_, change)| brings(change)).chain(tasks_of(own)).collect()
    }

    /// The last task of each step that awaits a decision, without the steps that a later one brings along.
    pub fn awaiting_review(&self) -> Vec<TaskId> {
        let mut awaiting = Vec::new();
        let mut brought = Vec::new();
        for step in self.history.steps.iter().rev().filter(|step| !self.is_discarded(step)) {
            // Its end is not known. If its task is over, that could not be recorded.
            if step.is_open {
                awaiting.extend(step.tasks.last().cloned());
            } else if !brought.contains(&step.change) && self.awaits_a_decision(step) {
                awaiting.extend(step.tasks.last().cloned());
                brought.extend(self.history.changes.lineage(&step.change, &self.log).unapplied);
            }
        }
        awaiting
    }

    /// The latest task after `task` that has unapplied changes of its own.
    pub fn later_work(&self, task: &TaskId) -> Option<TaskId> {
        let mut later = self.history.steps.iter().skip(self.history.step_of(&self.folder.id, task) + 1);
        let has_its_own = |step: &&Step| step.start != self.history.change(&step.change).end;
        later
            .rfind(|step| has_its_own(step) && !self.is_discarded(step) && self.has_work(step))?
            .tasks
            .last()
            .cloned()
    }

    pub fn awaits_a_decision(&self, step: &Step) -> bool {
        self.history.handed_on.as_ref() != Some(&step.change) && self.has_work(step)
    }

    /// Whether applying it would bring anything. If that cannot be told, it may.
    pub fn has_work(&self, step: &Step) -> bool {
        self.outstanding(&step.change).map_or(true, |outstanding| !outstanding.is_empty())
    }
}
