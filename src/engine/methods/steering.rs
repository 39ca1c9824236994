//! Corrections to a task that is under way.

use std::time::Duration;

use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::api::{
    Code, ErrorKind, RpcError, RpcResult, Status, SteerParams, TaskRef, TurnResult, WaitOptions, bad_params,
};
use crate::core::turns::request_id;
use crate::core::{Caller, Correction};
use crate::engine::context::Context;
use crate::engine::runtime::lookup::locate;
use crate::engine::waiting::task_wait::Wait;

const MOST_CORRECTIONS: usize = 100;
/// How long the call stays to see the correction reach the host. It is sent all the same after that.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

pub async fn steer(cx: &Context, caller: &Caller, params: SteerParams) -> RpcResult<TurnResult> {
    let wait = Wait::begin(cx, caller, WaitOptions::default());
    let SteerParams { task_id, text, idempotency_key } = params;
    let found = locate(cx, caller, &TaskRef::id(&task_id)).await?;
    let record = &found.entry.record;
    if let Some(parts) = record.whole.as_ref().filter(|_| found.entry.outcome.status.is_open()) {
        let Some(attempt) = parts.latest_attempt().filter(|_| parts.plan.is_none()) else {
            return Err(bad_params(
                "no agent works for this task itself; steer one of its steps, by that step's id",
            ));
        };
        let params = SteerParams { task_id: attempt.task_id.clone(), text, idempotency_key };
        let replayed = Box::pin(steer(cx, caller, params)).await?.replayed;
        return Ok(TurnResult { replayed, ..wait.task_result(found.entry, false).await });
    }
    let digest = |text: &str| hex::encode(&Sha256::digest(text)[..12]);
    let request_id =
        request_id(&task_id, &digest(&idempotency_key.unwrap_or_else(|| Uuid::new_v4().to_string())));
    let correction =
        Correction { request_id: request_id.clone(), digest: digest(&text), text: Some(text.clone()) };
    let about = |error: RpcError| error.about_task(&task_id, record.session_id.as_deref());
    match record.corrections.iter().find(|earlier| earlier.request_id == request_id) {
        Some(earlier) if earlier.digest != correction.digest => {
            let error =
                bad_params("this `idempotencyKey` was used for a different correction; choose a new key");
            return Err(about(error.of_kind(ErrorKind::TaskKeyReused)));
        }
        Some(_) => return Ok(TurnResult { replayed: true, ..wait.task_result(found.entry, false).await }),
        None if record.corrections.len() >= MOST_CORRECTIONS => {
            let message =
                format!("a task takes at most {MOST_CORRECTIONS} corrections; cancel it, and ask afresh");
            return Err(about(Code::BUSY.error(message).over_limit(MOST_CORRECTIONS)));
        }
        None => {}
    }
    let take = || cx.runner.drive(|machine, now| machine.handle_correction(&task_id, correction, now));
    let too_late = about(ended(record.session_id.as_deref()));
    let Some(task) = found.ours()?.filter(|_| take()) else { return Err(too_late) };
    if let Some(step) = record.step() {
        // A reviewer would otherwise hold the change against a request that no longer stands.
        let _ = cx.copies.run(move |checkouts| checkouts.add_to_request(&step, &text)).await;
    }
    if found.entry.outcome.status == Status::Running {
        let sent = task.until(|state| state.ending.is_some() || state.corrections_sent.contains(&request_id));
        let _ = tokio::time::timeout(LONGEST_WAIT, sent).await;
    }
    let entry = found.refreshed(cx);
    match entry.record.corrections.iter().any(|it| it.request_id == request_id) {
        true => Ok(wait.task_result(entry, false).await),
        false if entry.outcome.status.is_open() && entry.record.stop.is_none() => {
            Err(Code::HOST.error("DSH did not take the correction; send it again"))
        }
        false => Err(too_late),
    }
}

fn ended(session_id: Option<&str>) -> RpcError {
    let follow_up = session_id
        .map_or_else(|| "ask afresh".into(), |id| format!("ask a follow-up with `sessionId: {id}`"));
    Code::BUSY
        .error(format!("this task has ended, or is about to; {follow_up}"))
        .of_kind(ErrorKind::TaskEnded)
}
