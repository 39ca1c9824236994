//! The calls themselves. Whoever makes them has checked that the task is the caller's, and that it is at rest.

use super::copies::Copies;
use crate::api::params::Warned;
use crate::api::{
    ApplyParams, Checkout, CheckoutResult, DiffParams, FileChange, RpcResult, TaskDiff, UndoParams,
    bad_params,
};
use crate::core::{CheckoutRef, Record};

pub fn checkout_of(record: &Record) -> RpcResult<&CheckoutRef> {
    let message = "this task was not isolated, so its changes are already in its directory; next time pass `isolate: true`";
    record.checkout.as_ref().ok_or_else(|| bad_params(message).of_kind("checkout/none"))
}

pub struct Review<'a> {
    copies: &'a Copies,
    pub copy_id: String,
    task_id: String,
}

impl<'a> Review<'a> {
    pub fn of(copies: &'a Copies, record: &Record) -> RpcResult<Self> {
        Ok(Self { copies, copy_id: checkout_of(record)?.id.clone(), task_id: record.id.clone() })
    }

    /// Whether the task's changes are the copy as it stands. An earlier task's are a snapshot, which nothing can disturb.
    pub fn reads_the_copy(&self) -> bool {
        self.copies.checkouts.is_latest(&self.copy_id, &self.task_id)
    }

    pub async fn diff(&self, params: DiffParams) -> RpcResult<Warned<TaskDiff>> {
        let id = self.copy_id.clone();
        let result = self.copies.run(move |checkouts| checkouts.diff(&id, &params)).await?;
        Ok(Warned { result, warnings: warnings(&self.describe()) })
    }

    pub async fn apply(&self, params: ApplyParams) -> RpcResult<Warned<CheckoutResult>> {
        let id = self.copy_id.clone();
        let applied = self.copies.run(move |checkouts| checkouts.apply(&id, &params)).await?;
        let result = CheckoutResult { marked: applied.marked, ..self.result(applied.files) };
        Ok(Warned { warnings: warnings(&result.checkout), result })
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

    fn describe(&self) -> Checkout {
        self.copies.checkouts.describe(&self.copy_id, &self.task_id)
    }

    fn result(&self, files: Vec<FileChange>) -> CheckoutResult {
        CheckoutResult { task_id: self.task_id.clone(), checkout: self.describe(), files, marked: Vec::new() }
    }
}

fn warnings(checkout: &Checkout) -> Vec<String> {
    let warning = |path| format!("git ignores this file, so it is not applied; fetch it yourself: {path}");
    checkout.ignored.iter().map(warning).collect()
}
