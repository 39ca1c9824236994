//! Whether `attempts` and `review` can be kept for a request.

use super::preparing::prepare;
use super::request::Request;
use crate::api::{AskParams, Mode, RpcResult, Settings, bad_params};
use crate::core::{Asker, Brief, Caller, Record};
use crate::engine::context::Context;
use crate::engine::models;

pub struct PreparedWhole {
    pub record: Record,
    pub brief: Brief,
    pub warning: Option<String>,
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
    models::check_price_is_known(&cx.around.host, &cx.around.config.prices, &later).await
}
