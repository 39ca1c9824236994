//! Migrates the copies that 0.7.0 left. There, an apply moved the bases of the steps in place, and each
//! copy kept its own applies.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use crate::api::ChangeSize;
use crate::checkouts::copies::{self, Folder, Given, Leftovers, Residue, SetUp};
use crate::checkouts::disk::files;
use crate::checkouts::error::Result;
use crate::checkouts::repository::{self, Identity, Outcome, Repository};
use crate::checkouts::snapshots::FileEdit;
use crate::core::review::{self, Change, Original};
use crate::core::{ChangeId, CopyId, Snapshot, TaskId};

pub struct OldCopy {
    pub folder: Folder,
    pub subdirectory: String,
    pub history: History,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct History {
    pub object_format: String,
    pub branch: Option<String>,
    pub files: Files,
    pub included: BTreeSet<String>,
    pub given: Given,
    pub steps: Vec<Step>,
    pub applies: Vec<Apply>,
    pub journal: Option<Journal>,
    pub parent: Option<Parent>,
    pub is_behind: bool,
    pub needs_a_new_git: bool,
    pub unresolved: Vec<String>,
    pub awaits_resolution: bool,
    pub ignored: Vec<String>,
    pub carried_over: Vec<String>,
    pub has_installs: bool,
    pub set_up_with: Option<String>,
    pub python_projects: Vec<String>,
    pub residue: Option<Residue>,
    pub made_by_commands: BTreeSet<String>,
    pub is_scratch: bool,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Files {
    #[default]
    Absent,
    Reserved {
        users: Snapshot,
        bytes: u64,
    },
    Present,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    pub tasks: Vec<TaskId>,
    pub start: Snapshot,
    pub end: Snapshot,
    /// What was unapplied lay between this and `end`.
    pub base: Snapshot,
    /// The earliest step whose changes that included.
    pub first: usize,
    pub is_applied: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Apply {
    task: TaskId,
    /// That task started from this step, and its own copy has the writes.
    is_by_another_copy: bool,
    step: usize,
    from: Snapshot,
    to: Snapshot,
    /// The earlier steps that came with it, each with the base that it had.
    brought: Vec<(usize, Snapshot)>,
    branch: String,
    changes: Vec<FileEdit>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Journal {
    pub is_in_the_copy: bool,
    pub changes: Vec<FileEdit>,
    /// Absent for an undo.
    pub applying: Option<TaskId>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Parent {
    copy: CopyId,
    task: TaskId,
    end: Snapshot,
    /// Present while that task was applied by itself.
    base_before: Option<Snapshot>,
}

impl History {
    /// An apply of the parent moved this copy's base to the parent's end. This is the base from before that,
    /// unless the copy has since been applied or rebased.
    fn base_before_the_parents_apply(&self, step: &Step) -> Option<&Snapshot> {
        let parent = self.parent.as_ref()?;
        if self.applies.is_empty() && step.base == parent.end { parent.base_before.as_ref() } else { None }
    }
}

/// The copies of one repository, on their way.
struct Migration<'a> {
    repository: &'a Repository,
    done: BTreeMap<CopyId, copies::History>,
    /// Those that wrote the user's files, or had nothing to write.
    applies: Vec<review::Apply>,
    /// The changes that came along with the apply of a task in another copy.
    came_with: Vec<(TaskId, Vec<ChangeId>)>,
}

/// The caller must hold the repository's lock.
pub fn migrate(repository: &Repository, old: &[OldCopy]) -> Result<()> {
    let mut migration =
        Migration { repository, done: BTreeMap::new(), applies: Vec::new(), came_with: Vec::new() };
    let mut waiting: Vec<_> = old.iter().collect();
    while !waiting.is_empty() {
        // A parent comes before its children.
        let is_waiting = |parent: &Parent| waiting.iter().any(|copy| copy.folder.id == parent.copy);
        let next = waiting.iter().position(|copy| !copy.history.parent.as_ref().is_some_and(is_waiting));
        let copy = waiting.remove(next.unwrap_or(0));
        let history = migration.convert(copy)?;
        migration.done.insert(copy.folder.id.clone(), history);
    }
    migration.write_log()?;
    for copy in old {
        let Some(history) = migration.done.get(&copy.folder.id) else { continue };
        migration.write_journal(copy, history)?;
        copy.folder.save_history(history)?;
    }
    Ok(())
}

impl Migration<'_> {
    fn convert(&mut self, copy: &OldCopy) -> Result<copies::History> {
        let (id, old) = (&copy.folder.id, &copy.history);
        let mut new = self.all_but_the_steps(copy);
        let mut previous = self.adopt_parent(old, &mut new);
        for (at, step) in old.steps.iter().enumerate() {
            let applies: Vec<_> = old.applies.iter().filter(|apply| apply.step == at).collect();
            let brought_from =
                old.applies.iter().flat_map(|apply| &apply.brought).find(|(brought, _)| *brought == at);
            if step.first == at && at > 0 {
                previous = None;
            }
            let mut latest = None;
            if let Some((_, base)) = brought_from {
                latest = Some(self.add_change(id, &mut new, [base, &step.end], previous.clone())?);
            }
            for apply in &applies {
                let change =
                    self.add_change(id, &mut new, [&apply.from, &apply.to], latest.or(previous.clone()))?;
                self.note_apply(apply, &change, &new)?;
                latest = Some(change);
            }
            let change = match latest {
                Some(applied) if step.base == step.end => applied,
                _ => {
                    let parent = latest.or(previous.clone()).filter(|_| step.base != step.end);
                    match old.base_before_the_parents_apply(step).zip(parent.clone()) {
                        // So that it brings the parent's work again once that has been undone.
                        Some((base, parent)) => self.insert(id, &mut new, [base, &step.end], vec![parent])?,
                        None => self.add_change(id, &mut new, [&step.base, &step.end], parent)?,
                    }
                }
            };
            if step.is_applied && applies.is_empty() && brought_from.is_none() {
                let task = step.tasks.last().cloned().unwrap_or_default();
                self.applies.push(review::Apply {
                    task,
                    changes: vec![change.clone()],
                    ..review::Apply::default()
                });
            }
            previous = Some(change.clone());
            let is_discarded = copy.folder.is_discarded() && !step.is_applied;
            let (tasks, start) = (step.tasks.clone(), step.start.clone());
            new.steps.push(copies::Step { tasks, start, change, is_discarded, ..copies::Step::default() });
        }
        if new.steps.is_empty() {
            new.steps.push(copies::Step::default());
        }
        self.finish(copy, new)
    }

    fn all_but_the_steps(&self, copy: &OldCopy) -> copies::History {
        let old = &copy.history;
        let is_a_directory = |path: &String| files::is_directory(&copy.folder.copy().join(path));
        let (installs, included): (BTreeSet<_>, BTreeSet<_>) =
            old.included.iter().cloned().partition(is_a_directory);
        let undone_in_the_copy = old.journal.iter().filter(|it| it.is_in_the_copy).flat_map(|it| &it.changes);
        let unwritten: Vec<_> = undone_in_the_copy.map(FileEdit::reversed).collect();
        copies::History {
            repository: self.repository.address.clone(),
            identity: old.given.head.clone().map(Identity::by_commit),
            subdirectory: copy.subdirectory.clone(),
            branch: old.branch.clone(),
            awaits_resolution: old.awaits_resolution,
            wants_the_users_files: old.is_behind,
            given: old.given.clone(),
            needs_a_new_git: old.needs_a_new_git || !unwritten.is_empty(),
            unwritten,
            set_up: SetUp {
                command: old.set_up_with.clone(),
                has_the_copy: false,
                residue: old.residue.clone(),
                ignored: old.made_by_commands.clone(),
            },
            included: included.into_iter().map(|path| (path, None)).collect(),
            installs,
            ready_at: jiff::Timestamp::now().as_nanosecond(),
            carried_over: old.carried_over.clone(),
            python_projects: old.python_projects.clone(),
            leftovers: Leftovers {
                results: old.ignored.clone(),
                has_caches: false,
                has_installs: old.has_installs,
            },
            ..copies::History::default()
        }
    }

    /// The change that the copy started from, if its own changes include that, or would after an undo.
    fn adopt_parent(&self, old: &History, new: &mut copies::History) -> Option<ChangeId> {
        let parent = old.parent.as_ref()?;
        if parent.base_before.is_some() && old.base_before_the_parents_apply(old.steps.first()?).is_none() {
            return None;
        }
        let history = self.done.get(&parent.copy)?;
        let at = history.step_of(&parent.copy, &parent.task);
        let forked = history.changes.with_ancestors(&history.steps.get(at)?.change);
        let (id, _) = forked.into_iter().find(|(_, change)| change.end == parent.end)?;
        new.changes.adopt(&history.changes, id);
        let of_step = |step: &copies::Step| {
            step.tasks.iter().map(|task| (task.clone(), step.change.clone())).collect::<Vec<_>>()
        };
        new.ancestors =
            history.ancestors.iter().cloned().chain(history.steps[..=at].iter().flat_map(of_step)).collect();
        Some(id.clone())
    }

    fn add_change(
        &self,
        copy: &CopyId,
        history: &mut copies::History,
        [base, end]: [&Snapshot; 2],
        previous: Option<ChangeId>,
    ) -> Result<ChangeId> {
        let Some(previous) = previous else { return self.insert(copy, history, [base, end], Vec::new()) };
        let earlier = history.change(&previous);
        if (&earlier.base, &earlier.end) == (base, end) {
            return Ok(previous);
        }
        // An apply moved the base past the earlier step, whose work is then no part of this one.
        let is_in_the_base = earlier.end == *base || self.is_applied(&previous);
        self.insert(copy, history, [base, end], if is_in_the_base { Vec::new() } else { vec![previous] })
    }

    fn insert(
        &self,
        copy: &CopyId,
        history: &mut copies::History,
        [base, end]: [&Snapshot; 2],
        parents: Vec<ChangeId>,
    ) -> Result<ChangeId> {
        let size = ChangeSize::of(&self.repository.store.summary(base, end)?);
        Ok(history.add_change(
            copy,
            Change { base: base.clone(), end: end.clone(), parents, size, ..Change::default() },
        ))
    }

    fn is_applied(&self, change: &ChangeId) -> bool {
        self.applies.iter().any(|apply| apply.changes.contains(change))
    }

    fn note_apply(&mut self, old: &Apply, change: &ChangeId, history: &copies::History) -> Result<()> {
        let ancestors = history.changes.with_ancestors(change).into_keys().filter(|id| *id != change);
        let changes =
            [change].into_iter().chain(ancestors.filter(|id| !self.is_applied(id))).cloned().collect();
        if old.is_by_another_copy {
            self.came_with.push((old.task.clone(), changes));
            return Ok(());
        }
        let apply = review::Apply {
            task: old.task.clone(),
            changes,
            branch: old.branch.clone(),
            ..review::Apply::default()
        };
        self.applies.push(self.with_writes(apply, &old.to, &old.changes)?);
        Ok(())
    }

    /// An undo needs only the difference between its two snapshots, so `like` stands in for the user's other files.
    fn with_writes(
        &self,
        apply: review::Apply,
        like: &Snapshot,
        writes: &[FileEdit],
    ) -> Result<review::Apply> {
        let store = &self.repository.store;
        let reversed: Vec<_> = writes.iter().map(FileEdit::reversed).collect();
        let permissions = |write: &FileEdit| {
            write
                .old
                .as_ref()
                .filter(|old| !old.link)
                .map(|old| (write.path.clone(), Original::Permissions(old.mode)))
        };
        Ok(review::Apply {
            before: store.edited(Some(like), &reversed)?,
            after: store.edited(Some(like), writes)?,
            originals: writes.iter().filter(|write| write.new.is_none()).filter_map(permissions).collect(),
            ..apply
        })
    }

    fn finish(&self, copy: &OldCopy, mut new: copies::History) -> Result<copies::History> {
        let old = &copy.history;
        let current = new.current();
        new.given.files = old.steps.last().map(|step| step.base.clone()).unwrap_or_default();
        new.given.has_users_work = new.given.uncommitted.is_some();
        if !old.unresolved.is_empty() && !current.is_blank() {
            let parents = vec![new.last_step().change.clone()];
            let unresolved =
                copies::still_marked(&self.repository.store, &current.base, &current.end, &old.unresolved)?;
            let marked = Change { parents, unresolved, adds_nothing: true, ..current.clone() };
            new.last_step().change = new.add_change(&copy.folder.id, marked);
        }
        new.files = match &old.files {
            Files::Absent => copies::Files::Absent,
            Files::Present => copies::Files::Present,
            Files::Reserved { users, bytes } => {
                let change = match current.base == current.end {
                    true => new.add_change(&copy.folder.id, Change::empty(users.clone())),
                    false => new.last_step().change.clone(),
                };
                copies::Files::Reserved { change, bytes: *bytes }
            }
        };
        Ok(new)
    }

    fn write_log(&mut self) -> Result<()> {
        for (task, changes) in std::mem::take(&mut self.came_with) {
            match self.applies.iter_mut().rfind(|apply| apply.task == task) {
                Some(apply) => apply.changes.extend(changes),
                None => self.applies.push(review::Apply { task, changes, ..review::Apply::default() }),
            }
        }
        let mut log = self.repository.log()?;
        for apply in std::mem::take(&mut self.applies) {
            let is_known = |known: &review::Apply| known.task == apply.task && known.changes == apply.changes;
            if !log.in_force().any(is_known) {
                log.add(review::Apply { number: log.next_number(), ..apply });
            }
        }
        self.repository.save_log(&log)
    }

    /// The next start then finishes exactly those writes, or takes them back.
    fn write_journal(&self, copy: &OldCopy, history: &copies::History) -> Result<()> {
        let Some(old) = copy.history.journal.as_ref().filter(|journal| !journal.is_in_the_copy) else {
            return Ok(());
        };
        // A repository has one journal, and each copy had its own.
        let origin = self.repository.origin().ok();
        origin.iter().try_for_each(|origin| self.repository.settle(origin))?;
        let branch =
            origin.map(|origin| origin.branch(&self.repository.git)).transpose()?.unwrap_or_default();
        let log = self.repository.log()?;
        let outcome = match &old.applying {
            Some(task) => {
                let change = &history.steps[history.step_of(&copy.folder.id, task)].change;
                let apply = review::Apply {
                    number: log.next_number(),
                    task: task.clone(),
                    changes: history.changes.lineage(change, &log).unapplied,
                    branch: branch.clone(),
                    ..review::Apply::default()
                };
                Outcome::Applied(vec![self.with_writes(apply, &history.change(change).end, &old.changes)?])
            }
            None => {
                let paths: BTreeSet<_> = old.changes.iter().map(|write| &write.path).collect();
                let touches_them =
                    |apply: &&Apply| apply.changes.iter().any(|write| paths.contains(&write.path));
                let undone = copy.history.applies.iter().rfind(touches_them).map(|apply| &apply.task);
                Outcome::Undone(
                    log.in_force().find(|apply| Some(&apply.task) == undone).cloned().unwrap_or_default(),
                )
            }
        };
        self.repository.save_journal(&repository::Journal { writes: old.changes.clone(), branch, outcome })
    }
}
