//! One attempt at an apply, of one task or of several. `core::review::apply` decides, and this gathers its facts.
//!
//! The user's files are read, merged with and written under one lock. A check takes too long for that,
//! so an attempt that needs one ends, and the next attempt finds the evidence under the merged snapshot.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::candidate::Candidate;
use super::stack::{Layer, Stack, Stacking};
use super::writes::despite_saves;
use crate::api::{ApplyParams, CheckVerdict, FileChange};
use crate::checkouts::check_directories::{Evidence, Subject, Surroundings};
use crate::checkouts::disk::{files, platform};
use crate::checkouts::error::Result;
use crate::checkouts::repository::{Journal, Outcome, Repository};
use crate::checkouts::snapshots::FileEdit;
use crate::core::Snapshot;
use crate::core::gates::Run;
use crate::core::review::apply::{self as decision, Decision, Facts};
use crate::core::review::{Checked, Original, Refusal};

/// What an apply's earlier attempts have led to.
#[derive(Clone, Default)]
pub struct Progress {
    /// False while DSH is closed.
    pub can_run_checks: bool,
    /// How many merged results have been checked without a task being found at fault.
    pub checks: usize,
    /// By a due check's name, what came of it.
    pub runs: HashMap<String, decision::Evidence>,
    /// By a candidate's place, the failure that it has been found to cause.
    pub blamed: BTreeMap<usize, decision::Evidence>,
}

pub enum Attempt {
    /// One for each candidate.
    Done(Vec<std::result::Result<Applied, Refusal>>),
    CheckFirst(Vec<DueCheck>),
}

/// A check that has to run on the merged result.
pub struct DueCheck {
    pub name: String,
    /// The place of the first candidate that has it.
    pub owner: usize,
    /// Those of all that have it.
    pub sharers: Vec<usize>,
    pub subject: Subject,
    /// The place of each candidate that is in that result, with the files up to it.
    pub layers: Vec<(usize, Snapshot)>,
}

#[derive(Debug, Default)]
pub struct Applied {
    pub files: Vec<FileChange>,
    /// Those that have conflict markers.
    pub marked: Vec<String>,
    pub joined: Vec<String>,
    pub excluded: Vec<String>,
    pub verdict: Option<CheckVerdict>,
    /// The run that the verdict comes from, if any.
    pub run: Option<Box<Run>>,
}

/// What is known of one of the candidates' distinct checks.
struct Known {
    owner: usize,
    name: String,
    evidence: Option<Evidence>,
}

impl Repository {
    /// The candidates are all of this repository.
    pub fn apply(
        &self,
        candidates: &[Arc<Candidate>],
        params: &ApplyParams,
        progress: &Progress,
    ) -> Result<Attempt> {
        despite_saves(|| {
            let origin = self.origin()?;
            let _exclusive = self.lock_settled(&origin)?;
            let mut stacking = Stacking {
                repository: self,
                users: &self.record_users_files(&origin)?,
                branch: &origin.branch(&self.git)?,
                origin: &origin,
                params,
                candidates,
                blamed: &progress.blamed,
                obstructed: BTreeMap::new(),
                may_join: candidates.iter().any(|candidate| candidate.recipe.is_some()),
            };
            loop {
                if let Some(attempt) = stacking.attempt(progress)? {
                    return Ok(attempt);
                }
            }
        })
    }
}

impl Stacking<'_> {
    /// `None` if it has found that a candidate must stay out, and is to be called again.
    fn attempt(&mut self, progress: &Progress) -> Result<Option<Attempt>> {
        let mut stack = self.run()?;
        let writes = match self.repository.writes_between(self.origin, &stack.before, &stack.after)? {
            Ok(writes) => writes,
            Err(obstructed) => return self.note_obstructed(&stack, obstructed).map(|()| None),
        };
        let is_marked = stack.layers.iter().flatten().any(|layer| !layer.marked.is_empty());
        let merged = (stack.before.clone(), stack.after.clone());
        let layers: Vec<_> = bringing(&stack).map(|(at, layer)| (at, layer.apply.after.clone())).collect();
        let (mut known, mut due, mut results) = (Vec::new(), Vec::<DueCheck>::new(), Vec::new());
        for (at, layer) in stack.layers.iter_mut().enumerate() {
            let layer = match layer {
                Ok(layer) => layer,
                Err(refusal) => {
                    results.push(Err(refusal.clone()));
                    continue;
                }
            };
            let check =
                if layer.facts.brings_nothing { None } else { self.known_of(at, &merged, &mut known)? };
            let facts = Facts {
                is_marked,
                evidence: check.map_or(decision::Evidence::NoCheck, |check| standing_of(check, progress)),
                can_run_checks: progress.can_run_checks,
                checks: progress.checks,
                ..layer.facts.clone()
            };
            match (decision::decide(&facts), check) {
                (Decision::Apply(verdict), _) => results.push(Ok(self.settle(at, layer, verdict, check))),
                (Decision::Refuse(refusal), _) => results.push(Err(refusal)),
                (Decision::CheckFirst, Some(check)) if due.iter().all(|due| due.name != check.name) => {
                    let subject = self.subject_of(at, &merged);
                    due.push(DueCheck {
                        name: check.name.clone(),
                        owner: at,
                        sharers: vec![at],
                        subject,
                        layers: layers.clone(),
                    });
                }
                (Decision::CheckFirst, check) => {
                    let shared = due.iter_mut().find(|due| check.is_some_and(|check| check.name == due.name));
                    shared.into_iter().for_each(|due| due.sharers.push(at));
                }
            }
        }
        if !due.is_empty() {
            return Ok(Some(Attempt::CheckFirst(due)));
        }
        // The merged result has all of them in it, so it cannot be written without one.
        if let Some(refusal) = layers.iter().find_map(|(at, _)| results[*at].as_ref().err().cloned()) {
            layers.iter().for_each(|(at, _)| results[*at] = Err(refusal.clone()));
            return Ok(Some(Attempt::Done(results)));
        }
        let has_a_pass = results.iter().flatten().any(|applied| applied.run.is_some());
        if !has_a_pass
            && !self.params.dry_run
            && stack.layers.iter().flatten().any(|layer| layer.needs_a_pass)
        {
            self.may_join = false;
            return Ok(None);
        }
        for (at, layer) in bringing(&stack) {
            if let Ok(applied) = &mut results[at] {
                applied.files = self.repository.store.summary(&layer.brought[0], &layer.brought[1])?;
            }
        }
        if !self.params.dry_run {
            self.write(stack, writes, &results)?;
        }
        Ok(Some(Attempt::Done(results)))
    }

    fn note_obstructed(&mut self, stack: &Stack, mut paths: Vec<String>) -> Result<()> {
        let mut first = None;
        for (at, Layer { apply, .. }) in bringing(stack) {
            first = first.or(Some(at));
            let edits = self.repository.store.edits(&apply.before, &apply.after)?;
            if paths.iter().any(|path| edits.iter().any(|edit| edit.path == *path)) {
                paths.retain(|path| edits.iter().any(|edit| edit.path == *path));
                first = Some(at);
                break;
            }
        }
        self.obstructed.extend(first.map(|at| (at, paths)));
        Ok(())
    }

    fn subject_of(&self, at: usize, (before, after): &(Snapshot, Snapshot)) -> Subject {
        Subject { base: before.clone(), end: after.clone(), ..self.candidates[at].subject.clone() }
    }

    /// `None` if the candidate has no check. Those that share one look its evidence up once.
    fn known_of<'a>(
        &self,
        at: usize,
        merged: &(Snapshot, Snapshot),
        known: &'a mut Vec<Known>,
    ) -> Result<Option<&'a Known>> {
        let own = &self.candidates[at];
        let Some(recipe) = own.recipe.clone() else { return Ok(None) };
        let is_the_same = |known: &Known| {
            let other = &self.candidates[known.owner];
            other.recipe == own.recipe && other.history.subdirectory == own.history.subdirectory
        };
        if !known.iter().any(is_the_same) {
            let subject = self.subject_of(at, merged);
            let found = Surroundings::of(self.repository, self.origin, &self.users.listing, subject, recipe)?;
            known.push(Known { owner: at, name: found.name(), evidence: found.evidence() });
        }
        Ok(known.iter().find(|known| is_the_same(known)))
    }

    /// Notes the verdict in the layer's entry for the log.
    fn settle(
        &self,
        at: usize,
        layer: &mut Layer,
        verdict: Option<CheckVerdict>,
        check: Option<&Known>,
    ) -> Applied {
        let evidence = check.and_then(|check| check.evidence.clone());
        let run = evidence.map(Evidence::into_run).filter(|_| verdict != Some(CheckVerdict::Stale));
        let mut checked = Vec::new();
        if let (Some(recipe), Some(verdict), Some(run)) = (&self.candidates[at].recipe, verdict, &run) {
            checked.push(Checked {
                command: recipe.check.text.clone(),
                verdict,
                rests_on: run.rests_on.clone(),
            });
        }
        layer.apply.checked = Some(checked);
        Applied {
            files: Vec::new(),
            marked: if layer.facts.brings_nothing { Vec::new() } else { layer.marked.clone() },
            joined: layer.joined.clone(),
            excluded: layer.excluded.clone(),
            verdict,
            run: run.map(Box::new),
        }
    }

    fn write(
        &self,
        stack: Stack,
        mut writes: Vec<FileEdit>,
        results: &[std::result::Result<Applied, Refusal>],
    ) -> Result<()> {
        let places: HashMap<_, _> =
            writes.iter().enumerate().map(|(at, write)| (write.path.clone(), at)).collect();
        let mut applies = Vec::new();
        for ((candidate, layer), applied) in self.candidates.iter().zip(stack.layers).zip(results) {
            let (Ok(Layer { mut apply, .. }), Ok(applied)) = (layer, applied) else { continue };
            let paths = applied.files.iter().flat_map(|file| file.from.iter().chain([&file.path]));
            for at in paths.filter_map(|path| places.get(path)) {
                let write = &mut writes[*at];
                take_permissions_from_the_copy(candidate, write)?;
                apply.originals.extend(original_of(write).map(|original| (write.path.clone(), original)));
            }
            applies.extend(Some(apply).filter(|apply| !apply.changes.is_empty()));
        }
        match (applies.is_empty(), writes.is_empty()) {
            (true, _) => Ok(()),
            (false, true) => self.repository.add_to_log(&Outcome::Applied(applies)),
            (false, false) => {
                let journal =
                    Journal { writes, branch: self.branch.into(), outcome: Outcome::Applied(applies) };
                self.repository.write(self.origin, &journal)
            }
        }
    }
}

/// The layers that are in the merged result, each with its place.
fn bringing(stack: &Stack) -> impl Iterator<Item = (usize, &Layer)> {
    let layers = stack.layers.iter().enumerate().filter_map(|(at, layer)| Some((at, layer.as_ref().ok()?)));
    layers.filter(|(_, layer)| !layer.facts.brings_nothing)
}

/// A snapshot knows only whether a file is executable, and a new key must not become readable by all.
fn take_permissions_from_the_copy(candidate: &Candidate, write: &mut FileEdit) -> Result<()> {
    let (None, Some(new)) = (&write.old, &mut write.new) else { return Ok(()) };
    let in_the_copy = files::inspect(&candidate.folder.copy().join(&write.path))?.filter(|it| it.is_file());
    let of_a_step = candidate.history.gathered.private_files.get(&write.path).copied();
    for mode in in_the_copy.map(|found| platform::mode(&found)).into_iter().chain(of_a_step) {
        // For its owner it stays as it was checked.
        new.mode &= mode | 0o700;
    }
    Ok(())
}

/// What a snapshot does not keep of the file that is replaced.
fn original_of(write: &FileEdit) -> Option<Original> {
    match write.old.as_ref()? {
        old if old.link => Some(Original::Link(old.id.clone())),
        old if ![0o644, 0o755].contains(&old.mode) => Some(Original::Permissions(old.mode)),
        _ => None,
    }
}

/// An earlier failure refuses nothing, since its cause may have been outside the files.
fn standing_of(check: &Known, progress: &Progress) -> decision::Evidence {
    let of_this_apply = progress.runs.get(&check.name).copied();
    match (check.evidence.as_ref().filter(|evidence| evidence.run.has_passed()), of_this_apply) {
        (_, Some(failed)) if failed != decision::Evidence::Passed => failed,
        (Some(evidence), _) if evidence.is_flaky => {
            decision::Evidence::Flaky { is_of_this_apply: of_this_apply.is_some() }
        }
        (Some(_), _) => decision::Evidence::Passed,
        (None, _) => decision::Evidence::Missing,
    }
}
