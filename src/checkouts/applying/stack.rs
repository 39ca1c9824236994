//! Merges the candidates onto the user's files, one on top of another, and writes nothing.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::candidate::Candidate;
use crate::api::ApplyParams;
use crate::checkouts::copies::{Outstanding, Reading};
use crate::checkouts::disk::names;
use crate::checkouts::error::{CheckoutError, Result};
use crate::checkouts::merges::{Adjoining, Merge, Merged, OnConflict};
use crate::checkouts::readiness::lockfiles;
use crate::checkouts::repository::{Origin, Repository, UsersFiles};
use crate::checkouts::snapshots::FileEdit;
use crate::core::review::apply::{self as decision, Decision, Evidence, Facts};
use crate::core::review::{Apply, Log, Refusal};
use crate::core::{Snapshot, globs};

const LABELS: [&str; 2] = ["yours", "the task's"];

/// One candidate, merged onto those before it.
pub struct Layer {
    pub facts: Facts,
    /// Its entry in the log. `before` and `after` are empty if it brings nothing.
    pub apply: Apply,
    /// What it brings leads from the first to the second.
    pub brought: [Snapshot; 2],
    pub marked: Vec<String>,
    pub joined: Vec<String>,
    /// Some of those are not joined by the user's own `merge=union`.
    pub needs_a_pass: bool,
    pub excluded: Vec<String>,
}

pub struct Stack {
    /// The user's files.
    pub before: Snapshot,
    pub after: Snapshot,
    /// One for each candidate.
    pub layers: Vec<std::result::Result<Layer, Refusal>>,
}

pub struct Stacking<'a> {
    pub repository: &'a Repository,
    pub origin: &'a Origin,
    pub users: &'a UsersFiles,
    pub branch: &'a str,
    pub params: &'a ApplyParams,
    pub candidates: &'a [Arc<Candidate>],
    /// By a candidate's place, the failure that it has been found to cause.
    pub blamed: &'a BTreeMap<usize, Evidence>,
    /// By a candidate's place, the files that something on the disk is in the way of.
    pub obstructed: BTreeMap<usize, Vec<String>>,
    /// Lines that two of them add at the same place are both kept.
    pub may_join: bool,
}

impl Stacking<'_> {
    pub fn run(&self) -> Result<Stack> {
        let mut log = self.repository.log()?;
        let before = self.files_to_merge_into(&log)?;
        let mut stack = Stack { after: before.clone(), before, layers: Vec::new() };
        for at in 0..self.candidates.len() {
            let layer = self.layer(at, &stack, &log)?;
            if let Some(Layer { apply, .. }) = layer.as_ref().ok().filter(|it| !it.apply.changes.is_empty()) {
                if !apply.after.is_empty() {
                    stack.after = apply.after.clone();
                }
                log.add(apply.clone());
            }
            stack.layers.push(layer);
        }
        Ok(stack)
    }

    fn outstanding(&self, candidate: &Candidate, log: &Log) -> Result<Outstanding> {
        let Candidate { folder, history, step, .. } = candidate;
        Reading::supposing(log.clone(), folder, history, self.repository.git.clone())
            .outstanding(&step.change)
    }

    fn files_to_merge_into(&self, log: &Log) -> Result<Snapshot> {
        let mut incoming = Vec::new();
        let mut unmatched: Vec<_> = self.params.exclude.iter().collect();
        for candidate in self.candidates {
            let Outstanding { from, to, .. } = self.outstanding(candidate, log)?;
            let edits = self.repository.store.edits(&from, &to)?;
            unmatched.retain(|glob| matching(std::slice::from_ref(glob), candidate, &edits).is_empty());
            incoming.extend(edits);
        }
        // A mistyped glob would let in the very file that it was meant to keep out.
        if let Some(glob) = unmatched.first().filter(|_| !incoming.is_empty()) {
            return Err(CheckoutError::Unsupported(format!(
                "nothing was applied, because `exclude` has {glob:?}, which matches no changed file; \
                 `dsh.tasks.diff` lists them"
            )));
        }
        self.repository.files_to_merge_into(self.origin, self.users, &incoming)
    }

    fn layer(&self, at: usize, stack: &Stack, log: &Log) -> Result<std::result::Result<Layer, Refusal>> {
        let (candidate, store) = (&self.candidates[at], &self.repository.store);
        let outstanding = self.outstanding(candidate, log)?;
        let mut facts = candidate.facts.clone();
        facts.differs_from_what_was_read =
            self.params.snapshot.as_ref().is_some_and(|read| *read != outstanding.name());
        let Outstanding { from, mut to, .. } = outstanding;
        let mut excluded = Vec::new();
        let ApplyParams { exclude, choices, .. } = self.params;
        if !exclude.is_empty() || !choices.left_out.is_empty() {
            let edits = store.edits(&to, &from)?;
            let mut left_out: HashSet<_> = matching(exclude, candidate, &edits).into_iter().collect();
            left_out.extend(choices.left_out.iter().cloned());
            let (way_back, kept): (Vec<_>, Vec<_>) =
                edits.into_iter().partition(|edit| left_out.contains(&edit.path));
            let displaced = displaced_by(&way_back, &kept);
            if !displaced.is_empty() {
                return Ok(Err(Refusal::Inseparable(displaced)));
            }
            excluded = way_back.iter().map(|edit| edit.path.clone()).collect();
            to = store.edited(Some(&to), &way_back)?;
            for paths in [&mut facts.protected, &mut facts.unresolved, &mut facts.conflicts] {
                paths.retain(|path| !left_out.contains(path));
            }
        }
        facts.brings_nothing = from == to;
        let other_branch = candidate.history.branch.clone().filter(|then| then != self.branch);
        facts.moved = other_branch.map(|then| (then, self.branch.into()));
        facts.conflicts.extend(self.obstructed.get(&at).into_iter().flatten().cloned());
        facts.evidence = self.blamed.get(&at).copied().unwrap_or_default();
        let apply = Apply {
            number: log.next_number(),
            task: candidate.task.clone(),
            changes: candidate.history.changes.lineage(&candidate.step.change, log).unapplied,
            branch: self.branch.into(),
            ..Apply::default()
        };
        let (marked, joined) = (facts.unresolved.clone(), Vec::new());
        let mut layer =
            Layer { facts, apply, brought: [from, to], marked, joined, needs_a_pass: false, excluded };
        if !layer.facts.brings_nothing {
            self.merge(&mut layer, stack)?;
        }
        Ok(match decision::decide(&layer.facts) {
            Decision::Refuse(refusal) => Err(refusal),
            Decision::Apply(_) | Decision::CheckFirst => Ok(layer),
        })
    }

    fn merge(&self, layer: &mut Layer, stack: &Stack) -> Result<()> {
        let (store, [from, to]) = (&self.repository.store, &layer.brought);
        let strictly = Merge::without_markers(store, OnConflict::Refuse);
        let mut merged = strictly.run(from, &stack.after, to)?;
        if let Err(conflicts) = &merged {
            let united = self.origin.united_among(&self.repository.git, conflicts)?;
            let mut joinable = Vec::new();
            if self.may_join && stack.after != stack.before {
                // What collides with the user's own edits is not joined.
                let with_the_user = strictly.run(from, &stack.before, to)?.err().unwrap_or_default();
                let is_between_tasks = |path: &&String| !with_the_user.contains(path);
                joinable.extend(conflicts.iter().filter(is_between_tasks).cloned());
                joinable
                    .retain(|path| lockfiles::command_to_remake(path).is_none() && !united.contains(path));
            }
            joinable.extend(united.iter().cloned());
            let on_conflict = if self.params.markers { OnConflict::Mark } else { OnConflict::Refuse };
            if !joinable.is_empty() || self.params.markers {
                let merge = Merge::new(store, on_conflict, LABELS).allowing(Adjoining::Additions, &joinable);
                merged = merge.run(from, &stack.after, to)?;
            }
            joinable.retain(|path| merged.as_ref().is_ok_and(|merged| !merged.marked.contains(path)));
            layer.needs_a_pass = joinable.iter().any(|path| !united.contains(path));
            layer.joined = joinable;
        }
        match merged {
            Ok(Merged { snapshot, marked, .. }) => {
                layer.marked.splice(..0, marked);
                layer.apply.before = stack.after.clone();
                layer.apply.after = snapshot;
            }
            Err(conflicts) => layer.facts.conflicts.extend(conflicts),
        }
        Ok(())
    }
}

fn matching(patterns: &[String], candidate: &Candidate, edits: &[FileEdit]) -> Vec<String> {
    globs::matching(patterns, &candidate.history.subdirectory, edits.iter().map(|edit| edit.path.as_str()))
}

/// The kept files that could not stay, because a file that comes back is their directory, or lies beneath them.
fn displaced_by(way_back: &[FileEdit], kept: &[FileEdit]) -> Vec<String> {
    let restored: HashSet<_> =
        way_back.iter().filter(|edit| edit.new.is_some()).map(|edit| edit.path.as_str()).collect();
    let directories: HashSet<_> = restored.iter().flat_map(|path| names::parents(path)).collect();
    let is_displaced = |path: &&str| {
        directories.contains(path) || names::parents(path).any(|parent| restored.contains(parent))
    };
    let present = kept.iter().filter(|edit| edit.old.is_some()).map(|edit| edit.path.as_str());
    present.filter(is_displaced).map(Into::into).collect()
}
