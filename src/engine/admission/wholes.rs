//! Records a task that is made of others. It is refused now for whatever any of them could be refused for later.

use std::sync::Arc;

use super::admit::{Admitted, Application};
use super::plans;
use super::preparing::prepare;
use super::request::Request;
use crate::api::{AskParams, Mode, Outcome, RpcResult, Settings, bad_params};
use crate::clock::now_ms;
use crate::core::{Asker, Brief, Caller, Entry, Record, Spec};
use crate::engine::context::Context;
use crate::engine::models;
use crate::engine::runtime::lookup::Found;
use crate::engine::runtime::wholes::DueWhole;

pub struct PreparedWhole {
    pub record: Record,
    pub brief: Brief,
    pub warning: Option<String>,
}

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

/// The record that one task with these options would have, once it is known that they can be kept.
pub async fn prepare_options(cx: &Context, caller: &Caller, request: &Request) -> RpcResult<PreparedWhole> {
    let Request { work, place, .. } = request;
    let tries_again = work.options.attempts > Some(1);
    if work.mode == Mode::Steer || place.review_of.is_some() {
        return Err(bad_params(
            "a steer or a review has no change of its own; leave `attempts` and `review` out",
        ));
    }
    if tries_again && place.project.is_some() {
        return Err(bad_params(
            "each of the `attempts` has a new session, so they cannot share a `project`; leave one out",
        ));
    }
    let prepared = prepare(cx, caller, request, false).await?;
    let mut record = prepared.task.record;
    if !(place.isolate || place.from.is_some() || record.checkout.is_some()) {
        return Err(bad_params("`attempts` and `review` work on a private copy; pass `isolate: true` too"));
    }
    if tries_again && !record.gates.as_ref().is_some_and(|gates| gates.checks()) {
        return Err(bad_params(
            "only a check can tell that an attempt has failed; pass `check` beside `attempts`",
        ));
    }
    if work.options.retry_model.is_some() || work.options.retry_effort.is_some() {
        check_later_settings(cx, &record, &work.settings.for_a_later_attempt(&work.options)).await?;
    }
    let mut place = place.clone();
    if record.session_id.is_none() && place.from.is_none() && place.location.workspace_id.is_none() {
        // Its parts go where it was granted, wherever the defaults point by then.
        place.location.cwd = record.made_for.clone();
    }
    let brief = Brief {
        asker: Asker::of(caller),
        ask: AskParams {
            work: work.clone(),
            place,
            queue: request.queue != Some(false),
            ..AskParams::default()
        },
        steps: Vec::new(),
        pinned: request.pinned.clone(),
        preamble: request.preamble.clone(),
    };
    record.session_id = None;
    record.checkout = None;
    record.whole = Some(Box::default());
    Ok(PreparedWhole { record, brief, warning: prepared.warning })
}

async fn check_later_settings(cx: &Context, record: &Record, settings: &Settings) -> RpcResult<()> {
    let mut later = Record { session_id: None, ..record.clone() };
    later.applied.selected = models::select_model(&cx.around.host, settings, None).await?;
    if later.has_a_limit_on_cost() {
        let model = models::model_in_use(&cx.around.host, &later).await?;
        cx.around.config.prices.check_is_known(model.as_deref())?;
    }
    Ok(())
}
