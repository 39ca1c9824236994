//! The calls themselves. Whoever makes them has checked that the task is the caller's, and that it is at rest.

use super::copies::Copies;
use crate::api::params::Warned;
use crate::api::{
    ApplyParams, Check, CheckVerdict, Checkout, CheckoutResult, Code, DiffParams, FileChange, RpcResult,
    TaskDiff, UndoParams, bad_params,
};
use crate::core::{CheckoutRef, Record};

pub const STALE_CHECK: &str = "the copy has changed since its check passed, so these changes are unchecked";

pub fn checkout_of(record: &Record) -> RpcResult<&CheckoutRef> {
    let message = "this task was not isolated, so its changes are already in its directory; next time pass `isolate: true`";
    record.checkout.as_ref().ok_or_else(|| bad_params(message).of_kind("checkout/none"))
}

pub struct Review<'a> {
    copies: &'a Copies,
    pub copy_id: String,
    pub task_id: String,
}

impl<'a> Review<'a> {
    pub fn of(copies: &'a Copies, record: &Record) -> RpcResult<Self> {
        Ok(Self { copies, copy_id: checkout_of(record)?.id.clone(), task_id: record.id.clone() })
    }

    /// Whether the task's changes are the copy as it stands. An earlier task's are a snapshot, which nothing can disturb.
    pub fn reads_the_copy(&self) -> bool {
        self.copies.checkouts.is_latest(&self.copy_id, &self.task_id)
    }

    /// For what needs the copy's files themselves. `verb` says what that is.
    pub fn check_is_latest(&self, verb: &str) -> RpcResult<()> {
        if self.reads_the_copy() {
            return Ok(());
        }
        let latest = self.copies.checkouts.tasks_of(&self.copy_id).pop().unwrap_or_default();
        let message = format!("a later task has gone on in this copy; {verb} that one, {latest}");
        Err(Code::BUSY.error(message).of_kind("checkout/not-latest"))
    }

    /// A discard takes the whole copy, and whoever names an earlier task may not know of the later one.
    pub fn check_may_discard(&self) -> RpcResult<()> {
        let Some(later) = self.copies.checkouts.later_work(&self.copy_id, &self.task_id) else {
            return Ok(());
        };
        let message = format!(
            "nothing was discarded, because a later task has unapplied changes in this copy; \
             apply or discard that one, {later}"
        );
        Err(Code::BUSY.error(message).of_kind("checkout/not-latest"))
    }

    pub async fn diff(&self, params: DiffParams) -> RpcResult<Warned<TaskDiff>> {
        let id = self.copy_id.clone();
        let result = self.copies.run(move |checkouts| checkouts.diff(&id, &params)).await?;
        Ok(Warned { result, warnings: warnings(&self.describe()) })
    }

    /// `deciding` is the task whose check speaks for these changes.
    pub async fn apply(&self, params: ApplyParams, deciding: &Record) -> RpcResult<Warned<CheckoutResult>> {
        if let Some(gates) = deciding.gates.as_ref().filter(|_| !params.force && !self.is_discarded()) {
            gates.check_may_apply().map_err(|error| error.with(|data| data.check = gates.report(None)))?;
        }
        let id = self.copy_id.clone();
        let applied = self.copies.run(move |checkouts| checkouts.apply(&id, &params)).await?;
        let mut result = CheckoutResult { marked: applied.marked, ..self.result(applied.files) };
        let files = Some(result.checkout.files.as_str()).filter(|_| !result.files.is_empty());
        result.check =
            deciding.gates.as_ref().and_then(|gates| gates.report(files)).map(Check::without_output);
        let is_stale = result.check.as_ref().is_some_and(|check| check.verdict == Some(CheckVerdict::Stale));
        let warnings = warnings(&result.checkout).into_iter().chain(is_stale.then(|| STALE_CHECK.into()));
        Ok(Warned { warnings: warnings.collect(), result })
    }

    pub async fn undo(&self, params: UndoParams) -> RpcResult<CheckoutResult> {
        let id = self.copy_id.clone();
        Ok(self.result(self.copies.run(move |checkouts| checkouts.undo(&id, &params)).await?))
    }

    pub async fn discard(&self) -> RpcResult<CheckoutResult> {
        let id = self.copy_id.clone();
        self.copies.run(move |checkouts| checkouts.discard(&id)).await?;
        Ok(self.result(Vec::new()))
    }

    fn is_discarded(&self) -> bool {
        self.copies.is_discarded(&self.copy_id)
    }

    fn describe(&self) -> Checkout {
        self.copies.checkouts.describe(&self.copy_id, &self.task_id)
    }

    fn result(&self, files: Vec<FileChange>) -> CheckoutResult {
        CheckoutResult {
            task_id: self.task_id.clone(),
            checkout: self.describe(),
            files,
            marked: Vec::new(),
            check: None,
        }
    }
}

fn warnings(checkout: &Checkout) -> Vec<String> {
    let warning = |path| format!("git ignores this file, so it is not applied; fetch it yourself: {path}");
    checkout.ignored.iter().map(warning).collect()
}
