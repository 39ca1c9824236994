//! What is stored about one copy: each task's step, and what has been applied. It touches no file.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::store::{Change, Snapshot};
use crate::api::ChangeSize;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct History {
    pub object_format: String,
    /// The user's branch when their files were last taken. It is empty for a detached head.
    pub branch: Option<String>,
    pub files: Files,
    /// The ignored files and the installs that were copied. They may be secrets, and are in no snapshot.
    pub included: BTreeSet<String>,
    pub given: Given,
    /// Oldest first.
    pub steps: Vec<Step>,
    /// The applies that can be undone, oldest first.
    pub applies: Vec<Apply>,
    pub journal: Option<Journal>,
    pub parent: Option<Parent>,
    /// The copies that started from an unapplied result in this one.
    pub children: Vec<String>,
    /// The user's files have been changed from here, and the copy's git does not know it.
    pub is_behind: bool,
    /// A rebase was cut short, perhaps while it was replacing the copy's git.
    pub needs_a_new_git: bool,
    /// The files that have been given conflict markers, which an apply must not pass on.
    pub unresolved: Vec<String>,
    /// The next task resolves a rebase's conflicts, and so belongs to the last step.
    pub awaits_resolution: bool,
    /// Files that the tasks wrote, and that git ignores.
    pub ignored: Vec<String>,
    /// The files that tasks had added when the copy's git was last replaced. They count even if git ignores them.
    pub carried_over: Vec<String>,
    /// It holds installed packages, which a follow-up would miss.
    pub has_installs: bool,
    /// The set-up command that has succeeded in its present files.
    pub set_up_with: Option<String>,
    /// The folders below its root that hold a Python project.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub python_projects: Vec<String>,
    pub residue: Option<Residue>,
    /// The ignored files and directories that set-up commands and checks have made.
    pub made_by_commands: BTreeSet<String>,
    /// It is no task's, and lasts for one check.
    pub is_scratch: bool,
}

/// The task whose unapplied result a copy started from.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Parent {
    pub copy: String,
    pub task: String,
    /// Where that task's step then ended.
    pub end: Snapshot,
    /// While that task is applied by itself: the base that this copy had before.
    pub base_before: Option<Snapshot>,
}

/// What set-up commands and checks have written into a copy lies between these. It is no task's change.
#[derive(Clone, Serialize, Deserialize)]
pub struct Residue {
    pub without: Snapshot,
    pub with: Snapshot,
}

/// Whether the copy's directory holds its files.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Files {
    #[default]
    Absent,
    /// They are written when a task starts. `users` are the user's files from when it was asked for.
    Reserved {
        users: Snapshot,
        bytes: u64,
    },
    Present,
}

/// The commits that the copy's git began with.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Given {
    /// The user's own last commit.
    pub head: Option<String>,
    pub uncommitted: Option<Uncommitted>,
}

/// The work that the user had not committed, which the copy's git has as a commit.
#[derive(Clone, Serialize, Deserialize)]
pub struct Uncommitted {
    pub commit: String,
    pub paths: BTreeSet<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    /// The task that began it, and those that joined it.
    pub tasks: Vec<String>,
    pub start: Snapshot,
    pub end: Snapshot,
    /// What is unapplied lies between this and `end`.
    pub base: Snapshot,
    /// The earliest step whose changes that includes.
    pub first: usize,
    pub size: ChangeSize,
    pub is_applied: bool,
}

impl Step {
    pub fn is_pending(&self) -> bool {
        self.base != self.end
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Apply {
    /// The task that was named.
    pub task: String,
    /// That task started from this step, so its own copy holds what can be undone.
    pub is_by_another_copy: bool,
    pub step: usize,
    /// The step's base and end at the time.
    pub from: Snapshot,
    pub to: Snapshot,
    /// The earlier steps that came with it, each with the base that it had.
    pub brought: Vec<(usize, Snapshot)>,
    pub branch: String,
    /// What it did to the user's files.
    pub changes: Vec<Change>,
    pub renames: Vec<(String, String)>,
}

/// Writes that have been begun. One that is found later was cut short, and is taken back.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Journal {
    pub is_in_the_copy: bool,
    pub changes: Vec<Change>,
    /// The task whose apply the next start should finish.
    pub applying: Option<String>,
}

impl History {
    /// The step of `task`. One that has none is from before steps were kept, or has never run.
    pub fn step_of(&self, copy_id: &str, task: &str) -> usize {
        let find = |task: &str| self.steps.iter().position(|step| step.tasks.iter().any(|it| it == task));
        find(task).or_else(|| find(copy_id)).unwrap_or(self.last())
    }

    pub fn last(&self) -> usize {
        self.steps.len().saturating_sub(1)
    }

    /// Gives `task` a step that goes on from the last one, or lets it join that.
    pub fn begin(&mut self, task: &str, joins: bool) {
        let next = self.steps.len();
        let Some(last) = self.steps.last_mut() else { return };
        if last.tasks.iter().any(|it| it == task) {
            return;
        }
        if joins || std::mem::take(&mut self.awaits_resolution) {
            return last.tasks.push(task.into());
        }
        let first = if last.is_pending() { last.first } else { next };
        let step = Step {
            tasks: vec![task.into()],
            start: last.end.clone(),
            first,
            is_applied: false,
            ..last.clone()
        };
        self.steps.push(step);
    }

    /// Completes `apply`, which names its step, and moves on every base that it affects.
    pub fn note_apply(&mut self, mut apply: Apply) {
        let (at, named) = (apply.step, self.steps[apply.step].clone());
        for (index, step) in self.steps.iter_mut().enumerate().skip(named.first) {
            if index <= at {
                apply.brought.extend((index < at && step.is_pending()).then(|| (index, step.base.clone())));
                (step.base, step.is_applied) = (step.end.clone(), true);
            } else if step.base == named.base && step.first <= at {
                step.base.clone_from(&named.end);
                step.is_applied |= !step.is_pending();
            }
        }
        self.steps[at].is_applied = true;
        if named.is_pending() {
            self.is_behind = true;
            self.applies.push(Apply { from: named.base, to: named.end, ..apply });
        }
    }

    pub fn note_undo(&mut self, index: usize) {
        let Apply { step: at, from, to, brought, .. } = self.applies.remove(index);
        // An earlier step that was undone before this one comes with it from now on.
        let earlier = self.steps[..at].last().filter(|step| step.is_pending() && step.end == from);
        let (from, first) =
            earlier.map_or((from, self.steps[at].first), |step| (step.base.clone(), step.first));
        for (index, step) in self.steps.iter_mut().enumerate().skip(at) {
            if step.base == to {
                (step.base, step.first, step.is_applied) = (from.clone(), first, false);
            } else if index > at {
                step.first = step.first.max(at + 1);
            }
        }
        for (index, base) in brought {
            (self.steps[index].base, self.steps[index].is_applied) = (base, false);
        }
    }

    /// Leaves the parent's changes out of this copy's while they are applied, and takes them in again after an undo.
    pub fn follow_parent(&mut self, is_applied: bool) {
        let (Some(parent), Some(first)) = (&mut self.parent, self.steps.first()) else { return };
        let (from, to) = match (is_applied, parent.base_before.clone()) {
            (true, None) if self.applies.is_empty() => {
                (parent.base_before.insert(first.base.clone()).clone(), first.start.clone())
            }
            (false, Some(base)) => {
                parent.base_before = None;
                (first.start.clone(), base)
            }
            _ => return,
        };
        self.steps.iter_mut().filter(|step| step.base == from).for_each(|step| step.base = to.clone());
    }

    /// The steps that await a decision, without those that a later one includes.
    pub fn awaiting_review(&self) -> impl Iterator<Item = &Step> {
        let mut included_from = self.steps.len();
        self.steps.iter().enumerate().rev().filter_map(move |(index, step)| {
            let awaits = index < included_from && step.size.files > 0;
            included_from = if awaits { step.first } else { included_from };
            awaits.then_some(step)
        })
    }

    /// Every id that the store must keep for this copy.
    pub fn objects(&self) -> Vec<String> {
        let mut ids: Vec<&String> = self.steps.iter().flat_map(|it| [&it.start, &it.end, &it.base]).collect();
        for apply in &self.applies {
            ids.extend(
                [&apply.from, &apply.to].into_iter().chain(apply.brought.iter().map(|(_, base)| base)),
            );
        }
        let written =
            self.applies.iter().map(|it| &it.changes).chain(self.journal.iter().map(|it| &it.changes));
        ids.extend(written.flatten().flat_map(|it| it.old.iter().chain(&it.new)).map(|version| &version.id));
        ids.extend(self.residue.iter().flat_map(|it| [&it.without, &it.with]));
        ids.extend(self.parent.iter().flat_map(|parent| &parent.base_before));
        if let Files::Reserved { users, .. } = &self.files {
            ids.push(users);
        }
        ids.into_iter().filter(|id| !id.is_empty()).cloned().collect()
    }
}
