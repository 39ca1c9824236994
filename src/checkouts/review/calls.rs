//! The calls themselves. Whoever makes them has checked that the task is the caller's.

use crate::api::params::Warned;
use crate::api::{
    Checkout, CheckoutResult, DiffParams, ErrorKind, FileChange, RpcResult, TaskDiff, UndoParams, bad_params,
};
use crate::checkouts::copies::{FileRequest, Outline, Sides};
use crate::checkouts::threads::Copies;
use crate::core::review::Refusal;
use crate::core::{CheckoutRef, Record, StepRef, TaskId};

pub fn checkout_of(record: &Record) -> RpcResult<&CheckoutRef> {
    if let Some(reviewed) = &record.options.review_of {
        let message =
            format!("this task is a review, and has no change of its own; name the task {reviewed}");
        return Err(bad_params(message).of_kind(ErrorKind::CheckoutNone));
    }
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
    pub fn check_is_latest(&self, verb: &'static str) -> RpcResult<()> {
        if self.reads_the_copy() {
            return Ok(());
        }
        let latest = self.copies.checkouts.tasks_of(&self.step.copy).pop().unwrap_or_default();
        Err(Refusal::NotLatest { verb, latest }.into())
    }

    /// A discard takes the whole copy, and whoever names an earlier task may not know of the later one.
    pub fn check_may_discard(&self) -> RpcResult<()> {
        match self.copies.checkouts.later_work(&self.step) {
            Some(later) => Err(Refusal::LaterWork(later).into()),
            None => Ok(()),
        }
    }

    pub async fn diff(&self, params: DiffParams) -> RpcResult<Warned<TaskDiff>> {
        let id = self.step.copy.clone();
        let result = self.copies.run(move |checkouts| checkouts.diff(&id, &params)).await?;
        Ok(Warned { result, warnings: warnings(&self.checkout()) })
    }

    pub async fn outline(&self) -> RpcResult<Outline> {
        let step = self.step.clone();
        self.copies.run(move |checkouts| checkouts.outline(&step)).await
    }

    pub async fn sides(&self, file: FileRequest) -> RpcResult<Sides> {
        let id = self.step.copy.clone();
        self.copies.run(move |checkouts| checkouts.sides(&id, &file)).await
    }

    /// Gives the refusal that an undo would now meet, and changes nothing.
    pub async fn try_undo(&self) -> RpcResult<()> {
        let step = self.step.clone();
        self.copies.run(move |checkouts| checkouts.try_undo(&step)).await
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

    pub(super) fn result(&self, files: Vec<FileChange>) -> CheckoutResult {
        CheckoutResult {
            task_id: self.step.task.to_string(),
            checkout: self.checkout(),
            files,
            marked: Vec::new(),
            joined: Vec::new(),
            excluded: Vec::new(),
            check: None,
        }
    }
}

pub(super) fn warnings(checkout: &Checkout) -> Vec<String> {
    let warning = |path| format!("git ignores this file, so it is not applied; fetch it yourself: {path}");
    checkout.ignored.iter().map(warning).collect()
}
