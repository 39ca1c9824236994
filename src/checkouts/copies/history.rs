//! What is stored about one copy: its changes, each task's step, and the state of its files.
//! What has been applied is not here, but in its repository's log.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::api::is_default;
use crate::checkouts::disk::stamps::{self, Stamp};
use crate::checkouts::repository::{Address, Identity};
use crate::checkouts::snapshots::FileEdit;
use crate::core::review::{Change, Changes};
use crate::core::{ChangeId, CopyId, Snapshot, TaskId};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct History {
    pub repository: Address,
    pub identity: Option<Identity>,
    /// Where in the repository its tasks start: empty, or ending in `/`.
    pub subdirectory: String,
    /// The user's branch when their files were last taken. It is empty for a detached head.
    pub branch: Option<String>,

    /// Those of its own steps, and those that it started from.
    pub changes: Changes,
    /// The tasks of other copies whose unapplied work it started from, oldest first, each with its change.
    pub ancestors: Vec<(TaskId, ChangeId)>,
    /// The files with that work, which its git has as a commit.
    pub inherited: Option<Snapshot>,
    /// Oldest first. There is always one.
    pub steps: Vec<Step>,
    /// The next task resolves a rebase's conflicts, and so belongs to the last step.
    pub awaits_resolution: bool,
    /// A rebase was asked for while nothing was unapplied. The next task starts with it.
    pub wants_the_users_files: bool,

    pub files: Files,
    /// What a rebase has yet to write into the copy. Its change is recorded first.
    pub unwritten: Vec<FileEdit>,
    pub given: Given,
    pub needs_a_new_git: bool,
    pub set_up: SetUp,
    /// The ignored files that were copied, each with its stamp there. They may be secrets, and are in no snapshot.
    pub included: BTreeMap<String, Option<Stamp>>,
    /// The roots of the installs that were cloned.
    pub installs: BTreeSet<String>,
    /// When the copy was last made ready for an agent, in nanoseconds since 1970.
    pub ready_at: i128,
    /// The files that tasks had added when the copy's git was last replaced. They count even if git ignores them.
    pub carried_over: Vec<String>,
    /// The folders below its root that hold a Python project.
    pub python_projects: Vec<String>,
    pub leftovers: Leftovers,
    /// Another task has gone on from this change, so it awaits no decision of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handed_on: Option<ChangeId>,
    #[serde(skip_serializing_if = "is_default")]
    pub gathered: Gathered,
}

/// What a plan's copy has from those of its steps. It has no files of its own.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Gathered {
    /// What the store must keep until the plan ends.
    pub snapshots: BTreeSet<Snapshot>,
    /// The modes of the new files that not everyone may read.
    pub private_files: BTreeMap<String, u32>,
    /// The absolute paths of some of the files that the steps wrote, and that git ignores.
    pub ignored: BTreeSet<String>,
    /// The applied ancestors of the tasks that it was given.
    pub already_applied: Vec<ChangeId>,
}

/// What the last look found in the copy that is in no snapshot.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Leftovers {
    /// Some of the files that its tasks wrote, and that git ignores.
    pub results: Vec<String>,
    pub has_caches: bool,
    pub has_installs: bool,
}

/// Whether the copy's directory holds its files.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Files {
    #[default]
    Absent,
    /// They are written when a task starts, as this change has them. It was made when the task was asked for.
    Reserved {
        change: ChangeId,
        bytes: u64,
    },
    Present,
}

/// The commits that the copy's git began with.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Given {
    /// The user's own last commit.
    pub head: Option<String>,
    pub uncommitted: Option<Uncommitted>,
    /// Some of that is the user's own work.
    pub has_users_work: bool,
    /// The files that the last of those commits stands for.
    pub files: Snapshot,
}

/// The work that is in no commit of the user's, and that the copy's git has as commits.
#[derive(Clone, Serialize, Deserialize)]
pub struct Uncommitted {
    /// The last of them.
    pub commit: String,
    pub paths: BTreeSet<String>,
}

/// What a set-up command has done in the copy. That is no task's work.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct SetUp {
    /// The one that has succeeded in the copy's present files.
    pub command: Option<String>,
    /// One has begun, and no agent has been at work since. So whatever is new is its doing, even after a kill.
    pub has_the_copy: bool,
    pub residue: Option<Residue>,
    /// The ignored files that it has made. An install or a cache is named as a whole.
    pub ignored: BTreeSet<String>,
}

/// What a set-up has written into the files that git does not ignore lies between these.
#[derive(Clone, Serialize, Deserialize)]
pub struct Residue {
    pub without: Snapshot,
    pub with: Snapshot,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Step {
    /// The task that began it, and those that joined it.
    pub tasks: Vec<TaskId>,
    /// The files as its first task found them, moved along with any rebase.
    pub start: Snapshot,
    /// Its result so far.
    pub change: ChangeId,
    /// A task has begun it, and its end has not been recorded.
    pub is_open: bool,
    pub is_discarded: bool,
    /// The globs of the files that it may not touch.
    pub protect: Vec<String>,
    /// The files that an earlier step changed against its own `protect`. This one may put them back.
    pub breaches: Vec<String>,
}

impl History {
    /// The step of `task`. One that has none has never run, or is from before steps were kept.
    pub fn step_of(&self, copy: &CopyId, task: &TaskId) -> usize {
        let find = |name: &str| self.steps.iter().position(|step| step.tasks.iter().any(|it| **it == *name));
        find(task).or_else(|| find(copy)).unwrap_or(self.last())
    }

    pub fn last(&self) -> usize {
        self.steps.len().saturating_sub(1)
    }

    pub fn last_step(&mut self) -> &mut Step {
        let last = self.last();
        &mut self.steps[last]
    }

    pub fn change(&self, id: &ChangeId) -> Change {
        self.changes.get(id).cloned().unwrap_or_default()
    }

    /// That of the last step.
    pub fn current(&self) -> Change {
        self.change(&self.steps[self.last()].change)
    }

    pub fn add_change(&mut self, copy: &CopyId, change: Change) -> ChangeId {
        // Two tasks that happen to write the same files still have a change each.
        let count = self.changes.iter().count();
        let id = ChangeId::new(stamps::digest(format!("{copy} {count} {} {}", change.base, change.end)));
        self.changes.insert(id.clone(), change);
        id
    }

    /// Whether `path` is an ignored file or an install that the copy was given.
    pub fn was_given(&self, path: &str) -> bool {
        self.included.contains_key(path) || self.installs.contains(path)
    }
}
