//! What a person can do with a task now. `core::review::offers` decides, and a dry run says what is in the way.

use super::review::record_of;
use super::{applying, tasks};
use crate::api::{ApplyParams, Choices, Obstacle, RpcError, RpcResult, TaskRef};
use crate::checkouts::Review;
use crate::core::Caller;
use crate::core::review::offers::{self, CopyFacts, Offers};
use crate::engine::context::Context;
use crate::engine::copies::isolation::activity_in;

pub async fn offers(cx: &Context, caller: &Caller, task_id: &str, choices: Choices) -> RpcResult<Offers> {
    let task = tasks::get(cx, caller, &TaskRef::id(task_id)).await?;
    let mut offers = Offers { acts: offers::acts(&task, None), warnings: Vec::new(), refusal: None };
    if task.checkout.is_none() || task.outcome.status.is_open() {
        return Ok(offers);
    }
    let review = Review::of(&cx.copies, &record_of(cx, caller, task_id).await?)?;
    let copy = CopyFacts {
        activity: activity_in(cx, &review.step.copy).await?,
        is_latest: review.reads_the_copy(),
        has_later_work: review.check_may_discard().is_err(),
        is_discarded: cx.copies.checkouts.is_discarded(&review.step.copy),
    };
    offers.acts = offers::acts(&task, Some(&copy));
    // Even a dry run would finish a write that was cut short, and that is for the person to choose.
    if cx.copies.checkouts.has_a_half_done_write(&review.step.copy) {
        return Ok(offers);
    }
    if offers.acts.apply {
        match warnings_of_an_apply(cx, caller, task_id, choices).await {
            Ok(warnings) => offers.warnings = warnings,
            Err(refusal) => offers.refusal = Some(refusal),
        }
    } else if offers.acts.undo {
        offers.refusal = review.try_undo().await.err();
    }
    if offers.refusal.is_some() {
        offers.acts.apply = false;
        offers.acts.undo = false;
    }
    Ok(offers)
}

/// Accepts one obstacle after another in a dry run, until none is left or one cannot be accepted.
async fn warnings_of_an_apply(
    cx: &Context,
    caller: &Caller,
    task_id: &str,
    mut choices: Choices,
) -> RpcResult<Vec<RpcError>> {
    let mut warnings = Vec::new();
    loop {
        let params = ApplyParams { dry_run: true, ..params_of(task_id, choices.clone()) };
        let Err(refusal) = applying::apply(cx, caller, params).await else { return Ok(warnings) };
        let is_new = |obstacle: &Obstacle| !choices.despite.contains(obstacle);
        match refusal.obstacle().filter(is_new) {
            Some(obstacle) if offers::may_be_accepted(obstacle) => choices.despite.push(obstacle),
            _ => return Err(refusal),
        }
        warnings.push(refusal);
    }
}

/// `snapshot` names the change that the person has read.
pub async fn apply(
    cx: &Context,
    caller: &Caller,
    task_id: &str,
    snapshot: String,
    choices: Choices,
) -> RpcResult<()> {
    let params = ApplyParams { snapshot: Some(snapshot), ..params_of(task_id, choices) };
    applying::apply(cx, caller, params).await.map(drop)
}

fn params_of(task_id: &str, choices: Choices) -> ApplyParams {
    ApplyParams {
        task_id: task_id.into(),
        allow_old_failures: choices.despite.iter().copied().any(offers::is_about_old_failures),
        no_check: choices.despite.iter().copied().any(offers::is_beyond_the_change),
        choices,
        ..ApplyParams::default()
    }
}
