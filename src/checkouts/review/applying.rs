//! An apply of one or more tasks of one repository, from its first attempt to its report.

use std::sync::Arc;

use super::calls::{Review, warnings};
use super::results::Results;
use crate::api::params::Warned;
use crate::api::{
    ApplyParams, Check, CheckVerdict, CheckoutResult, ErrorKind, RpcError, RpcResult, bad_params,
};
use crate::checkouts::applying::{Applied, Attempt, Candidate, Checking, DueCheck, Progress};
use crate::checkouts::check_directories::Recipe;
use crate::checkouts::threads::Copies;
use crate::core::gates::{Command, Gates, Run, Stage};
use crate::core::reports::Report;
use crate::core::review::Refusal;
use crate::core::review::apply::{Activity, Evidence};
use crate::core::{Caller, Record, globs};
use crate::home::Home;

const UNCHECKED: &str = "the check has not run on the merged result, so these changes are unchecked";

pub struct Applying<'a> {
    copies: &'a Copies,
    params: &'a ApplyParams,
    members: Vec<Member<'a>>,
    pub progress: Progress,
}

struct Member<'a> {
    review: Review<'a>,
    /// The task whose check speaks for its changes.
    deciding: Record,
    /// The commands that the apply may run for it.
    gates: Gates,
    candidate: Arc<Candidate>,
    /// The run that it has been blamed for.
    failure: Option<Check>,
}

impl<'a> Applying<'a> {
    /// Refuses what no task could be applied with.
    pub fn check_params(params: &ApplyParams) -> RpcResult<()> {
        if params.no_check && (params.check || params.check_with.is_some()) {
            return Err(bad_params("`noCheck` excludes `check` and `checkWith`; pass one or the other"));
        }
        if params.snapshot.is_some() && params.task_ids.len() > 1 {
            return Err(bad_params("a `snapshot` names one task's changes; apply that task by itself"));
        }
        globs::compile("exclude", &params.exclude).map(drop).map_err(bad_params)
    }

    pub fn new(copies: &'a Copies, params: &'a ApplyParams, can_run_checks: bool) -> Self {
        Self {
            copies,
            params,
            members: Vec::new(),
            progress: Progress { can_run_checks, ..Progress::default() },
        }
    }

    /// `deciding` is the task whose check speaks for the changes of `review`.
    pub async fn add(
        &mut self,
        home: &Home,
        caller: &Caller,
        review: Review<'a>,
        deciding: Record,
        activity: Activity,
    ) -> RpcResult<()> {
        let mut gates = gates_of_an_apply(&deciding, self.params)?;
        // The task's own comes first, since its evidence is stored under that.
        if gates.requirements.callers_path.is_none() && self.params.check_with.is_some() {
            gates.requirements.callers_path = caller.path.clone();
        }
        let origin = self.copies.checkouts.origin_of(&review.step.copy).unwrap_or_default();
        let order = deciding.order(&gates, Stage::After, None);
        let checking = Checking {
            activity,
            own_check: deciding.gates.as_ref().map(|gates| gates.own_check()).unwrap_or_default(),
            recipe: Recipe::of(&order, home.trusts(origin.as_ref())).filter(|_| gates.checks()),
        };
        let (step, params) = (review.step.clone(), self.params.clone());
        let candidate =
            self.copies.run(move |checkouts| checkouts.candidate(&step, &params, checking)).await?;
        self.members.push(Member { review, deciding, gates, candidate: candidate.into(), failure: None });
        Ok(())
    }

    /// Returns the checks that have to run first. If there are none, `results` has each task's.
    pub async fn attempt(&self, results: &mut Results) -> RpcResult<Vec<DueCheck>> {
        let candidates: Vec<_> = self.members.iter().map(|member| member.candidate.clone()).collect();
        let (params, progress) = (self.params.clone(), self.progress.clone());
        match self.copies.run(move |checkouts| checkouts.apply(&candidates, &params, &progress)).await? {
            Attempt::CheckFirst(due) => return Ok(due),
            Attempt::Done(outcomes) => {
                for (member, outcome) in self.members.iter().zip(outcomes) {
                    let result = match outcome {
                        Ok(applied) => Ok(member.report(applied, self.params)),
                        Err(refusal) => Err(member.refusal(refusal)),
                    };
                    results.set(&member.review.step.task, result);
                }
            }
        }
        Ok(Vec::new())
    }

    /// The task that a due check is run for, and the commands to run.
    pub fn owner_of(&self, due: &DueCheck) -> (&Record, &Gates) {
        let member = &self.members[due.owner];
        (&member.deciding, &member.gates)
    }

    /// The next attempt refuses the task at this place, and goes on without it.
    pub fn blame(&mut self, at: usize, evidence: Evidence, failure: Option<Check>) {
        self.progress.blamed.insert(at, evidence);
        self.members[at].failure = failure;
    }
}

impl Member<'_> {
    fn refusal(&self, refusal: Refusal) -> RpcError {
        let run = match refusal {
            Refusal::CheckFailed | Refusal::CheckFailedAsBefore | Refusal::CheckNotRun => {
                self.deciding.check(None)
            }
            Refusal::FailsWhenMerged { .. } | Refusal::OldFailures | Refusal::WorseWhenMerged => {
                self.failure.clone()
            }
            _ => None,
        };
        RpcError::from(refusal).with(|data| data.check = run)
    }

    fn report(&self, applied: Applied, params: &ApplyParams) -> Warned<CheckoutResult> {
        let Applied { files, marked, joined, excluded, verdict, run } = applied;
        let mut result = CheckoutResult { marked, joined, excluded, ..self.review.result(files) };
        let command = self.gates.requirements.check.as_ref().map(|command| command.text.clone());
        let own = self.deciding.check(None).map(Check::without_output).filter(|_| !result.files.is_empty());
        result.check = match verdict {
            None => own.filter(|check| check.command.is_none()),
            Some(verdict) => {
                let own = own.filter(|own| own.command == command).unwrap_or_default();
                let has_failed = verdict == CheckVerdict::Stale && own.verdict == Some(CheckVerdict::Failed);
                let is_of_other_files = verdict == CheckVerdict::Stale || !result.excluded.is_empty();
                let mut own = if is_of_other_files { own.without_findings() } else { own };
                if run.is_some() {
                    own.timed_out_after_ms = None;
                    own.protected.clear();
                }
                Some(Check {
                    verdict: Some(if has_failed { CheckVerdict::Failed } else { verdict }),
                    exit_code: run.as_deref().map_or(own.exit_code, Run::exit_code),
                    tests: run.as_ref().and_then(|run| run.report.as_deref()).map(Report::counts),
                    rests_on: run.map(|run| run.rests_on).unwrap_or_default(),
                    command,
                    ..own
                })
            }
        };
        let mut warnings = warnings(&result.checkout);
        if verdict == Some(CheckVerdict::Stale) && !params.dry_run {
            warnings.push(UNCHECKED.into());
        }
        Warned { warnings, result }
    }
}

fn gates_of_an_apply(deciding: &Record, params: &ApplyParams) -> RpcResult<Gates> {
    let mut gates = deciding.gates.as_deref().cloned().unwrap_or_default();
    gates.requirements.allows_old_failures |= params.allow_old_failures;
    if let Some(text) = params.check_with.clone() {
        gates.requirements.check = Some(Command { text, runs_at_the_root: false });
        gates.requirements.check_limits().map_err(bad_params)?;
    }
    if params.check && !gates.requirements.checks() {
        return Err(bad_params("this task has no check; name a command with `checkWith`")
            .of_kind(ErrorKind::CheckNone));
    }
    let skips_the_check = gates.skips_the_check && !params.check && params.check_with.is_none();
    Ok(Gates { requirements: gates.requirements, skips_the_check, ..Gates::default() })
}
