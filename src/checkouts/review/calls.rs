//! The calls themselves. Whoever makes them has checked that the task is the caller's.

use crate::api::params::Warned;
use crate::api::{
    ApplyParams, Check, CheckVerdict, Checkout, CheckoutResult, Code, DiffParams, ErrorKind, FileChange,
    RpcError, RpcResult, TaskDiff, UndoParams, bad_params,
};
use crate::checkouts::applying::{Applied, Attempt, Checking};
use crate::checkouts::check_directories::Recipe;
use crate::checkouts::error::CheckoutError;
use crate::checkouts::threads::Copies;
use crate::core::gates::{Command, Gates, Run, Stage};
use crate::core::reports::Report;
use crate::core::review::Refusal;
use crate::core::{Caller, CheckoutRef, Record, StepRef, TaskId};
use crate::home::Home;

const UNCHECKED: &str = "the check has not run on the merged result, so these changes are unchecked";

pub fn checkout_of(record: &Record) -> RpcResult<&CheckoutRef> {
    let message = "this task was not isolated, so its changes are already in its directory; next time pass `isolate: true`";
    record.checkout.as_ref().ok_or_else(|| bad_params(message).of_kind(ErrorKind::CheckoutNone))
}

pub struct Review<'a> {
    copies: &'a Copies,
    pub step: StepRef,
}

impl<'a> Review<'a> {
    pub fn of(copies: &'a Copies, record: &Record) -> RpcResult<Self> {
        Ok(Self {
            copies,
            step: StepRef { copy: checkout_of(record)?.id.clone(), task: TaskId::new(&record.id) },
        })
    }

    /// Whether the task's changes are the copy as it stands. An earlier task's are a snapshot, which nothing can disturb.
    pub fn reads_the_copy(&self) -> bool {
        self.copies.checkouts.is_latest(&self.step)
    }

    /// For what needs the copy's files themselves. `verb` says what that is.
    pub fn check_is_latest(&self, verb: &str) -> RpcResult<()> {
        if self.reads_the_copy() {
            return Ok(());
        }
        let latest = self.copies.checkouts.tasks_of(&self.step.copy).pop().unwrap_or_default();
        let message = format!("a later task has gone on in this copy; {verb} that one, {latest}");
        Err(Code::BUSY.error(message).of_kind(ErrorKind::CheckoutNotLatest))
    }

    /// A discard takes the whole copy, and whoever names an earlier task may not know of the later one.
    pub fn check_may_discard(&self) -> RpcResult<()> {
        let Some(later) = self.copies.checkouts.later_work(&self.step) else { return Ok(()) };
        let message = format!(
            "nothing was discarded, because a later task has unapplied changes in this copy; \
             apply or discard that one, {later}"
        );
        Err(Code::BUSY.error(message).of_kind(ErrorKind::CheckoutNotLatest))
    }

    pub async fn diff(&self, params: DiffParams) -> RpcResult<Warned<TaskDiff>> {
        let id = self.step.copy.clone();
        let result = self.copies.run(move |checkouts| checkouts.diff(&id, &params)).await?;
        Ok(Warned { result, warnings: warnings(&self.checkout()) })
    }

    /// The commands that an apply may run, and what it is told about them. `deciding` is the task whose check
    /// speaks for these changes.
    pub fn checking(
        &self,
        home: &Home,
        caller: &Caller,
        deciding: &Record,
        params: &ApplyParams,
    ) -> RpcResult<(Gates, Checking)> {
        let mut gates = gates_of_an_apply(deciding, params)?;
        // The task's own comes first, since its evidence is stored under that.
        gates.requirements.callers_path =
            gates.requirements.callers_path.or(caller.path.clone().filter(|_| params.check_with.is_some()));
        let origin = self.copies.checkouts.origin_of(&self.step.copy).unwrap_or_default();
        let order = deciding.order(&gates, Stage::After, None);
        let checking = Checking {
            own_check: deciding.gates.as_ref().map(|gates| gates.own_check()).unwrap_or_default(),
            recipe: Recipe::of(&order, home.trusts(origin.as_ref())).filter(|_| gates.checks()),
            ..Checking::default()
        };
        Ok((gates, checking))
    }

    pub async fn attempt(
        &self,
        params: &ApplyParams,
        checking: &Checking,
        deciding: &Record,
    ) -> RpcResult<Attempt> {
        let (id, params, checking) = (self.step.copy.clone(), params.clone(), checking.clone());
        let attempt = self.copies.run(move |checkouts| Ok(checkouts.apply(&id, &params, &checking))).await?;
        attempt.map_err(|error| match error {
            CheckoutError::Refused(
                Refusal::CheckFailed | Refusal::CheckFailedAsBefore | Refusal::CheckNotRun,
            ) => RpcError::from(error).with(|data| data.check = deciding.check(None)),
            other => other.into(),
        })
    }

    pub fn report(
        &self,
        applied: Applied,
        params: &ApplyParams,
        checking: &Checking,
        deciding: &Record,
    ) -> Warned<CheckoutResult> {
        let Applied { files, marked, verdict, run } = applied;
        let mut result = CheckoutResult { marked, ..self.result(files) };
        let command = checking.recipe.as_ref().map(|recipe| recipe.check.text.clone());
        let own = deciding.check(None).map(Check::without_output).filter(|_| !result.files.is_empty());
        result.check = match verdict {
            None => own.filter(|check| check.command.is_none()),
            Some(verdict) => {
                let own = own.filter(|own| own.command == command).unwrap_or_default();
                let has_failed = verdict == CheckVerdict::Stale && own.verdict == Some(CheckVerdict::Failed);
                let own = if verdict == CheckVerdict::Stale { own.without_findings() } else { own };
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

    pub async fn undo(&self, params: UndoParams) -> RpcResult<CheckoutResult> {
        let id = self.step.copy.clone();
        Ok(self.result(self.copies.run(move |checkouts| checkouts.undo(&id, &params)).await?))
    }

    pub async fn discard(&self) -> RpcResult<CheckoutResult> {
        let id = self.step.copy.clone();
        self.copies.run(move |checkouts| checkouts.discard(&id)).await?;
        Ok(self.result(Vec::new()))
    }

    fn checkout(&self) -> Checkout {
        self.copies.checkouts.standing(&self.step).checkout
    }

    fn result(&self, files: Vec<FileChange>) -> CheckoutResult {
        CheckoutResult {
            task_id: self.step.task.to_string(),
            checkout: self.checkout(),
            files,
            marked: Vec::new(),
            check: None,
        }
    }
}

fn gates_of_an_apply(deciding: &Record, params: &ApplyParams) -> RpcResult<Gates> {
    if params.no_check && (params.check || params.check_with.is_some()) {
        return Err(bad_params("`noCheck` excludes `check` and `checkWith`; pass one or the other"));
    }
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

fn warnings(checkout: &Checkout) -> Vec<String> {
    let warning = |path| format!("git ignores this file, so it is not applied; fetch it yourself: {path}");
    checkout.ignored.iter().map(warning).collect()
}
