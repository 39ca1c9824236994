//! The calls that need only the ledger and the copies, for a client that finds DSH closed.

use serde::Serialize;

use super::tasks::{
    deciding_record, discard_lost_steps, is_stale, list, lookup_of, missing, result_of, usage,
};
use crate::api::methods::MethodId;
use crate::api::params::{self, Object, Warned};
use crate::api::{
    ApplyParams, CheckoutResults, Code, DiffParams, DiscardParams, ErrorKind, RpcResult, TaskRef, TurnResult,
    UndoParams,
};
use crate::checkouts::{Applying, Copies, Results, Review};
use crate::core::review::apply::Activity;
use crate::core::{Caller, Entry, Record};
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
    let closed = Closed { home, ledger: &ledger, caller, copies: Copies::of(home) };
    let serve = async {
        match method {
            MethodId::ListTasks => json(list(home, &ledger, caller, params::parse(params)?).await?),
            MethodId::GetTask => json(get(home, &ledger, caller, &params::parse(params)?).await?),
            MethodId::ReadUsage => json(usage(&ledger, caller, params::parse(params)?).await?),
            MethodId::ApplyTask => json(closed.apply(params::parse(params)?).await?),
            MethodId::DiscardTask => json(closed.discard(params::parse(params)?).await?),
            MethodId::DiffTask => {
                let params: DiffParams = params::parse(params)?;
                json(Review::of(&closed.copies, &closed.record(&params.task_id).await?)?.diff(params).await?)
            }
            _ => {
                let params: UndoParams = params::parse(params)?;
                json(Review::of(&closed.copies, &closed.record(&params.task_id).await?)?.undo(params).await?)
            }
        }
    };
    Some(serve.await)
}

fn json(result: impl Serialize) -> RpcResult<String> {
    serde_json::to_string(&result).map_err(|error| Code::INTERNAL.error(error.to_string()))
}

struct Closed<'a> {
    home: &'a Home,
    ledger: &'a Ledger,
    caller: &'a Caller,
    copies: Copies,
}

impl Closed<'_> {
    async fn record(&self, task_id: &str) -> RpcResult<Record> {
        Ok(*find(self.ledger, self.caller, &TaskRef::id(task_id)).await?.record)
    }

    async fn apply(&self, params: ApplyParams) -> RpcResult<Warned<CheckoutResults>> {
        let mut results = Results::for_tasks(&params.task_id, &params.task_ids)?;
        Applying::check_params(&params)?;
        let mut found = Vec::new();
        for id in results.ids() {
            found.push(self.record(&id).await);
        }
        for records in results.by_repository(&self.copies.checkouts, found).into_values() {
            let mut applying = Applying::new(&self.copies, &params, false);
            for record in &records {
                if let Err(error) = self.add(&mut applying, record).await {
                    results.set(&record.id, Err(error));
                }
            }
            if let Err(error) = applying.attempt(&mut results).await {
                records.iter().for_each(|record| results.set(&record.id, Err(error.clone())));
            }
        }
        results.finish()
    }

    async fn add<'a>(&'a self, applying: &mut Applying<'a>, record: &Record) -> RpcResult<()> {
        let review = Review::of(&self.copies, record)?;
        if review.reads_the_copy() {
            self.check_has_ended(record).await?;
        }
        let deciding = deciding_record(self.ledger, &self.copies.checkouts, record.clone()).await?;
        applying.add(self.home, self.caller, review, deciding, Activity::AtRest).await
    }

    async fn discard(&self, params: DiscardParams) -> RpcResult<Warned<CheckoutResults>> {
        let mut results = Results::for_tasks(&params.task_id, &params.task_ids)?;
        for id in results.ids().iter().rev() {
            let discard = async {
                let record = self.record(id).await?;
                let review = Review::of(&self.copies, &record)?;
                self.check_has_ended(&record).await?;
                review.check_may_discard()?;
                discard_lost_steps(self.ledger, &self.copies, &record).await;
                review.discard().await
            };
            results.set(id, discard.await.map(Warned::from));
        }
        results.finish()
    }

    /// The plugin may only be switched off, with the agent still at work.
    async fn check_has_ended(&self, record: &Record) -> RpcResult<()> {
        let of_the_copy = match record.session_id.clone() {
            None => Filter { ids: Some(vec![record.id.clone()]), ..Filter::default() },
            session_id => Filter { session_id, ..Filter::default() },
        };
        if self.ledger.rows(of_the_copy, 50).await?.iter().any(|row| row.status.is_open()) {
            let message = "a task in this copy had not ended when DSH was last seen; `dsh-rpc start` finds out what became of it";
            return Err(Code::BUSY.error(message).of_kind(ErrorKind::CheckoutInUse));
        }
        Ok(())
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
