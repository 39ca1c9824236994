//! The reads that need only the ledger, for a client that finds DSH closed.

use std::sync::Arc;

use serde::Serialize;

use crate::api::methods::MethodId;
use crate::api::params::{self, Object};
use crate::api::{Code, Reason, RpcResult, Status, TaskList, TaskListParams, TaskRef, TurnResult};
use crate::core::{Admission, Caller, Entry};
use crate::engine::copies::store::Copies;
use crate::engine::methods::tasks;
use crate::engine::runtime::recovery;
use crate::engine::waiting::task_wait;
use crate::home::Home;
use crate::ledger::{Ledger, Lookup};

pub const METHODS: [MethodId; 3] = [MethodId::ListTasks, MethodId::GetTask, MethodId::ReadUsage];
const CLOSED: &str = "DSH is closed; open it, or run `dsh-rpc start`, to find out";

/// Serves one of [`METHODS`]. The result is JSON, or `None` if there is no ledger.
pub async fn read(
    home: &Home,
    caller: &Caller,
    method: MethodId,
    params: Object,
) -> Option<RpcResult<String>> {
    if !home.ledger_path().exists() {
        return None;
    }
    let ledger = Ledger::open_to_read(&home.ledger_path());
    let serve = async {
        match method {
            MethodId::ListTasks => json(list(&ledger, caller, params::parse(params)?).await?),
            MethodId::GetTask => json(get(home, &ledger, caller, &params::parse(params)?).await?),
            _ => json(tasks::usage(&ledger, caller, params::parse(params)?).await?),
        }
    };
    Some(serve.await)
}

fn json(result: impl Serialize) -> RpcResult<String> {
    serde_json::to_string(&result).map_err(|error| Code::INTERNAL.error(error.to_string()))
}

/// Only the host's log can say how a task ended, unless it is stored and has not been sent.
fn without_its_host(mut entry: Entry) -> Entry {
    let is_stored = entry.record.options.is_durable && entry.record.admission == Admission::Pending;
    if entry.outcome.status.is_open() && !is_stored {
        let reason = Reason::new("host-closed").with("message", CLOSED);
        entry.outcome = Arc::unwrap_or_clone(entry.outcome).ended(Status::Unknown, Some(reason)).into();
    }
    entry
}

async fn get(home: &Home, ledger: &Ledger, caller: &Caller, task: &TaskRef) -> RpcResult<TurnResult> {
    let lookup = match recovery::lookup_of(task)? {
        Lookup::Key(key) => Lookup::Key(caller.scoped(&key)),
        by_id => by_id,
    };
    let entry = ledger.find(lookup).await?.filter(|entry| caller.may_see(&entry.record));
    Ok(task_wait::result_of(
        without_its_host(entry.ok_or_else(|| recovery::missing(task))?),
        &Copies::of(home),
    ))
}

async fn list(ledger: &Ledger, caller: &Caller, params: TaskListParams) -> RpcResult<TaskList> {
    let (mut filter, limit) = tasks::filter_of(caller, params).await?;
    let wanted = filter.status.clone();
    let stored_as = match &wanted {
        Some(Status::Unknown) => [Status::Unknown, Status::Running, Status::Queued].map(Some).into(),
        _ => vec![wanted.clone()],
    };
    let mut items = Vec::new();
    for status in stored_as {
        filter.status = status;
        items.extend(ledger.list(filter.clone(), limit + 1).await?);
    }
    for item in items.iter_mut().filter(|item| item.status.is_open()) {
        if let Some(Entry { record, outcome }) =
            ledger.find(Lookup::Id(item.task_id.clone())).await?.map(without_its_host)
        {
            let updated_at = record.updated_at;
            *item = record.summary(outcome.status.clone(), outcome.turn, updated_at);
        }
    }
    items.retain(|item| wanted.as_ref().is_none_or(|status| item.status == *status));
    if wanted == Some(Status::Unknown) {
        items.sort_by(|one, other| other.created_at.cmp(&one.created_at));
    }
    let has_more = items.len() > limit;
    items.truncate(limit);
    Ok(TaskList { items, has_more })
}
