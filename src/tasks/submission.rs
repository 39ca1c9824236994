//! The calls that start a task.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{timeout, timeout_at};

use super::Engine;
use super::admission::{Admitted, Request};
use super::follower::Tap;
use super::runs::RunGuard;
use super::task::Found;
use super::waiting::Wait;
use crate::api::{
    AskParams, Code, Patience, Place, PromptParams, PromptResult, RpcError, RpcResult, TurnResult,
};

impl Engine {
    /// Not an `async fn`, which would keep the room for `params` for the whole of the wait.
    pub fn ask(
        self: &Arc<Self>,
        params: AskParams,
        tap: Option<Tap>,
    ) -> impl Future<Output = RpcResult<TurnResult>> {
        let AskParams { work, place, idempotency_key: key, queue, wait: waits, patience } = params;
        let wait = Wait::begin(&self.config, patience);
        let request = Arc::new(Request { work, place, key, queue: Some(queue), tap, ..Request::default() });
        async move {
            let run = (waits != Some(false))
                .then(|| self.runs.begin(true, request.place.session_id.as_deref()))
                .transpose()?;
            self.submit(request, wait, run).await
        }
    }

    pub async fn prompt(self: &Arc<Self>, params: PromptParams) -> RpcResult<PromptResult> {
        let PromptParams { session_id, work, idempotency_key: key, location } = params;
        let mode = work.mode;
        let place = Place { session_id: Some(session_id.clone()), project: None, location };
        let wait = Wait::begin(&self.config, Patience::default());
        let result =
            self.submit(Request { work, place, key, ..Request::default() }.into(), wait, None).await?;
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

    /// With a `run`, waits for the task's result. Without, only until it is admitted.
    async fn submit(
        self: &Arc<Self>,
        request: Arc<Request>,
        wait: Wait,
        run: Option<RunGuard<'_>>,
    ) -> RpcResult<TurnResult> {
        let abandoned = &request.abandoned;
        let _abandon_on_disconnect = run.as_ref().map(|_| abandoned.clone().drop_guard());
        loop {
            let admitted = timeout_at(wait.deadline, self.admit(request.clone())).await;
            let (found, slot) = match admitted {
                Ok(admitted) => match admitted? {
                    Admitted::New(task, slot) => (Found::Live(task), Some(slot)),
                    Admitted::Replay(found) => (found, None),
                },
                Err(_) => {
                    abandoned.cancel();
                    let error = match request.key {
                        // An earlier request with this key may well have been sent.
                        Some(_) => {
                            Code::HOST.error("the request was not admitted in time; retry with the same key")
                        }
                        None => never_sent(),
                    };
                    return Err(error.with(|data| data.session_id = request.place.session_id.clone()));
                }
            };
            let replayed = slot.is_none();
            let (entry, expired) = match (&run, &found) {
                (Some(run), _) => self.wait_for(&found, wait, run).await?,
                (None, Found::Live(task)) => {
                    let expired = timeout_at(wait.deadline, task.admitted()).await.is_err();
                    (task.entry(), expired)
                }
                (None, stored) => (stored.entry(), false),
            };
            let about =
                |error: RpcError| error.about_task(&entry.record.id, entry.record.session_id.as_deref());
            match (&found, &entry.record.refusal) {
                // The first caller gave it up, or it was refused. That frees the key for this one.
                _ if replayed && entry.never_ran() && !expired => continue,
                (_, Some(refusal)) => return Err(about(refusal.clone())),
                (Found::Live(task), _) if expired && !replayed && task.abandon() => {
                    // So that a retry finds the key free. A host that hangs must not hold the reply up.
                    let _ = timeout(Duration::from_secs(1), task.settled()).await;
                    return Err(about(never_sent()));
                }
                _ => return Ok(TurnResult { replayed, ..self.task_result(entry, wait, expired) }),
            }
        }
    }
}

fn never_sent() -> RpcError {
    Code::QUEUE_TIMEOUT
        .error("timed out while queued, and the prompt was never sent; ask again, or raise `timeoutMs`")
}
