//! The calls about sessions and workspaces, which involve no task.

use crate::api::params::Warned;
use crate::api::{
    Applied, ConfigureParams, ConfigureResult, CreateParams, CreateResult, History, HistoryParams, RpcResult,
    SessionCancelParams, SessionCancelResult, SessionList, SessionListParams, Settings,
    WorkspaceCreateParams, WorkspaceList, WorkspaceName, bad_params,
};
use crate::core::Caller;
use crate::engine::admission::destination::{self, Destination};
use crate::engine::admission::permissions::{self, Granted};
use crate::engine::background;
use crate::engine::context::Context;
use crate::engine::models;
use crate::engine::paths;
use crate::host::calls;

pub async fn list_workspaces(cx: &Context, caller: &Caller) -> RpcResult<WorkspaceList> {
    let mut items = Vec::new();
    for workspace in cx.around.host.call(&calls::Workspaces).await? {
        if permissions::reaches(caller, workspace.name.path.as_deref().unwrap_or_default()).await {
            items.push(workspace);
        }
    }
    Ok(WorkspaceList { total: items.len(), items })
}

pub async fn create_workspace(cx: &Context, params: WorkspaceCreateParams) -> RpcResult<WorkspaceName> {
    background::check_may_keep(cx, "register a workspace")?;
    let path = paths::directory("path", &params.path).await?;
    Ok(cx.around.host.call(&WorkspaceCreateParams { path, ..params }).await?)
}

pub async fn list(cx: &Context, caller: &Caller, params: SessionListParams) -> RpcResult<SessionList> {
    let mut items = cx.around.host.call(&calls::Sessions).await?;
    // DSH's own sidebar hides these.
    items.retain(|session| session.origin.as_deref() != Some("side"));
    permissions::keep_own(cx, caller, &mut items).await?;
    let total = items.len();
    items.truncate(params.limit.map_or(50, |limit| usize::try_from(limit.get()).unwrap_or(usize::MAX)));
    // Sessions are the host's, so they are listed even when the ledger cannot be read.
    let facts =
        cx.around.ledger.session_facts(items.iter().map(|item| item.session_id.clone()).collect()).await;
    for (item, facts) in items.iter_mut().zip(facts.unwrap_or_default()) {
        (item.latest_task_id, item.usage) = (facts.latest_task_id, facts.usage);
    }
    Ok(SessionList { total, items })
}

pub async fn create(cx: &Context, caller: &Caller, params: CreateParams) -> RpcResult<Warned<CreateResult>> {
    if params.session_id.is_some() {
        return Err(bad_params("DSH chooses a new session's id; leave `sessionId` out"));
    }
    let given = destination::check(&params.location).await?;
    let selected = models::select_model(&cx.around.host, &params.settings, None).await?;
    let to = Destination::New { location: given.clone(), binding: None };
    let asked = params.settings.permission_preset.or(permissions::preset_of_empty_session(cx, caller).await?);
    let Granted { preset, directory, unmade, warning } =
        permissions::grant(cx, caller, asked.as_deref(), &to).await?;
    if let Some(unmade) = unmade {
        unmade.make().await?;
    }
    let (location, applied) =
        (destination::complete(cx, given, directory), Applied { selected, permission_preset: preset.to_set });
    let session = cx
        .around
        .host
        .call(&calls::Create { location, title: params.title, working_directory: None, wants: Vec::new() })
        .await?;
    let noted =
        cx.around.ledger.note_session(session.session_id.clone(), caller.scope().unwrap_or_default().into());
    // Without the note, the main token's session is merely never cleaned up. A named client's is not its own.
    if caller.scope().is_some() {
        noted.await?;
    }
    if applied != Applied::default() {
        cx.around
            .host
            .call(&calls::Configure { session_id: &session.session_id, settings: &applied })
            .await?;
    }
    let warnings = Vec::from_iter(warning);
    Ok(Warned { result: CreateResult { session, applied }, warnings })
}

pub async fn configure(cx: &Context, caller: &Caller, params: ConfigureParams) -> RpcResult<ConfigureResult> {
    let ConfigureParams { session_id, settings } = params;
    if settings == Settings::default() {
        return Err(bad_params("pass at least one of `model`, `reasoningEffort` and `permissionPreset`"));
    }
    if let Some(preset) = &settings.permission_preset {
        permissions::check_preset(cx, caller, preset).await?;
    }
    let selected = models::select_model(&cx.around.host, &settings, Some(&session_id)).await?;
    let applied = Applied { selected, permission_preset: settings.permission_preset };
    cx.around.host.call(&calls::Configure { session_id: &session_id, settings: &applied }).await?;
    Ok(ConfigureResult { session_id, applied })
}

pub async fn cancel(cx: &Context, params: SessionCancelParams) -> RpcResult<SessionCancelResult> {
    crate::engine::runtime::lookup::check_session_is_ours(cx, &params.session_id).await?;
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
