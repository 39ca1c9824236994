//! Finds tasks, whichever host has them, and first takes up those whose owner is gone.

use std::sync::Arc;
use std::time::Duration;

use super::live_task::LiveTask;
use super::recovery::take_over_orphans;
use crate::api::{Code, ErrorKind, RpcResult, TaskRef};
use crate::core::{Caller, Entry};
use crate::engine::context::Context;
use crate::engine::streams::follower::Mailbox;
use crate::ledger::Lookup;
use crate::queries::{lookup_of, missing};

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
            let error = Code::BUSY.error(message).of_kind(ErrorKind::TaskOtherInstance);
            return Err(error.about_task(&record.id, record.session_id.as_deref()));
        }
        Ok(self.live.as_ref())
    }

    pub fn attach(&self, cx: &Context, follower: Mailbox) {
        match &self.live {
            _ if !self.entry.outcome.status.is_open() => follower.catch_up(&self.entry.record),
            Some(task) => cx.runner.attach(task, follower),
            None => {}
        }
    }

    /// As it stands now.
    pub fn refreshed(self, cx: &Context) -> Entry {
        self.live.and_then(|task| cx.runner.entry(&task)).unwrap_or(self.entry)
    }
}

pub async fn locate(cx: &Context, caller: &Caller, task: &TaskRef) -> RpcResult<Found> {
    find(cx, caller, lookup_of(task)?).await?.ok_or_else(|| missing(task))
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
    match (found, caller.scope()) {
        (Some(found), _) if caller.may_see(&found.entry.record) => Ok(Some(found)),
        (Some(_), Some(_)) => Err(caller.refusal("may see only its own tasks; `dsh.tasks.list` shows them")),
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

/// A protocol 2 app's tasks that are unfinished, or else those that are finished. Newest first.
pub async fn of_app(cx: &Context, caller: &Caller, unfinished: bool, limit: u32) -> RpcResult<Vec<Entry>> {
    let mut entries = Vec::new();
    for id in cx.around.ledger.desktop_ids(unfinished, limit).await? {
        entries.extend(find(cx, caller, Lookup::Id(id)).await?.map(|found| found.entry));
    }
    Ok(entries)
}
