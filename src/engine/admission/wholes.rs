//! Records a task that is made of others. It is refused now for whatever any of them could be refused for later.

use std::sync::Arc;

use super::application::{Admitted, Application};
use super::plans;
use super::request::Request;
use super::whole_options::{PreparedWhole, prepare_options};
use crate::api::{Outcome, PlanStep, RpcResult};
use crate::clock::now_ms;
use crate::core::{Caller, Entry, Spec};
use crate::engine::context::Context;
use crate::engine::runtime::lookup::Found;
use crate::engine::runtime::wholes::DueWhole;

/// `None` if its key is taken.
pub async fn record(cx: &Context, application: &Application, digest: &str) -> RpcResult<Option<Admitted>> {
    let Application { caller, request, follower, .. } = application;
    cx.runner.check_room_for_a_whole()?;
    let PreparedWhole { mut record, brief, warning } = prepare_whole(cx, caller, request).await?;
    if request.plan.is_some() {
        plans::begin(cx, caller, &mut record).await?;
    }
    record.digest = digest.into();
    record.created_at = now_ms();
    record.updated_at = record.created_at;
    record.options.is_durable = true;
    let (entry, brief) =
        (Entry { record: record.into(), outcome: Outcome::not_started().into() }, Arc::new(brief));

    // It is live before it is in the ledger, or a reader there would take it for an orphan.
    let task = cx.runner.add_whole(entry.clone(), follower.clone());
    let spec = Spec { brief: Some(brief.clone()), ..Spec::default() };
    let inserted = cx.around.ledger.insert(entry.clone(), Some(spec)).await;
    if !matches!(inserted, Ok(true)) {
        cx.runner.remove_whole(entry);
        return inserted.map(|_| None).map_err(Into::into);
    }
    cx.runner.drive(|machine, _| machine.handle_open_pool(&task.id, &[]));
    let _ = cx.due_wholes.send(DueWhole { task: task.clone(), brief: Some(brief) });
    Ok(Some(Admitted { found: Found { entry, live: Some(task) }, replayed: false, claim: None, warning }))
}

/// It makes nothing.
pub async fn prepare_whole(cx: &Context, caller: &Caller, request: &Request) -> RpcResult<PreparedWhole> {
    match &request.plan {
        Some(plan) => Box::pin(plans::prepare_plan(cx, caller, request, plan)).await,
        None => prepare_options(cx, caller, request).await,
    }
}

/// The steps as they would run.
pub async fn steps_of(cx: &Context, caller: &Caller, request: &Request) -> RpcResult<Vec<PlanStep>> {
    let record = prepare_whole(cx, caller, request).await?.record;
    Ok(record.whole.map(|whole| whole.steps()).unwrap_or_default())
}
