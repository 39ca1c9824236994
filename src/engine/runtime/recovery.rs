//! Finds tasks, and first takes up those whose owner is gone.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use super::live_task::LiveTask;
use crate::api::{Code, RpcError, RpcResult, TaskRef, bad_params};
use crate::core::{Caller, Entry, Owner};
use crate::engine::admission::confinement;
use crate::engine::blocking::blocking;
use crate::engine::context::Context;
use crate::home::Presence;
use crate::host::HostError;
use crate::host::calls::Load;
use crate::ledger::{Lookup, Orphan};

/// How long a call waits for the host's log to say what became of a task.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// A task as a lookup finds it.
pub struct Found {
    pub entry: Entry,
    /// Absent if it is over, or another host's.
    pub live: Option<Arc<LiveTask>>,
}

impl Found {
    /// The task if it is in this host's machine, and an error if it is in another's.
    pub fn ours(&self) -> RpcResult<Option<&Arc<LiveTask>>> {
        let record = &self.entry.record;
        if self.live.is_none() && self.entry.needs_an_owner() {
            let message = format!(
                "the DSH with pid {} runs this task; reach it through `dsh-rpc instances`",
                record.owner.pid
            );
            let error = Code::BUSY.error(message).of_kind("task/other-instance");
            return Err(error.about_task(&record.id, record.session_id.as_deref()));
        }
        Ok(self.live.as_ref())
    }

    /// As it stands now.
    pub fn refreshed(self, cx: &Context) -> Entry {
        self.live.and_then(|task| cx.runner.entry(&task)).unwrap_or(self.entry)
    }
}

pub async fn locate(cx: &Context, caller: &Caller, task: &TaskRef) -> RpcResult<Found> {
    find(cx, caller, lookup_of(task)?).await?.ok_or_else(|| missing(task))
}

pub fn lookup_of(task: &TaskRef) -> RpcResult<Lookup> {
    match (task.task_id.clone(), task.idempotency_key.clone()) {
        (Some(id), None) => Ok(Lookup::Id(id)),
        (None, Some(key)) => Ok(Lookup::Key(key)),
        _ => Err(bad_params("pass either `taskId` or `idempotencyKey`")),
    }
}

pub fn missing(task: &TaskRef) -> RpcError {
    let what = if task.task_id.is_some() { "id" } else { "idempotency key" };
    Code::NOT_FOUND
        .error(format!("no task has this {what}; `dsh-rpc tasks list` shows them"))
        .of_kind("task/not-found")
}

pub async fn find(cx: &Context, caller: &Caller, lookup: Lookup) -> RpcResult<Option<Found>> {
    let id = match lookup {
        Lookup::Id(id) => id,
        Lookup::Key(key) => match cx.around.ledger.find(Lookup::Key(caller.scoped(&key))).await? {
            Some(entry) => entry.record.id,
            None => return Ok(None),
        },
    };
    let mut found = look(cx, &id).await?;
    if found.as_ref().is_some_and(|found| found.ours().is_err()) {
        take_over_orphans(cx).await?;
        found = look(cx, &id).await?;
    }
    match (found, caller.client()) {
        (Some(found), _) if caller.may_see(&found.entry.record) => Ok(Some(found)),
        (Some(_), Some(client)) => {
            Err(client.refusal("may see only its own tasks; `dsh.tasks.list` shows them"))
        }
        _ => Ok(None),
    }
}

async fn look(cx: &Context, id: &str) -> RpcResult<Option<Found>> {
    if let Some(task) = cx.runner.live(id) {
        let _ = tokio::time::timeout(LONGEST_WAIT, recovered(&task)).await;
        if let Some(entry) = cx.runner.entry(&task) {
            return Ok(Some(Found { entry, live: Some(task) }));
        }
    }
    Ok(cx.around.ledger.find(Lookup::Id(id.into())).await?.map(|entry| Found { entry, live: None }))
}

async fn recovered(task: &LiveTask) {
    task.until(|state| !task.is_recovered || state.frame.is_some()).await;
}

/// For the calls that speak of all tasks at once. A ledger that cannot be used does not stop them.
pub async fn catch_up(cx: &Context) {
    let _ = take_over_orphans(cx).await;
    let all = async {
        for task in cx.runner.all_live() {
            recovered(&task).await;
        }
    };
    let _ = tokio::time::timeout(LONGEST_WAIT, all).await;
}

/// The unfinished tasks of the other hosts of this home, or only those of one session.
pub async fn elsewhere(cx: &Context, session_id: Option<&str>) -> Vec<Found> {
    let (ledger, us) = (&cx.around.ledger, &cx.around.owner);
    let mut found = Vec::new();
    // Sessions can be used while the ledger cannot.
    for task in ledger.orphans(Some(us)).await.unwrap_or_default() {
        if session_id.is_none_or(|id| task.session_id.as_deref() == Some(id))
            && cx.runner.live(&task.id).is_none()
            && let Ok(Some(entry)) = ledger.find(Lookup::Id(task.id)).await
        {
            found.push(Found { entry, live: None });
        }
    }
    found
}

/// This host would take a turn that another is running for one that was cut short.
pub async fn check_session_is_ours(cx: &Context, session_id: &str) -> RpcResult<()> {
    if elsewhere(cx, Some(session_id)).await.is_empty() {
        return Ok(());
    }
    catch_up(cx).await;
    elsewhere(cx, Some(session_id)).await.iter().try_for_each(|task| task.ours().map(drop))
}

/// Hands the machine every task that needs an owner and has none. It does not wait for the outcome:
/// a session's owner sends no new prompt until its old ones have been dealt with.
pub async fn take_over_orphans(cx: &Context) -> RpcResult<()> {
    let (ledger, us) = (&cx.around.ledger, &cx.around.owner);
    let mut has_own = cx.recovery.lock().await;
    let mut verdicts = HashMap::new();
    let mut unowned = Vec::new();
    let mut orphans = ledger.orphans(has_own.then_some(us)).await?;
    orphans.sort_by_key(|orphan| orphan.position);
    for Orphan { id, session_id, owner, .. } in orphans {
        let place = (owner.clone(), session_id);
        let is_at_work = match verdicts.get(&place) {
            Some(verdict) => *verdict,
            None => owner != *us && is_at_work(cx, &owner, place.1.as_deref()).await,
        };
        verdicts.insert(place, is_at_work);
        if !is_at_work && cx.runner.live(&id).is_none() {
            unowned.push((id, owner));
        }
    }
    if !unowned.is_empty() {
        // Read first: a task that was taken over without its spec would be lost.
        let specs = ledger.specs(unowned.iter().map(|(id, _)| id.clone()).collect()).await?;
        let entries = match ledger.take_over(unowned.clone(), us.clone()).await {
            Ok(taken) => taken,
            Err(_) => read_as_taken(cx, unowned).await?,
        };
        let metered = entries
            .iter()
            .filter_map(|it| Some((&it.record.options.allowance.as_ref()?.day, &it.record.scope)));
        for (day, scope) in metered.collect::<HashSet<_>>() {
            // The tasks are this host's by now, and must be taken up whatever the ledger says.
            let _ = confinement::read_meter(cx, day, scope).await;
        }
        tracing::info!(tasks = entries.len(), "recovering");
        cx.runner.adopt(entries, specs);
    }
    *has_own = true;
    Ok(())
}

/// A ledger that cannot be written still gives a true status, from memory.
async fn read_as_taken(cx: &Context, tasks: Vec<(String, Owner)>) -> RpcResult<Vec<Entry>> {
    let mut entries = Vec::new();
    for (id, _) in tasks {
        entries.extend(cx.around.ledger.find(Lookup::Id(id)).await?.filter(Entry::needs_an_owner));
    }
    entries.iter_mut().for_each(|entry| entry.record.pass_to(&cx.around.owner));
    Ok(entries)
}

async fn is_at_work(cx: &Context, owner: &Owner, session_id: Option<&str>) -> bool {
    let (home, owner) = (cx.around.home.clone(), owner.clone());
    match (blocking(move || home.presence(owner.pid, &owner.started_at)).await, session_id) {
        (Presence::Live, _) => true,
        // Its plugin may merely be switched off. A running host keeps its hold on the session.
        (Presence::Absent, Some(id)) => {
            cx.around.host.call(&Load(id)).await.is_err_and(|it| it.is(HostError::WRITER_HELD))
        }
        _ => false,
    }
}
