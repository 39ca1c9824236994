//! The user's repository: their files, the changes that await review, and what has been applied.

use std::collections::{BTreeMap, BTreeSet};

use super::files::{Content, Files, Quality, Store};
use crate::core::review::{Changes, Log};
use crate::core::{ChangeId, Entry, Snapshot};

#[derive(Default)]
pub struct Repository {
    pub users: Files,
    pub is_on_another_branch: bool,
    pub store: Store,
    pub changes: Changes,
    pub log: Log,
    /// The snapshots on which the check has passed.
    pub passes: BTreeSet<Snapshot>,
    /// By task number.
    pub results: BTreeMap<usize, TaskResult>,
    edits: u64,
}

#[derive(Clone)]
pub struct TaskResult {
    pub entry: Entry,
    pub change: ChangeId,
    /// What its agent wrote, and where.
    pub written: (u64, Content),
    pub has_ignored_results: bool,
}

impl Repository {
    pub fn edit(&mut self, quality: Quality) -> Content {
        self.edits += 1;
        Content { serial: self.edits, quality }
    }

    /// The files from which a change still has to be brought, and those that it leads to.
    pub fn outstanding(&self, id: &ChangeId) -> (Files, Files) {
        let files_of = |id| self.changes.get(id).map(|it| [&it.base, &it.end].map(|it| self.store.files(it)));
        let [mut from, to] = files_of(id).unwrap();
        let lineage = self.changes.lineage(id, &self.log);
        if lineage.unapplied.is_empty() {
            return (to.clone(), to);
        }
        for [base, end] in lineage.applied.iter().filter_map(files_of) {
            from = Files::merge(&base, &from, &end).unwrap_or(from);
        }
        (from, to)
    }

    /// Whether an apply that still holds has written this.
    pub fn was_ever_given(&self, (path, content): (u64, Content)) -> bool {
        self.log.in_force().any(|apply| self.store.files(&apply.after).0.get(&path) == Some(&content))
    }
}
