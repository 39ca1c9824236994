//! The calls about sessions and workspaces, which involve no task.

use super::context::Context;
use super::{paths, settings};
use crate::api::{
    ConfigureParams, ConfigureResult, CreateParams, CreateResult, History, HistoryParams, RpcResult,
    SessionCancelParams, SessionCancelResult, SessionList, SessionListParams, Settings,
    WorkspaceCreateParams, WorkspaceList, WorkspaceName, bad_params,
};
use crate::host::calls;

pub async fn list_workspaces(cx: &Context) -> RpcResult<WorkspaceList> {
    let items = cx.around.host.call(&calls::Workspaces).await?;
    Ok(WorkspaceList { total: items.len(), items })
}

pub async fn create_workspace(cx: &Context, params: WorkspaceCreateParams) -> RpcResult<WorkspaceName> {
    let path = paths::directory("path", &params.path).await?;
    Ok(cx.around.host.call(&WorkspaceCreateParams { path, ..params }).await?)
}

pub async fn list(cx: &Context, params: SessionListParams) -> RpcResult<SessionList> {
    let mut items = cx.around.host.call(&calls::Sessions).await?;
    let total = items.len();
    items.truncate(params.limit.map_or(50, |limit| usize::try_from(limit.get()).unwrap_or(usize::MAX)));
    // Sessions are the host's, so they are listed even when the ledger cannot be read.
    let latest =
        cx.around.ledger.latest_task_ids(items.iter().map(|item| item.session_id.clone()).collect()).await;
    for (item, task_id) in items.iter_mut().zip(latest.unwrap_or_default()) {
        item.latest_task_id = task_id;
    }
    Ok(SessionList { total, items })
}

pub async fn create(cx: &Context, params: CreateParams) -> RpcResult<CreateResult> {
    if params.session_id.is_some() {
        return Err(bad_params("DSH chooses a new session's id; leave `sessionId` out"));
    }
    let location =
        settings::with_defaults(&cx.around.config, settings::check_location(&params.location).await?).await?;
    let applied = settings::check(&cx.around.host, &cx.around.config, &params.settings, None).await?;
    let session = cx.around.host.call(&location).await?;
    if params.settings != Settings::default() {
        cx.around
            .host
            .call(&calls::Configure { session_id: &session.session_id, settings: &applied })
            .await?;
    }
    Ok(CreateResult { session, applied })
}

pub async fn configure(cx: &Context, params: ConfigureParams) -> RpcResult<ConfigureResult> {
    let ConfigureParams { session_id, settings } = params;
    if settings == Settings::default() {
        return Err(bad_params("pass at least one of `model`, `reasoningEffort` and `permissionPreset`"));
    }
    let applied = settings::check(&cx.around.host, &cx.around.config, &settings, Some(&session_id)).await?;
    cx.around.host.call(&calls::Configure { session_id: &session_id, settings: &applied }).await?;
    Ok(ConfigureResult { session_id, applied })
}

pub async fn cancel(cx: &Context, params: SessionCancelParams) -> RpcResult<SessionCancelResult> {
    cx.around.host.call(&params).await?;
    Ok(SessionCancelResult { accepted: true, session_id: params.session_id })
}

pub async fn history(cx: &Context, HistoryParams { session_id, limit }: HistoryParams) -> RpcResult<History> {
    let max_messages = limit.map_or(40, |limit| limit.get().min(500));
    let page = cx.around.host.call(&calls::History { session_id: &session_id, max_messages }).await?;
    let calls::HistoryPage { cursor, turn, running, has_more, mut records } = page;
    for record in records.iter_mut().filter(|record| record.kind == "assistant/message") {
        if let Some(data) = record.data.as_object_mut() {
            // The same text again, token by token.
            data.shift_remove("stream");
        }
        if let Some(message) = record.data.get_mut("message").and_then(|message| message.as_object_mut()) {
            message.retain(|field, _| field == "content");
        }
    }
    let is_message = |kind: &str| kind == "user/message" || kind == "assistant/message";
    let message_count = records.iter().filter(|record| is_message(&record.kind)).count();
    Ok(History { session_id, cursor, turn, running, message_count, has_more, records })
}
