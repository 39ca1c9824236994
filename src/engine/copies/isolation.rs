//! Lets a task into a private copy, and knows whether anyone is at work in one.

use std::path::PathBuf;
use std::sync::Arc;

use crate::api::{BackgroundKind, RpcResult, TaskSummary};
use crate::checkouts::{Copies, Reserved, Source};
use crate::core::review::apply::{Activity, refusal_while_in_use};
use crate::core::{CheckoutRef, CopyId, Entry, Pinned, StepRef, TaskId};
use crate::engine::context::Context;
use crate::engine::keyed_lock::Guard;
use crate::host::calls::RunningDirectories;
use crate::ledger::Filter;

const LATEST_TASKS: usize = 50;

/// A copy that is ready for a task. It is not removed while this is held.
pub struct Entered {
    pub checkout: CheckoutRef,
    pub reserved: Reserved,
    /// Present for a new copy, until its task has been recorded.
    unowned: Option<Arc<Copies>>,
    _lock: Guard,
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

/// What a new copy starts from.
pub enum Start {
    Directory(PathBuf),
    Task(StepRef),
    Files(Pinned),
}

pub async fn reserve(cx: &Context, task_id: &str, start: Start) -> RpcResult<Entered> {
    let checkout = cx.copies.name_for(task_id);
    let _lock = cx.copy_locks.lock(&checkout.id).await;
    let step = StepRef { copy: checkout.id.clone(), task: TaskId::new(task_id) };
    let reserving = cx.copies.run_slow(move |checkouts| {
        let source = match &start {
            Start::Directory(directory) => Source::Directory(directory),
            Start::Task(from) => Source::Task(from),
            Start::Files(pinned) => Source::Files(pinned),
        };
        checkouts.reserve(&step, source)
    });
    Ok(Entered { reserved: reserving.await?, checkout, unowned: Some(cx.copies.clone()), _lock })
}

pub async fn reopen(cx: &Context, id: CopyId) -> RpcResult<Entered> {
    let (_lock, name) = (cx.copy_locks.lock(&id).await, id.clone());
    let reserved = cx.copies.run(move |checkouts| checkouts.reopen(&name)).await?;
    Ok(Entered {
        checkout: CheckoutRef { id, path: reserved.path.clone(), problem: None },
        reserved,
        unowned: None,
        _lock,
    })
}

/// The tasks in the copy that this host is running, or whose leftovers it is watching.
pub fn live_tasks(cx: &Context, id: &CopyId) -> Vec<Entry> {
    let live = cx.runner.all_live().into_iter().filter_map(|task| cx.runner.entry(&task));
    live.filter(|entry| entry.record.checkout.as_ref().is_some_and(|it| it.id == *id)).collect()
}

/// Whether an agent may be writing to the copy: for a task of any host, or for a person.
pub async fn is_at_work(cx: &Context, id: &CopyId) -> RpcResult<bool> {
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
    Ok(running.iter().any(|directory| cx.copies.id_of(directory).is_some_and(|it| it == *id)))
}

/// Who may be writing to the copy.
pub async fn activity_in(cx: &Context, id: &CopyId) -> RpcResult<Activity> {
    if is_at_work(cx, id).await? {
        return Ok(Activity::Agent);
    }
    let leftover = |Entry { record, outcome }: Entry| {
        let kind =
            outcome.background.iter().map(|it| it.kind).find(|kind| *kind != BackgroundKind::Reminder)?;
        Some(Activity::Leftover(TaskId::new(record.id), kind))
    };
    Ok(live_tasks(cx, id).into_iter().find_map(leftover).unwrap_or_default())
}

/// The one that the copy is named after.
pub async fn first_task(cx: &Context, id: &CopyId) -> RpcResult<Option<TaskSummary>> {
    Ok(cx.around.ledger.list(Filter { id_prefix: Some(id.to_string()), ..Filter::default() }, 1).await?.pop())
}

/// Holds the lock of a copy in which no agent is at work.
pub async fn at_rest(cx: &Context, id: &CopyId, despite_leftovers: bool) -> RpcResult<Guard> {
    let lock = cx.copy_locks.lock(id).await;
    match refusal_while_in_use(&activity_in(cx, id).await?, despite_leftovers) {
        Some(refusal) => Err(refusal.into()),
        None => Ok(lock),
    }
}
