//! Lets a task into a private copy, and knows whether anyone is at work in one.

use std::path::PathBuf;
use std::sync::Arc;

use crate::api::{BackgroundKind, Code, RpcResult, TaskSummary};
use crate::checkouts::{Reserved, Source};
use crate::core::{CheckoutRef, Entry};
use crate::engine::context::Context;
use crate::engine::keyed_lock::Guard;
use crate::host::calls::RunningDirectories;
use crate::ledger::Filter;
use crate::review::Copies;

const LATEST_TASKS: usize = 50;

/// A copy that is ready for a task. It is not removed while this is held.
pub struct Entered {
    pub checkout: CheckoutRef,
    pub reserved: Reserved,
    /// Present for a new copy, until its task has been recorded.
    unowned: Option<Arc<Copies>>,
    _door: Guard,
}

impl Entered {
    /// Its task is in the machine, which now answers for it.
    pub fn hand_over(mut self) {
        self.unowned = None;
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        if let Some(copies) = self.unowned.take() {
            let id = self.checkout.id.clone();
            std::thread::spawn(move || copies.checkouts.forget(&id));
        }
    }
}

/// A new copy of `directory`, or of the result of the task `from` in its copy.
pub async fn reserve(
    cx: &Context,
    task_id: &str,
    directory: PathBuf,
    from: Option<(String, String)>,
) -> RpcResult<Entered> {
    let checkout = cx.copies.name_for(task_id);
    let (_door, id, task) = (cx.copy_doors.lock(&checkout.id).await, checkout.id.clone(), task_id.to_owned());
    let reserving = cx.copies.run_slow(move |checkouts| {
        let source = from
            .as_ref()
            .map_or(Source::Directory(&directory), |(copy_id, task_id)| Source::Task { copy_id, task_id });
        checkouts.reserve(&id, &task, source)
    });
    Ok(Entered { reserved: reserving.await?, checkout, unowned: Some(cx.copies.clone()), _door })
}

pub async fn reopen(cx: &Context, id: String) -> RpcResult<Entered> {
    let (_door, name) = (cx.copy_doors.lock(&id).await, id.clone());
    let reserved = cx.copies.run(move |checkouts| checkouts.reopen(&name)).await?;
    Ok(Entered { checkout: CheckoutRef { id, path: reserved.path.clone() }, reserved, unowned: None, _door })
}

/// The tasks in the copy that this host is running, or whose leftovers it is watching.
pub fn live_tasks(cx: &Context, id: &str) -> Vec<Entry> {
    let live = cx.runner.all_live().into_iter().filter_map(|task| cx.runner.entry(&task));
    live.filter(|entry| entry.record.checkout.as_ref().is_some_and(|it| it.id == id)).collect()
}

/// Whether an agent may be writing to the copy: for a task of any host, or for a person.
pub async fn is_at_work(cx: &Context, id: &str) -> RpcResult<bool> {
    if live_tasks(cx, id).iter().any(|entry| entry.outcome.status.is_open()) {
        return Ok(true);
    }
    let is_elsewhere = |task: &TaskSummary| task.status.is_open() && cx.runner.live(&task.task_id).is_none();
    if let Some(first) = first_task(cx, id).await? {
        let of_session =
            Filter { session_id: Some(first.session_id.clone().unwrap_or_default()), ..Filter::default() };
        if cx.around.ledger.list(of_session, LATEST_TASKS).await?.iter().chain([&first]).any(is_elsewhere) {
            return Ok(true);
        }
    }
    let running = cx.around.host.call(&RunningDirectories).await?;
    Ok(running.iter().any(|directory| cx.copies.id_of(directory).is_some_and(|it| it == id)))
}

/// What the copy's tasks have left running, and that may be writing to it.
pub fn writers(cx: &Context, id: &str) -> Vec<(String, BackgroundKind)> {
    let of_task = |Entry { record, outcome }: Entry| {
        let kinds =
            outcome.background.iter().map(|it| it.kind).find(|kind| *kind != BackgroundKind::Reminder);
        kinds.map(|kind| (record.id, kind))
    };
    live_tasks(cx, id).into_iter().filter_map(of_task).collect()
}

/// The one that the copy is named after.
pub async fn first_task(cx: &Context, id: &str) -> RpcResult<Option<TaskSummary>> {
    Ok(cx.around.ledger.list(Filter { id_prefix: Some(id.into()), ..Filter::default() }, 1).await?.pop())
}

/// Holds the door of a copy in which no agent is at work.
pub async fn at_rest(cx: &Context, copy_id: &str, despite_leftovers: bool) -> RpcResult<Guard> {
    let door = cx.copy_doors.lock(copy_id).await;
    if is_at_work(cx, copy_id).await? {
        let message =
            "the agent is still at work in this copy; use `dsh.tasks.wait` or `dsh.tasks.cancel` first";
        return Err(Code::BUSY.error(message).of_kind("checkout/in-use"));
    }
    if let Some((task_id, kind)) = writers(cx, copy_id).pop().filter(|_| !despite_leftovers) {
        let message = format!(
            "a {kind} of task {task_id} may still be writing to this copy; wait for it, or stop it with `dsh.tasks.cancel`"
        );
        return Err(Code::BUSY.error(message).of_kind("checkout/busy"));
    }
    Ok(door)
}
