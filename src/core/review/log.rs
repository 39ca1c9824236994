//! What has been applied to one repository, and what has been undone. Entries are only ever added.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::api::{CheckVerdict, is_default};
use crate::core::ids::{ChangeId, Snapshot, TaskId};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Log {
    /// Oldest first.
    applies: Vec<Apply>,
    /// The numbers of those that have been undone.
    undone: BTreeSet<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Apply {
    pub number: u64,
    /// The task that was named.
    pub task: TaskId,
    /// Its change first, and then the ancestors that came with it.
    pub changes: Vec<ChangeId>,
    pub branch: String,
    /// The user's files.
    pub before: Snapshot,
    pub after: Snapshot,
    /// What a snapshot does not keep of the files that were replaced, for an undo.
    #[serde(skip_serializing_if = "is_default")]
    pub originals: BTreeMap<String, Original>,
    /// The checks that are known to pass on `after`. Absent if the task's own verdict speaks for it.
    pub checked: Option<Vec<Checked>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Original {
    Permissions(u32),
    /// The id of a link's target as it was written. A snapshot has it absolute, if it leaves the repository.
    Link(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Checked {
    pub command: String,
    pub verdict: CheckVerdict,
    #[serde(default, skip_serializing_if = "is_default")]
    pub rests_on: Vec<String>,
}

impl Apply {
    /// The ids in the store that an undo needs.
    pub fn objects(&self) -> impl Iterator<Item = String> {
        let links = self.originals.values().filter_map(|original| match original {
            Original::Link(id) => Some(id.clone()),
            Original::Permissions(_) => None,
        });
        [&self.before, &self.after]
            .into_iter()
            .filter(|id| !id.is_empty())
            .map(ToString::to_string)
            .chain(links)
    }
}

impl Log {
    pub fn next_number(&self) -> u64 {
        self.applies.last().map_or(1, |apply| apply.number + 1)
    }

    /// Adding an entry again does nothing, so a write that was cut short can be finished.
    pub fn add(&mut self, apply: Apply) {
        if apply.number >= self.next_number() {
            self.applies.push(apply);
        }
    }

    pub fn add_undo(&mut self, number: u64) {
        self.undone.insert(number);
    }

    pub fn is_undone(&self, number: u64) -> bool {
        self.undone.contains(&number)
    }

    /// Those that have not been undone, the latest first.
    pub fn in_force(&self) -> impl Iterator<Item = &Apply> {
        self.applies.iter().rev().filter(|apply| !self.is_undone(apply.number))
    }

    pub fn bringing(&self, change: &ChangeId) -> Option<&Apply> {
        self.in_force().find(|apply| apply.changes.contains(change))
    }

    /// Drops the entries that concern no change which is still stored. Returns whether there were any.
    pub fn prune(&mut self, is_stored: impl Fn(&ChangeId) -> bool) -> bool {
        let count = self.applies.len();
        self.applies.retain(|apply| apply.changes.iter().any(&is_stored));
        let numbers: BTreeSet<_> = self.applies.iter().map(|apply| apply.number).collect();
        self.undone.retain(|number| numbers.contains(number));
        self.applies.len() < count
    }
}
