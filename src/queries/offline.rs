//! The calls that need only the ledger and the copies, for a client that finds DSH closed.

use serde::Serialize;

use super::tasks::{deciding_record, is_stale, list, lookup_of, missing, result_of, usage};
use crate::api::methods::MethodId;
use crate::api::params::{self, Object};
use crate::api::{CheckoutParams, Code, ErrorKind, RpcResult, TaskRef, TurnResult};
use crate::checkouts::{Attempt, Copies, Review};
use crate::core::{Caller, Entry};
use crate::home::Home;
use crate::ledger::{Filter, Ledger, Lookup};

pub const METHODS: [MethodId; 7] = [
    MethodId::ListTasks,
    MethodId::GetTask,
    MethodId::ReadUsage,
    MethodId::DiffTask,
    MethodId::ApplyTask,
    MethodId::UndoTask,
    MethodId::DiscardTask,
];

/// Serves one of [`METHODS`]. The result is JSON, or `None` if there is no ledger or the call needs DSH's sandbox.
pub async fn serve(
    home: &Home,
    caller: &Caller,
    method: MethodId,
    params: Object,
) -> Option<RpcResult<String>> {
    let runs_a_check = params.get("check").is_some_and(|check| *check == true)
        || params.get("checkWith").is_some_and(|command| command.is_string());
    if runs_a_check || !home.ledger_path().exists() {
        return None;
    }
    let ledger = Ledger::open_to_read(&home.ledger_path());
    let serve = async {
        match method {
            MethodId::ListTasks => json(list(home, &ledger, caller, params::parse(params)?).await?),
            MethodId::GetTask => json(get(home, &ledger, caller, &params::parse(params)?).await?),
            MethodId::ReadUsage => json(usage(&ledger, caller, params::parse(params)?).await?),
            _ => review(home, &ledger, caller, method, params).await,
        }
    };
    Some(serve.await)
}

fn json(result: impl Serialize) -> RpcResult<String> {
    serde_json::to_string(&result).map_err(|error| Code::INTERNAL.error(error.to_string()))
}

async fn review(
    home: &Home,
    ledger: &Ledger,
    caller: &Caller,
    method: MethodId,
    params: Object,
) -> RpcResult<String> {
    let CheckoutParams { task_id } = params::parse(params.clone())?;
    let (copies, record) = (Copies::of(home), find(ledger, caller, &TaskRef::id(&task_id)).await?.record);
    let review = Review::of(&copies, &record)?;
    // The plugin may only be switched off, with the agent still at work.
    if method == MethodId::DiscardTask || (method == MethodId::ApplyTask && review.reads_the_copy()) {
        let of_session =
            Filter { session_id: Some(record.session_id.clone().unwrap_or_default()), ..Filter::default() };
        if ledger.rows(of_session, 50).await?.iter().any(|row| row.status.is_open()) {
            let message = "a task in this copy had not ended when DSH was last seen; `dsh-rpc start` finds out what became of it";
            return Err(Code::BUSY.error(message).of_kind(ErrorKind::CheckoutInUse));
        }
    }
    match method {
        MethodId::DiffTask => json(review.diff(params::parse(params)?).await?),
        MethodId::ApplyTask => {
            let deciding = deciding_record(ledger, &copies.checkouts, *record).await?;
            let params = params::parse(params)?;
            let (_, checking) = review.checking(home, caller, &deciding, &params)?;
            match review.attempt(&params, &checking, &deciding).await? {
                Attempt::Applied(applied) => json(review.report(applied, &params, &checking, &deciding)),
                Attempt::CheckFirst(_) => Err(Code::INTERNAL.error("no check can run while DSH is closed")),
            }
        }
        MethodId::UndoTask => json(review.undo(params::parse(params)?).await?),
        _ => {
            review.check_may_discard()?;
            json(review.discard().await?)
        }
    }
}

async fn find(ledger: &Ledger, caller: &Caller, task: &TaskRef) -> RpcResult<Entry> {
    let lookup = match lookup_of(task)? {
        Lookup::Key(key) => Lookup::Key(caller.scoped(&key)),
        by_id => by_id,
    };
    ledger.find(lookup).await?.filter(|entry| caller.may_see(&entry.record)).ok_or_else(|| missing(task))
}

async fn get(home: &Home, ledger: &Ledger, caller: &Caller, task: &TaskRef) -> RpcResult<TurnResult> {
    let entry = find(ledger, caller, task).await?;
    let stale = is_stale(home, &entry);
    let mut result = result_of(ledger, &Copies::of(home), entry).await;
    result.labels.stale = stale;
    Ok(result)
}
