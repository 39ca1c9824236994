//! The MCP tasks extension, by which a client waits without its model. The id of such a task names our
//! own tasks, so it too survives a restart.

use rmcp::ErrorData;
use rmcp::model::{
    CallToolResponse, CreateTaskResult, DetailedTask, InputResponses, Task, TaskPayload, TaskStatus,
};

use super::backend::{Context, Mcp};
use super::eliciting::pending;
use super::list_view;
use super::memory::Heard;
use super::turn_view::Reading;
use super::watch::{Awaiting, Watch};
use crate::api::methods::CancelTask;
use crate::api::{Code, Ending, RpcError, Status, TaskCancelParams, TurnResult};

const POLL_INTERVAL_MS: u64 = 1000;

impl Mcp {
    pub(super) fn can_be_woken(context: &Context) -> bool {
        context.client_capabilities().is_some_and(|it| it.supports_tasks())
    }

    /// The client's next poll brings any ending.
    pub(super) fn hand_out(
        &self,
        watch: &Watch,
        turns: &[TurnResult],
        warnings: Vec<String>,
    ) -> CallToolResponse {
        let name = watch.name();
        self.memory.keep_warnings(&name, warnings);
        CallToolResponse::Task(CreateTaskResult::new(seed(&name, turns)))
    }

    pub(super) async fn native_task(&self, name: &str, context: &Context) -> Result<DetailedTask, ErrorData> {
        let watch = Watch::from_name(name);
        let turns = self.standing(&watch).await.map_err(protocol_error)?;
        let is_cancelled = self.memory.cancelled.get(name).is_some()
            || (watch.awaiting == Awaiting::OwnTask && turns.iter().all(was_cancelled));
        let input_requests = self.forms(&turns, context).await;
        let payload = if is_cancelled {
            TaskPayload::Cancelled
        } else if !watch.is_over(&turns) && !input_requests.is_empty() {
            TaskPayload::InputRequired { input_requests }
        } else if watch.is_over(&turns) || self.needs_the_model(name, &turns) {
            // `failed` is for protocol errors. A turn that went wrong is a result with `isError`.
            let reading = Reading { warnings: self.memory.warnings(name), ..Reading::default() };
            let result = serde_json::to_value(self.view(&watch, &turns, reading).await)
                .and_then(serde_json::from_value);
            TaskPayload::Completed {
                result: result.map_err(|error| ErrorData::internal_error(error.to_string(), None))?,
            }
        } else {
            TaskPayload::Working
        };
        Ok(DetailedTask::new(seed(name, &turns), payload))
    }

    pub(super) async fn update_native_task(
        &self,
        name: &str,
        responses: InputResponses,
    ) -> Result<(), ErrorData> {
        let turns = self.standing(&Watch::from_name(name)).await.map_err(protocol_error)?;
        self.take_responses(&turns, responses).await;
        Ok(())
    }

    /// It stops the tasks that its call started. A mere wait for them only ends.
    pub(super) async fn cancel_native_task(&self, name: &str) -> Result<(), ErrorData> {
        let watch = Watch::from_name(name);
        self.standing(&watch).await.map_err(protocol_error)?;
        if matches!(watch.awaiting, Awaiting::OwnTask | Awaiting::OwnTasks) {
            for task_id in watch.ids {
                self.call::<CancelTask>(TaskCancelParams { task_id }).await.map_err(protocol_error)?;
            }
        }
        if watch.awaiting != Awaiting::OwnTask {
            self.memory.cancelled.set(name, ());
        }
        Ok(())
    }

    /// What has not reached the person wakes the model, once. Its next wait then goes on.
    fn needs_the_model(&self, name: &str, turns: &[TurnResult]) -> bool {
        let this_wait = Heard::Model(name.into());
        let is_news =
            |id: &&String| self.memory.heard.get(id).is_none_or(|by| by == Heard::Nobody || by == this_wait);
        let news: Vec<_> = pending(turns).map(|(_, item)| &item.id).filter(is_news).collect();
        news.iter().for_each(|id| self.memory.heard.set(id, this_wait.clone()));
        !news.is_empty()
    }
}

fn seed(name: &str, turns: &[TurnResult]) -> Task {
    let created_at = turns.iter().filter_map(|turn| turn.created_at.clone()).min().unwrap_or_default();
    let updated_at = turns.iter().filter_map(|turn| turn.updated_at.clone()).max().unwrap_or_default();
    let message = match pending(turns).next() {
        Some((_, item)) => format!("waiting in DSH for {item}"),
        None => list_view::doing(turns),
    };
    Task::new(name, TaskStatus::Working, created_at, updated_at)
        .with_status_message(message)
        .with_poll_interval_ms(POLL_INTERVAL_MS)
}

fn was_cancelled(TurnResult { outcome, .. }: &TurnResult) -> bool {
    outcome.status == Status::Aborted
        && outcome.ending().is_some_and(|ending| ![Ending::Budget, Ending::NeverStarted].contains(ending))
}

fn protocol_error(error: RpcError) -> ErrorData {
    match error.code {
        Code::NOT_FOUND | Code::BAD_PARAMS => ErrorData::invalid_params(error.message, None),
        _ => ErrorData::internal_error(error.message, None),
    }
}
