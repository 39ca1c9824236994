//! Lets a follow-up into its session's private copy, and clears copies away once they hold nothing.

use std::collections::BTreeSet;
use std::path::Path;

use crate::api::{RpcResult, TaskSummary};
use crate::checkouts::Checkout;
use crate::clock::{now_ms, parse_moment};
use crate::core::{CheckoutRef, Entry};
use crate::engine::context::Context;
use crate::engine::keyed_lock::Guard;
use crate::host::calls::Sessions;
use crate::ledger::{Filter, Lookup};

const LATEST_TASKS: usize = 50;

/// A copy that is ready for a task. It is not removed while this is held.
pub struct Entered {
    pub checkout: CheckoutRef,
    /// The same directory in the user's own files.
    pub made_for: String,
    pub _door: Guard,
}

pub async fn reopen(cx: &Context, id: String) -> RpcResult<Entered> {
    let (door, name) = (cx.copies.doors.lock(&id).await, id.clone());
    Ok(entered(id, cx.copies.run(move |checkouts| checkouts.reopen(&name)).await?, door))
}

fn entered(id: String, Checkout { path, directory, origin }: Checkout, _door: Guard) -> Entered {
    let inside = Path::new(&directory).strip_prefix(&path).into_iter().flatten();
    let made_for =
        inside.fold(Path::new(&origin).to_owned(), |path, name| path.join(name)).to_string_lossy().into();
    Entered { checkout: CheckoutRef { id, path }, made_for, _door }
}

/// Whether an agent may be writing to the copy: for a task of any host, or for a person.
pub async fn is_at_work(cx: &Context, id: &str) -> RpcResult<bool> {
    let uses_it = |record: &crate::core::Record| record.checkout.as_ref().is_some_and(|it| it.id == id);
    let mut live = cx.runner.all_live().into_iter().filter_map(|task| cx.runner.entry(&task));
    if live.any(|entry| entry.outcome.status.is_open() && uses_it(&entry.record)) {
        return Ok(true);
    }
    let mut sessions = cx.around.host.call(&Sessions).await?;
    sessions.retain(|it| it.cwd.as_deref().and_then(|cwd| cx.copies.id_of(cwd)).is_some_and(|it| it == id));
    for session in sessions {
        let tasks = cx
            .around
            .ledger
            .list(Filter { session_id: Some(session.session_id), ..Filter::default() }, LATEST_TASKS)
            .await?;
        let is_elsewhere =
            |task: &TaskSummary| task.status.is_open() && cx.runner.live(&task.task_id).is_none();
        if session.running || tasks.iter().any(is_elsewhere) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The one that the copy is named after.
async fn first_task(cx: &Context, id: &str) -> RpcResult<Option<TaskSummary>> {
    Ok(cx.around.ledger.list(Filter { id_prefix: Some(id.into()), ..Filter::default() }, 1).await?.pop())
}

/// Removes the copy if it holds no unapplied change. Returns whether it is gone.
pub async fn tidy(cx: &Context, id: &str) -> RpcResult<bool> {
    let (_door, name) = (cx.copies.doors.lock(id).await, id.to_owned());
    let mut live = cx.runner.all_live().into_iter().filter_map(|task| cx.runner.entry(&task));
    let has_leftovers =
        live.any(|it| it.record.lingering && it.record.checkout.is_some_and(|it| it.id == id));
    Ok(!has_leftovers
        && !is_at_work(cx, id).await?
        && left_behind(cx, first_task(cx, id).await?.and_then(|task| task.session_id)).await?.is_empty()
        && cx.copies.run(move |checkouts| checkouts.tidy(&name)).await?)
}

/// The full paths of the ignored files that a session's tasks wrote or presented. Only its copy has them.
pub async fn left_behind(cx: &Context, session_id: Option<String>) -> RpcResult<Vec<String>> {
    let (ledger, mut paths, mut copy) = (&cx.around.ledger, BTreeSet::new(), None);
    let filter = Filter { session_id: Some(session_id.unwrap_or_default()), ..Filter::default() };
    for task in ledger.list(filter, LATEST_TASKS).await? {
        let Some(Entry { record, outcome }) = ledger.find(Lookup::Id(task.task_id)).await? else { continue };
        let Some(checkout) = record.checkout else { continue };
        let changed = outcome.changes.iter().map(|it| &it.path);
        for path in changed.chain(outcome.artifacts.iter().map(|it| &it.path)) {
            let full = Path::new(&checkout.path).join(path);
            let names = full.strip_prefix(&checkout.path).into_iter().flatten();
            paths.insert(names.map(|name| name.to_string_lossy()).collect::<Vec<_>>().join("/"));
        }
        copy = Some(checkout);
    }
    let Some(CheckoutRef { id, path: root }) = copy else { return Ok(Vec::new()) };
    let left = cx.copies.run(move |checkouts| checkouts.left_behind(&id, Vec::from_iter(paths))).await?;
    Ok(left.iter().map(|path| Path::new(&root).join(path).to_string_lossy().into()).collect())
}

/// Finishes or takes back each apply that a crash cut short.
pub async fn settle_cut_applies(cx: &Context) {
    for id in cx.copies.run(|checkouts| Ok(checkouts.half_applied())).await.unwrap_or_default() {
        let _door = cx.copies.doors.lock(&id).await;
        if let Err(error) = cx.copies.run(move |checkouts| checkouts.settle(&id)).await {
            tracing::warn!(%error, "an apply that was cut short is still half done");
        }
    }
}

/// Tidies the copies that are a day old. The task of one that has to stay is kept from being pruned.
pub async fn keep_house(cx: &Context) -> RpcResult<()> {
    for id in cx.copies.run(|checkouts| Ok(checkouts.ids())).await? {
        let task = first_task(cx, &id).await?;
        // A copy without a task may be one that another host is admitting a task to.
        let made_at = task
            .as_ref()
            .and_then(|task| parse_moment(&task.created_at))
            .or_else(|| cx.copies.changed_at(&id));
        let is_gone = made_at < parse_moment("1d") && tidy(cx, &id).await.unwrap_or(false);
        match task {
            Some(task) if !is_gone => cx.around.ledger.renew(task.task_id, now_ms()).await?,
            None if is_gone => {
                let forget = move |checkouts: &crate::checkouts::Checkouts| {
                    checkouts.forget(&id);
                    Ok(())
                };
                cx.copies.run(forget).await?;
            }
            _ => {}
        }
    }
    Ok(())
}
