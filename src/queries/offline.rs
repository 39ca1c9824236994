//! The reads that need only the ledger, for a client that finds DSH closed.

use serde::Serialize;

use super::tasks::{is_stale, list, lookup_of, missing, result_of, usage};
use crate::api::methods::MethodId;
use crate::api::params::{self, Object};
use crate::api::{Code, RpcResult, TaskRef, TurnResult};
use crate::checkouts::Checkouts;
use crate::core::Caller;
use crate::home::Home;
use crate::ledger::{Ledger, Lookup};

pub const METHODS: [MethodId; 3] = [MethodId::ListTasks, MethodId::GetTask, MethodId::ReadUsage];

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
            MethodId::ListTasks => json(list(home, &ledger, caller, params::parse(params)?).await?),
            MethodId::GetTask => json(get(home, &ledger, caller, &params::parse(params)?).await?),
            _ => json(usage(&ledger, caller, params::parse(params)?).await?),
        }
    };
    Some(serve.await)
}

fn json(result: impl Serialize) -> RpcResult<String> {
    serde_json::to_string(&result).map_err(|error| Code::INTERNAL.error(error.to_string()))
}

async fn get(home: &Home, ledger: &Ledger, caller: &Caller, task: &TaskRef) -> RpcResult<TurnResult> {
    let lookup = match lookup_of(task)? {
        Lookup::Key(key) => Lookup::Key(caller.scoped(&key)),
        by_id => by_id,
    };
    let entry = ledger
        .find(lookup)
        .await?
        .filter(|entry| caller.may_see(&entry.record))
        .ok_or_else(|| missing(task))?;
    let stale = is_stale(home, &entry);
    let mut result = result_of(entry, &Checkouts::at(home.dir().join(Home::COPIES)));
    result.labels.stale = stale;
    Ok(result)
}
