//! The calls that start a task.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::api::params::Warned;
use crate::api::{
    AskParams, Code, Place, PlanParams, PromptParams, PromptResult, RpcError, RpcResult, TurnResult,
    Validated, WaitOptions, Work,
};
use crate::core::{Caller, Options};
use crate::engine::admission::admit::{admit, rehearse};
use crate::engine::admission::application::{Admitted, Application};
use crate::engine::admission::request::{PlanRequest, Request};
use crate::engine::admission::wholes;
use crate::engine::context::Context;
use crate::engine::runtime::live_task::TaskState;
use crate::engine::streams::follower::Mailbox;
use crate::engine::waiting::task_wait::Wait;
use crate::engine::waiting::waiters::WaiterGuard;

/// Not an `async fn`, which would keep the room for `params` for the whole of the wait.
pub fn ask<'a>(
    cx: &'a Arc<Context>,
    caller: &'a Caller,
    params: AskParams,
    follower: Option<Mailbox>,
) -> impl Future<Output = RpcResult<Warned<TurnResult>>> + 'a {
    let (wait, stays) = (Wait::begin(cx, caller, params.patience), params.wait != Some(false));
    let application =
        Arc::new(Application { caller: caller.clone(), request: Request::of(params), follower, stays });
    async move {
        let session_id = application.request.place.session_id.as_deref();
        let waiter = stays.then(|| cx.waiters.begin(caller, true, session_id)).transpose()?;
        submit(cx, application, wait, waiter).await
    }
}

pub async fn plan(cx: &Arc<Context>, caller: &Caller, params: PlanParams) -> RpcResult<Warned<TurnResult>> {
    let PlanParams { steps, title, jobs, attachments, location, settings, options, .. } = params;
    let request = Request {
        work: Work { title, attachments, settings, options, ..Work::default() },
        place: Place { isolate: true, location, ..Place::default() },
        key: params.idempotency_key,
        options: self::options(true),
        plan: Some(PlanRequest { steps, jobs }),
        ..Request::default()
    };
    if params.dry_run {
        let steps = Box::pin(wholes::steps_of(cx, caller, &request)).await?;
        return Ok(TurnResult { steps, ..TurnResult::default() }.into());
    }
    let (wait, stays) = (Wait::begin(cx, caller, params.patience), params.wait != Some(false));
    let waiter = stays.then(|| cx.waiters.begin(caller, true, None)).transpose()?;
    submit(cx, Application { caller: caller.clone(), request, follower: None, stays }.into(), wait, waiter)
        .await
}

pub async fn validate(cx: &Context, caller: &Caller, params: AskParams) -> RpcResult<Validated> {
    let application =
        Application { caller: caller.clone(), request: Request::of(params), follower: None, stays: false };
    Box::pin(rehearse(cx, &application)).await.map(|()| Validated { valid: true })
}

pub async fn prompt(cx: &Arc<Context>, caller: &Caller, params: PromptParams) -> RpcResult<PromptResult> {
    let PromptParams { session_id, work, idempotency_key: key, durable, location } = params;
    let (mode, place) =
        (work.mode, Place { session_id: Some(session_id.clone()), location, ..Place::default() });
    let request = Request { work, place, key, options: options(durable), ..Request::default() };
    let application = Application { caller: caller.clone(), request, follower: None, stays: false };
    let result =
        submit(cx, application.into(), Wait::begin(cx, caller, WaitOptions::default()), None).await?.result;
    let task_id = result.task_id.unwrap_or_default();
    Ok(PromptResult {
        accepted: true,
        session_id,
        request_id: task_id.clone(),
        task_id,
        mode,
        replayed: result.replayed,
    })
}

/// With a `waiter`, waits for the task's result. Without, only until it is admitted.
async fn submit(
    cx: &Arc<Context>,
    mut application: Arc<Application>,
    wait: Wait<'_>,
    waiter: Option<WaiterGuard<'_>>,
) -> RpcResult<Warned<TurnResult>> {
    let given_up = CancellationToken::new();
    let _give_up_on_disconnect = waiter.as_ref().map(|_| given_up.clone().drop_guard());
    loop {
        let Ok(admitted) = timeout_at(wait.deadline, admit(cx, application.clone(), given_up.clone())).await
        else {
            given_up.cancel();
            let Request { key, place, options, work, .. } = &application.request;
            if (options.is_durable || work.options.has_parts()) && key.is_none() {
                return Err(Code::HOST
                    .error("the request was not admitted in time, and may yet run; see `dsh.tasks.list`"));
            }
            // An earlier request with this key may well have been sent.
            let unsure =
                |_| Code::HOST.error("the request was not admitted in time; retry with the same key");
            return Err(key
                .as_ref()
                .map_or_else(never_sent, unsure)
                .with(|data| data.session_id = place.session_id.clone()));
        };
        let Admitted { found, replayed, claim: _claim, warning } = admitted?;
        let (live, archives) = (found.live.clone(), application.request.work.options.archive);
        // Only a request that was replayed can come to be admitted again, so no other keeps its prompt in memory.
        let kept = replayed.then_some(application);
        let (entry, expired) = match (&waiter, &live) {
            (Some(waiter), _) => wait.for_task(found, waiter).await?,
            (None, Some(task)) => {
                let expired = timeout_at(wait.deadline, task.until(TaskState::is_admitted)).await.is_err();
                (found.refreshed(cx), expired)
            }
            (None, None) => (found.entry, false),
        };
        let about = |error: RpcError| error.about_task(&entry.record.id, entry.record.session_id.as_deref());
        let abandon = |id: &str| cx.runner.drive(|machine, now| machine.handle_abandon(id, now));
        // The first caller gave it up, or it was refused. That frees the key for this one.
        if let Some(kept) = kept.filter(|_| entry.never_ran() && !expired) {
            application = kept;
            continue;
        }
        match (live, &entry.record.refusal) {
            (_, Some(refusal)) if !entry.outcome.status.is_open() => return Err(about(refusal.clone())),
            (Some(task), _) if expired && !replayed && abandon(&task.id) => {
                // So that a retry finds the key free. A ledger that hangs must not hold the reply up.
                let _ = timeout(Duration::from_secs(1), task.ended()).await;
                return Err(about(never_sent()));
            }
            _ => {
                let unarchived = archives && cx.around.environment.is_background;
                let warnings = [
                    warning,
                    unarchived.then(|| "a background DSH cannot archive the session; `dsh-rpc clean` can, once DSH is open".into()),
                ];
                let warnings = warnings.into_iter().flatten().collect();
                return Ok(Warned {
                    result: TurnResult { replayed, ..wait.task_result(entry, expired).await },
                    warnings,
                });
            }
        }
    }
}

fn options(is_durable: bool) -> Options {
    Options { is_durable, ..Options::default() }
}

fn never_sent() -> RpcError {
    Code::QUEUE_TIMEOUT
        .error("timed out while queued, and the prompt was never sent; ask again, or raise `timeoutMs`")
}
