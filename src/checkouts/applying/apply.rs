//! One attempt at an apply: it gathers the facts, asks `core::review::apply::decide`, and writes if that says so.
//!
//! The user's files are read, merged with and written under one lock. A check takes too long for that,
//! so an attempt that needs one ends, and the next attempt finds the evidence under the merged snapshot.

use super::writes::{Proposal, despite_saves};
use crate::api::{ApplyParams, CheckVerdict, FileChange};
use crate::checkouts::check_directories::{Evidence, Recipe, Subject, Surroundings};
use crate::checkouts::copies::{OpenCopy, Step};
use crate::checkouts::disk::{files, platform};
use crate::checkouts::error::Result;
use crate::checkouts::merges::OnConflict;
use crate::checkouts::repository::{Journal, Outcome};
use crate::checkouts::snapshots::FileEdit;
use crate::core::gates::Run;
use crate::core::review::apply::{self as decision, Activity, Decision, Facts, OwnCheck, Wish};
use crate::core::review::{Apply, Checked, Refusal};
use crate::core::{Snapshot, TaskId};

/// What an attempt is told about the task's check, and about who is in its copy.
#[derive(Clone, Default)]
pub struct Checking {
    pub activity: Activity,
    pub own_check: OwnCheck,
    pub recipe: Option<Recipe>,
    pub can_run: bool,
    pub checks: usize,
    /// The merged snapshot on which this apply has last run the check, and what came of that.
    pub last_run: Option<(Snapshot, decision::Evidence)>,
}

#[derive(Debug)]
pub enum Attempt {
    Applied(Applied),
    CheckFirst(Subject),
}

#[derive(Debug, Default)]
pub struct Applied {
    pub files: Vec<FileChange>,
    /// Those that have conflict markers.
    pub marked: Vec<String>,
    pub verdict: Option<CheckVerdict>,
    /// The run that the verdict comes from, if any.
    pub run: Option<Box<Run>>,
}

impl OpenCopy {
    pub fn apply(&mut self, params: &ApplyParams, checking: &Checking) -> Result<Attempt> {
        let task = TaskId::new(&params.task_id);
        let at = self.history.step_of(&self.folder.id, &task);
        let mut facts = Facts {
            wish: Wish::of(params),
            is_discarded: self.reading()?.is_discarded(&self.history.steps[at]),
            activity: checking.activity.clone(),
            own_check: checking.own_check,
            can_run_checks: checking.can_run,
            checks: checking.checks,
            ..Facts::default()
        };
        if let Some(refusal) = decision::refusal_at_sight(&facts) {
            return Err(refusal.into());
        }
        self.current_step(&task)?;
        if self.history.steps[at].is_open {
            // Nobody is at work, so its task has ended, and that could not be recorded then.
            self.seal(&task)?;
        }
        let step = self.history.steps[at].clone();
        facts.protected = self.protected_files_changed_by(&step)?;
        despite_saves(|| self.attempt(params, checking, &step, facts.clone()))
    }

    fn attempt(
        &self,
        params: &ApplyParams,
        checking: &Checking,
        step: &Step,
        mut facts: Facts,
    ) -> Result<Attempt> {
        let repository = &self.repository;
        let origin = self.origin()?;
        let _exclusive = repository.lock_settled(&origin)?;
        let reading = self.reading()?;
        let outstanding = reading.outstanding(&step.change)?;
        let change = self.history.change(&step.change);
        let branch = origin.branch(&repository.git)?;
        facts.differs_from_what_was_read =
            params.snapshot.as_ref().is_some_and(|read| *read != outstanding.name());
        facts.brings_nothing = outstanding.is_empty();
        facts.moved =
            self.history.branch.clone().filter(|then| *then != branch).map(|then| (then, branch.clone()));
        facts.unresolved = change.unresolved.clone();
        facts.conflicts = change.overwritten.clone();

        let (mut proposal, mut evidence) = (None, None);
        if !facts.brings_nothing {
            let users = repository.record_users_files(&origin)?;
            let on_conflict = if params.markers { OnConflict::Mark } else { OnConflict::Refuse };
            match repository.propose(&origin, &users, [&outstanding.from, &outstanding.to], on_conflict)? {
                Ok(proposed) => proposal = Some(proposed),
                Err(conflicts) => facts.conflicts.extend(conflicts),
            }
            if let Some((proposal, recipe)) = proposal.as_ref().zip(checking.recipe.as_ref()) {
                let subject = self.subject_of(proposal);
                evidence = Surroundings::of(repository, &origin, &users.listing, subject, recipe.clone())?
                    .evidence();
                facts.is_marked = !proposal.marked.is_empty() || !change.unresolved.is_empty();
                facts.evidence = standing_of(evidence.as_ref(), checking, &proposal.after);
            }
        }
        let verdict = match (decision::decide(&facts), &proposal) {
            (Decision::Refuse(refusal), _) => return Err(refusal.into()),
            (Decision::CheckFirst, Some(proposal)) => {
                return Ok(Attempt::CheckFirst(self.subject_of(proposal)));
            }
            (Decision::CheckFirst, None) => return Err(Refusal::Conflict(facts.conflicts).into()),
            (Decision::Apply(verdict), _) => verdict,
        };

        let run = evidence.map(Evidence::into_run).filter(|_| verdict != Some(CheckVerdict::Stale));
        let checked =
            checking.recipe.as_ref().zip(verdict).zip(run.as_ref()).map(|((recipe, verdict), run)| Checked {
                command: recipe.check.text.clone(),
                verdict,
                rests_on: run.rests_on.clone(),
            });
        let apply = Apply {
            number: reading.log.next_number(),
            task: TaskId::new(&params.task_id),
            changes: self.history.changes.lineage(&step.change, &reading.log).unapplied,
            branch: branch.clone(),
            checked: Some(Vec::from_iter(checked)),
            ..Apply::default()
        };
        let Some(mut proposal) = proposal else {
            if !params.dry_run && !apply.changes.is_empty() {
                repository.add_to_log(&Outcome::Applied(vec![apply]))?;
            }
            return Ok(Attempt::Applied(Applied::default()));
        };
        let files = repository.store.summary(&outstanding.from, &outstanding.to)?;
        if !params.dry_run {
            self.take_permissions_from_the_copy(&mut proposal.writes)?;
            let apply = Apply {
                originals: proposal.originals(),
                before: proposal.before,
                after: proposal.after,
                ..apply
            };
            repository.write(
                &origin,
                &Journal { writes: proposal.writes, branch, outcome: Outcome::Applied(vec![apply]) },
            )?;
        }
        Ok(Attempt::Applied(Applied {
            files,
            marked: [proposal.marked, change.unresolved].concat(),
            verdict,
            run: run.map(Box::new),
        }))
    }

    fn subject_of(&self, proposal: &Proposal) -> Subject {
        self.subject(proposal.before.clone(), proposal.after.clone())
    }

    /// The files `end`, to be checked as a change to `base`.
    pub fn subject(&self, base: Snapshot, end: Snapshot) -> Subject {
        Subject {
            repository: self.history.repository.clone(),
            subdirectory: self.history.subdirectory.clone(),
            base,
            end,
            copy: self.folder.copy(),
            _hold: self.repository.hold(),
        }
    }

    /// A snapshot knows only whether a file is executable, and a new key must not become readable by all.
    fn take_permissions_from_the_copy(&self, writes: &mut [FileEdit]) -> Result<()> {
        for FileEdit { path, old, new } in writes {
            if let (None, Some(new)) = (old, new)
                && let Some(found) = files::inspect(&self.folder.copy().join(path))?.filter(|it| it.is_file())
            {
                // For its owner it stays as it was checked.
                new.mode &= platform::mode(&found) | 0o700;
            }
        }
        Ok(())
    }
}

/// An earlier failure refuses nothing, since its cause may have been outside the files.
fn standing_of(stored: Option<&Evidence>, checking: &Checking, merged: &Snapshot) -> decision::Evidence {
    let of_this_apply = checking.last_run.as_ref().filter(|(files, _)| files == merged).map(|(_, run)| *run);
    match (stored.filter(|evidence| evidence.run.has_passed()), of_this_apply) {
        (_, Some(failed)) if failed != decision::Evidence::Passed => failed,
        (Some(evidence), _) if evidence.is_flaky => {
            decision::Evidence::Flaky { is_of_this_apply: of_this_apply.is_some() }
        }
        (Some(_), _) => decision::Evidence::Passed,
        (None, _) => decision::Evidence::Missing,
    }
}
