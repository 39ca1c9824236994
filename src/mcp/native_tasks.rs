//! The MCP tasks extension. Its task is ours, under the same id, so it too survives a restart.

use rmcp::ErrorData;
use rmcp::model::{DetailedTask, Task, TaskPayload, TaskStatus};

use super::backend::Mcp;
use super::turn_view;
use crate::api::methods::{CancelTask, GetTask};
use crate::api::{Code, Ending, RpcError, Status, TaskCancelParams, TaskRef, TurnResult};

const POLL_INTERVAL_MS: u64 = 1000;

/// The task as working. The client's next poll brings any ending with its payload.
pub fn seed(turn: &TurnResult) -> Task {
    let [id, created_at, updated_at] =
        [&turn.task_id, &turn.created_at, &turn.updated_at].map(|it| it.clone().unwrap_or_default());
    let message = match turn.outcome.pending.first() {
        _ if !turn.outcome.status.is_open() => turn.outcome.status.to_string(),
        Some(item) => format!("waiting in DSH for {item}"),
        None => turn.outcome.doing(),
    };
    Task::new(id, TaskStatus::Working, created_at, updated_at)
        .with_status_message(message)
        .with_poll_interval_ms(POLL_INTERVAL_MS)
}

impl Mcp {
    pub(super) async fn native_task(&self, task_id: &str) -> Result<DetailedTask, ErrorData> {
        let turn = self.call::<GetTask>(TaskRef::id(task_id)).await.map_err(protocol_error)?;
        let was_cancelled = turn.outcome.reason.as_ref().is_some_and(|reason| reason.kind != Ending::Budget)
            && !turn.outcome.never_started();
        let payload = match &turn.outcome.status {
            status if status.is_open() => TaskPayload::Working,
            Status::Aborted if was_cancelled => TaskPayload::Cancelled,
            // `failed` is for protocol errors. A turn that went wrong is a result with `isError`.
            _ => {
                let result = serde_json::to_value(turn_view::result(&turn, Default::default()))
                    .and_then(serde_json::from_value);
                TaskPayload::Completed {
                    result: result.map_err(|error| ErrorData::internal_error(error.to_string(), None))?,
                }
            }
        };
        Ok(DetailedTask::new(seed(&turn), payload))
    }

    pub(super) async fn cancel_native_task(&self, task_id: String) -> Result<(), ErrorData> {
        self.call::<CancelTask>(TaskCancelParams { task_id }).await.map(drop).map_err(protocol_error)
    }
}

fn protocol_error(error: RpcError) -> ErrorData {
    match error.code {
        Code::NOT_FOUND | Code::BAD_PARAMS => ErrorData::invalid_params(error.message, None),
        _ => ErrorData::internal_error(error.message, None),
    }
}
