//! Changes, which never change, and which of them an apply would bring.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::log::{Apply, Log};
use crate::api::{ChangeSize, is_default};
use crate::core::ids::{ChangeId, Snapshot};

/// The way from the user's files to a result. A further edit, or a rebase, makes a new one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Change {
    /// The user's files that it rests on.
    pub base: Snapshot,
    pub end: Snapshot,
    /// The changes that it went on from. Their work is in `end`, and not in `base`.
    #[serde(skip_serializing_if = "is_default")]
    pub parents: Vec<ChangeId>,
    /// The ancestors whose work `base` holds after all, because they had been applied when it was taken.
    #[serde(skip_serializing_if = "is_default")]
    pub already_applied: Vec<ChangeId>,
    /// It only moves its parents to a newer base, so it is applied whenever they are.
    #[serde(skip_serializing_if = "is_default")]
    pub adds_nothing: bool,
    /// From `base` to `end`.
    pub size: ChangeSize,
    /// The files that hold conflict markers of ours.
    #[serde(skip_serializing_if = "is_default")]
    pub unresolved: Vec<String>,
    /// The files that cannot hold markers, and that the agent wrote without having seen the user's work in them.
    #[serde(skip_serializing_if = "is_default")]
    pub overwritten: Vec<String>,
}

impl Change {
    pub fn empty(files: Snapshot) -> Self {
        Self { base: files.clone(), end: files, ..Self::default() }
    }

    /// Nothing is lost if no later change names it as a parent.
    pub fn is_blank(&self) -> bool {
        self.base == self.end && self.parents.is_empty()
    }
}

/// Some changes, with all their ancestors.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Changes(BTreeMap<ChangeId, Change>);

/// A change and its ancestors, sorted by whether the user's files have them.
#[derive(Debug, Default, PartialEq)]
pub struct Lineage {
    /// What an apply would bring, the change itself first. It is empty if that has been applied.
    pub unapplied: Vec<ChangeId>,
    /// The latest ones that have been applied. Their own ancestors came with them.
    pub applied: Vec<ChangeId>,
}

impl Changes {
    pub fn insert(&mut self, id: ChangeId, change: Change) {
        self.0.entry(id).or_insert(change);
    }

    pub fn get(&self, id: &ChangeId) -> Option<&Change> {
        self.0.get(id)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&ChangeId, &Change)> {
        self.0.iter()
    }

    /// Takes in `id` and its ancestors from another copy's changes.
    pub fn adopt(&mut self, others: &Self, id: &ChangeId) {
        for (id, change) in others.with_ancestors(id) {
            self.insert(id.clone(), change.clone());
        }
    }

    pub fn with_ancestors<'a>(&'a self, id: &ChangeId) -> BTreeMap<&'a ChangeId, &'a Change> {
        let mut found = BTreeMap::new();
        let mut pending = Vec::from_iter(self.0.get_key_value(id));
        while let Some((id, change)) = pending.pop() {
            if found.insert(id, change).is_none() {
                pending.extend(change.parents.iter().filter_map(|parent| self.0.get_key_value(parent)));
            }
        }
        found
    }

    /// The apply by which the user's files have this change.
    pub fn applied_by<'a>(&self, id: &ChangeId, log: &'a Log) -> Option<&'a Apply> {
        if let Some(apply) = log.bringing(id) {
            return Some(apply);
        }
        let change = self.get(id).filter(|change| change.adds_nothing)?;
        let of_parents: Option<Vec<_>> = change.parents.iter().map(|it| self.applied_by(it, log)).collect();
        of_parents?.into_iter().max_by_key(|apply| apply.number)
    }

    pub fn lineage(&self, id: &ChangeId, log: &Log) -> Lineage {
        let mut lineage = Lineage::default();
        let mut seen = BTreeSet::new();
        let mut pending = vec![id];
        while let Some(id) = pending.pop() {
            let Some(change) = self.get(id) else { continue };
            if !seen.insert(id) {
                continue;
            }
            if self.applied_by(id, log).is_some() {
                lineage.applied.push(id.clone());
            } else {
                lineage.unapplied.push(id.clone());
                seen.extend(&change.already_applied);
                pending.extend(change.parents.iter().rev());
            }
        }
        lineage
    }
}
