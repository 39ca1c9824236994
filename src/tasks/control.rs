//! The calls that look tasks up, stop them, or settle them by hand.

use std::sync::Arc;
use std::time::Duration;

use super::Engine;
use super::task::{Found, Task};
use super::waiting::Wait;
use crate::api::{
    Code, Patience, RpcResult, Status, TaskList, TaskListParams, TaskRef, TaskResolveParams, TurnResult,
    Verdict, bad_params,
};
use crate::clock::now_ms;
use crate::ledger::{Entry, Filter, Lookup, Resolution, Stop};

/// How long a stop may take to show in the log.
pub const STOP_PATIENCE: Duration = Duration::from_secs(5);

impl Engine {
    pub async fn lookup(self: &Arc<Self>, lookup: Lookup) -> RpcResult<Option<Found>> {
        self.recovered.cancelled().await;
        self.find(lookup).await
    }

    pub(super) async fn locate(self: &Arc<Self>, task: &TaskRef) -> RpcResult<Found> {
        let (lookup, what) = match (task.task_id.clone(), task.idempotency_key.clone()) {
            (Some(id), None) => (Lookup::Id(id), "id"),
            (None, Some(key)) => (Lookup::Key(key), "idempotency key"),
            _ => return Err(bad_params("pass either `taskId` or `idempotencyKey`")),
        };
        let missing =
            || Code::NOT_FOUND.error(format!("no task has this {what}; `dsh-rpc tasks list` shows them"));
        self.lookup(lookup).await?.ok_or_else(|| missing().of_kind("task/not-found"))
    }

    /// The task if it is ours and alive, and an error if another instance is running it.
    pub(super) fn ours(&self, found: &Found) -> RpcResult<Option<Arc<Task>>> {
        match found {
            Found::Live(task) => Ok(Some(task.clone())),
            Found::Stored(entry) if entry.outcome.status.is_open() => {
                let (record, pid) = (&entry.record, entry.record.owner.pid);
                let message =
                    format!("the DSH with pid {pid} runs this task; reach it through `dsh-rpc instances`");
                Err(Code::BUSY
                    .error(message)
                    .of_kind("task/other-instance")
                    .about_task(&record.id, record.session_id.as_deref()))
            }
            Found::Stored(_) => Ok(None),
        }
    }

    pub async fn list(self: &Arc<Self>, params: TaskListParams) -> RpcResult<TaskList> {
        let TaskListParams { status, session_id, limit, before } = params;
        if let Some(status @ (Status::Other(_) | Status::Idle | Status::Timeout)) = &status {
            return Err(bad_params(format!(
                "no task is stored as \"{status}\"; try queued, running or completed"
            )));
        }
        if let Some(before) = &before {
            self.locate(&TaskRef::id(before)).await?;
        }
        self.recovered.cancelled().await;
        // A ledger that cannot be written can still be listed.
        let _ = self.recover_orphans(None).await;
        let limit = limit.map_or(50, |limit| limit.get().min(500)) as usize;
        let mut items = self.ledger.list(Filter { status, session_id, before, limit: limit + 1 }).await?;
        let has_more = items.len() > limit;
        items.truncate(limit);
        for item in &mut items {
            if let Some(ending) =
                self.live_task(&item.task_id).and_then(|task| task.state.borrow().ending.clone())
            {
                (item.status, item.turn) = (ending.status, ending.turn);
            }
        }
        Ok(TaskList { items, has_more })
    }

    pub async fn cancel(self: &Arc<Self>, task_id: &str) -> RpcResult<TurnResult> {
        let wait = Wait::begin(&self.config, Patience::default());
        let found = self.locate(&TaskRef::id(task_id)).await?;
        if let Some(task) = self.request_cancel(&found)? {
            let _ = tokio::time::timeout(STOP_PATIENCE, task.settled()).await;
        }
        Ok(self.task_result(found.entry(), wait, false))
    }

    /// Asks for a stop without waiting for it. Returns the task if there is anything to stop.
    pub fn request_cancel(&self, found: &Found) -> RpcResult<Option<Arc<Task>>> {
        let Some(task) = self.ours(found)?.filter(|task| task.state.borrow().ending.is_none()) else {
            return Ok(None);
        };
        if task.state.borrow().fold.as_ref().is_some_and(|fold| fold.lock().in_shared_turn()) {
            let message =
                "this turn also holds someone else's input; stop it in DSH, or with `dsh.sessions.cancel`";
            return Err(Code::BUSY
                .error(message)
                .of_kind("task/shared-turn")
                .about_task(&task.id, task.session_id().as_deref()));
        }
        task.request_stop(Stop::Cancel);
        Ok(Some(task))
    }

    pub async fn resolve(self: &Arc<Self>, params: TaskResolveParams) -> RpcResult<TurnResult> {
        let wait = Wait::begin(&self.config, Patience::default());
        let TaskResolveParams { task_id, status, note } = params;
        let found = self.locate(&TaskRef::id(&task_id)).await?;
        self.ours(&found)?;
        let record_verdict = move |entry: &mut Entry| {
            let open_question = entry.outcome.status.needs_verdict();
            entry.outcome.status = match status {
                Verdict::Completed => Status::Completed,
                Verdict::Aborted => Status::Aborted,
                Verdict::Error => Status::Error,
            };
            (entry.record.resolution, entry.record.updated_at) = (Some(Resolution { note }), now_ms());
            open_question
        };
        match self.ledger.amend(task_id.clone(), record_verdict).await? {
            Some(entry) => Ok(self.task_result(entry, wait, false)),
            None => {
                let Entry { record, outcome } = found.entry();
                let message = format!(
                    "only an interrupted or unknown task takes a verdict; this one is {}",
                    outcome.status
                );
                Err(bad_params(message)
                    .of_kind("task/not-resolvable")
                    .about_task(&task_id, record.session_id.as_deref()))
            }
        }
    }
}
