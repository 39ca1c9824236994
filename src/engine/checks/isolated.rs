//! The check of an isolated task. It runs in a check directory, on a snapshot, and never in the agent's copy.

use std::sync::Arc;

use super::runner::{Errand, Role, Runner};
use super::shell::Ran;
use crate::api::RpcResult;
use crate::checkouts::{
    CheckDirectory, Evidence, FileEdit, Inspection, Preparation, Recipe, SetUpPlace, Subject, Surroundings,
};
use crate::core::StepRef;
use crate::core::gates::{self, Command, End, Run, Stage};

/// Which earlier evidence will do in place of a run.
#[derive(Clone, Copy, PartialEq)]
pub enum Reuse {
    AsAFirstRun,
    APass,
    None,
}

struct Checked {
    run: Run,
    subject: Subject,
    inspection: Inspection,
    /// Those of its rewrites that belong to the change.
    joining: Vec<FileEdit>,
}

impl Runner {
    /// The check on a task's result. What it rewrites may join the change, and it then runs once more.
    pub async fn check_result(&self, errand: Errand<'_>, step: &StepRef, reuse: Reuse) -> RpcResult<Run> {
        let mut way_back = Vec::new();
        if let Some((from, to)) = errand.order.way_back.clone().filter(|_| !errand.order.has_other_writers) {
            let step = step.clone();
            way_back = self.copies.run(move |checkouts| checkouts.edits_between(&step, &from, &to)).await?;
        }
        let mut checked = self.check_once(errand, step, way_back, reuse).await?;
        if !checked.joining.is_empty() && !errand.order.is_a_repeat && self.may_join(step) {
            checked = self.check_once(errand, step, checked.joining, reuse).await?;
        }
        let mut run = self.judge_result(errand, checked.run, checked.subject, checked.inspection).await;
        if run.has_failed() && run.exit_code().is_some() {
            let id = step.copy.clone();
            run.left_behind =
                self.copies.run(move |checkouts| checkouts.left_behind(&id)).await.unwrap_or_default();
        }
        Ok(run)
    }

    /// Nothing joins a change that the user already has.
    fn may_join(&self, step: &StepRef) -> bool {
        self.copies.checkouts.standing(step).applied_by.is_none()
    }

    async fn check_once(
        &self,
        errand: Errand<'_>,
        step: &StepRef,
        joining: Vec<FileEdit>,
        reuse: Reuse,
    ) -> RpcResult<Checked> {
        let (own, check) = (step.clone(), errand.order.requirements.check.clone());
        let looked =
            self.copies.run_slow(move |checkouts| checkouts.subject_after(&own, check.as_ref(), &joining));
        let (subject, inspection) = looked.await?;
        let (run, mut rewritten) = match inspection.protected.is_empty() {
            true => self.evidence_for(errand, subject.clone(), reuse).await?,
            false => (Run::of_protected(inspection.protected.clone()), Vec::new()),
        };
        match run.exit_code() {
            // A pass cannot rest on what it wrote into other files, since the user's run writes the same.
            Some(0) => rewritten.retain(|edit| inspection.changed.contains(&edit.path)),
            Some(_) => {}
            None => rewritten.clear(),
        }
        Ok(Checked {
            run: Run { files: Some(subject.end.clone()), ..run },
            subject,
            inspection,
            joining: rewritten,
        })
    }

    /// `None` if the order has no command to check with.
    pub async fn surroundings_of(
        &self,
        errand: Errand<'_>,
        subject: Subject,
    ) -> RpcResult<Option<Surroundings>> {
        let Some(recipe) = Recipe::of(errand.order, self.home.trusts(errand.project.as_ref())) else {
            return Ok(None);
        };
        self.copies.run_slow(move |checkouts| checkouts.surroundings(subject, recipe).map(Some)).await
    }

    /// The check on exactly these files, and what it rewrote of them.
    pub async fn evidence_for(
        &self,
        errand: Errand<'_>,
        subject: Subject,
        reuse: Reuse,
    ) -> RpcResult<(Run, Vec<FileEdit>)> {
        let Errand { order, stop, .. } = errand;
        let files = Some(subject.end.clone());
        let Some(surroundings) = self.surroundings_of(errand, subject).await? else {
            return Ok((Run { files, ..Run::new(End::Exited(0)) }, Vec::new()));
        };
        let surroundings = Arc::new(surroundings);
        let mut _turn = None;
        if reuse == Reuse::AsAFirstRun {
            _turn = stop.run_until_cancelled(self.turns.lock(&surroundings.name())).await;
        }
        let will_do = |known: &Evidence| match reuse {
            Reuse::AsAFirstRun => known.serves_as_a_first_run(),
            Reuse::APass => known.serves_as_a_pass() && !order.is_a_repeat,
            Reuse::None => false,
        };
        if let Some(known) = surroundings.evidence().filter(will_do) {
            return Ok((known.into_run(), Vec::new()));
        }
        let attempt = || self.run_in_a_check_directory(errand, surroundings.clone());
        let (run, rewritten) = self.among_others(errand, attempt).await?;
        let run = Run { files, ..run };
        if run.is_evidence() && !run.lacks_its_program() {
            let evidence = Evidence::new(
                run.clone(),
                surroundings.subject.base.clone(),
                order.is_a_repeat && run.has_passed(),
                !rewritten.is_empty(),
            );
            self.copies.run(move |_| surroundings.keep(&evidence)).await?;
        }
        Ok((run, rewritten))
    }

    async fn run_in_a_check_directory(
        &self,
        errand: Errand<'_>,
        surroundings: Arc<Surroundings>,
    ) -> RpcResult<(Ran, Vec<FileEdit>)> {
        let Recipe { check, setup, .. } = surroundings.recipe.clone();
        let mut directory =
            self.copies.run(move |checkouts| checkouts.take_check_directory(surroundings)).await?;
        let mut first_fill = directory.is_new.then(|| self.benches.of(errand.project).begin_first_fill());
        if directory.is_new {
            let root = directory.root().to_owned();
            self.shell.grant_while_empty(&root, errand.stop).await;
        }
        let mut has_succeeded = true;
        let place = loop {
            let (preparation, place);
            (directory, preparation, place) = self.prepare(directory, has_succeeded).await?;
            drop(first_fill.take());
            let ran = match (preparation, &setup) {
                (Preparation::SetUp, Some(setup)) => {
                    let mut ran = self.run_at(errand, &place, setup, Role::Preparation).await;
                    if ran.run.is_evidence() && !ran.run.has_passed() {
                        let why = gates::why_it_failed(&errand.order.requirements, Stage::Setup, &ran.run);
                        ran.run.end = End::NotStarted(why);
                    }
                    ran
                }
                (Preparation::Install { command, directory }, _) => {
                    let command = Command { text: command.into(), runs_at_the_root: false };
                    let mut ran = self
                        .run_at(errand, &SetUpPlace { directory, ..place }, &command, Role::Preparation)
                        .await;
                    // The installs are then taken from the copy, so the check can still run.
                    if matches!(ran.run.end, End::Blocked(_)) {
                        ran.run.end = End::Exited(1);
                    }
                    ran
                }
                _ => break place,
            };
            if !ran.run.is_evidence() {
                return Ok((ran, Vec::new()));
            }
            has_succeeded = ran.run.has_passed();
        };
        let mut ran = self.run_at(errand, &place, &check, Role::Check).await;
        if !ran.run.is_evidence() {
            return Ok((ran, Vec::new()));
        }
        let (rests_on, rewritten) =
            self.copies.run(move |_| Ok((directory.rests_on(), directory.rewritten()?))).await?;
        ran.run.rests_on = rests_on;
        Ok((ran, rewritten))
    }

    async fn prepare(
        &self,
        mut directory: CheckDirectory,
        has_succeeded: bool,
    ) -> RpcResult<(CheckDirectory, Preparation, SetUpPlace)> {
        let prepared = self.copies.run_slow(move |_| {
            let preparation = directory.prepare(has_succeeded)?;
            let place = directory.place();
            Ok((directory, preparation, place))
        });
        prepared.await
    }
}
