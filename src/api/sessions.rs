//! Params and results of the methods for sessions, workspaces, models and permissions.

use std::num::NonZeroU64;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;

use super::{Usage, WaitOptions, is_default};

/// Where a new session lives. With `sessionId`, only that session's own `cwd` is accepted.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Location {
    /// The workspace to attach a new session to. Not with `cwd`.
    pub workspace_id: Option<String>,
    /// An existing absolute directory for a new session.
    pub cwd: Option<String>,
    /// The agent preset of a new session.
    pub agent_preset: Option<String>,
}

/// Settings stay on the session for later turns, the GUI's included.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    /// `provider/model`, or a model id that only one provider has.
    pub model: Option<String>,
    /// Without `model`, it applies to the session's current one.
    pub reasoning_effort: Option<String>,
    /// A value from `dsh.permissions.catalog`.
    pub permission_preset: Option<String>,
}

/// Settings as checked against the host's catalogs.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Applied {
    pub selected: Option<Selection>,
    pub permission_preset: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Selection {
    pub provider: String,
    pub model: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reasoning_effort: Option<String>,
}

/// The host's model catalog, passed through.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ModelCatalog {
    pub default: Option<Selection>,
    pub routable_providers: Vec<Value>,
    pub groups: Vec<ModelGroup>,
    pub failures: Vec<Value>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ModelGroup {
    /// The provider.
    pub id: String,
    #[serde(default)]
    pub models: Vec<Model>,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Model {
    pub id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<Reasoning>,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Reasoning {
    #[serde(default)]
    pub efforts: Vec<Effort>,
    pub default_effort: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Effort {
    pub id: String,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct WorkspaceList {
    pub total: usize,
    pub items: Vec<Workspace>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Workspace {
    #[serde(flatten)]
    pub name: WorkspaceName,
    /// `ok`, `missing-dir` or `unknown`.
    pub status: String,
    /// How many sessions are attached.
    pub sessions: usize,
    pub created_at: Option<String>,
    pub updated_at: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct WorkspaceName {
    pub id: String,
    pub title: String,
    /// Null for a workspace that has no directory on this computer.
    pub path: Option<String>,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct WorkspaceCreateParams {
    /// An existing absolute directory. One directory is one workspace.
    pub path: String,
    pub title: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PermissionCatalog {
    pub default_preset: Option<String>,
    pub options: Vec<PermissionOption>,
    pub default_options: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PermissionOption {
    pub value: String,
    pub name: String,
    pub description: Option<String>,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SessionListParams {
    /// 50 by default.
    pub limit: Option<NonZeroU64>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SessionList {
    /// Ignores the limit.
    pub total: usize,
    pub items: Vec<Session>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Session {
    pub session_id: String,
    pub running: bool,
    pub blank: bool,
    pub agent_available: bool,
    /// Epoch milliseconds.
    pub updated_at: Option<i64>,
    pub cwd: Option<String>,
    pub agent_preset: Option<String>,
    pub origin: Option<String>,
    pub parent_session_id: Option<String>,
    pub title: Option<String>,
    pub latest_task_id: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub archived: bool,
    /// What its tasks have cost. Turns that a person prompted are not in it.
    #[serde(skip_serializing_if = "is_default")]
    pub usage: Usage,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CreateParams {
    #[serde(flatten)]
    pub location: Location,
    #[serde(flatten)]
    pub settings: Settings,
    /// Its name in DSH.
    pub title: Option<String>,
    // Read only to be refused.
    #[schemars(skip)]
    pub session_id: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewSession {
    pub session_id: String,
    pub cwd: Option<String>,
    pub agent_preset: Option<String>,
    /// What was asked for and cannot be done on this DSH.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lost: Vec<super::Loss>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct CreateResult {
    #[serde(flatten)]
    pub session: NewSession,
    #[serde(flatten)]
    pub applied: Applied,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConfigureParams {
    pub session_id: String,
    #[serde(flatten)]
    pub settings: Settings,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConfigureResult {
    pub session_id: String,
    #[serde(flatten)]
    pub applied: Applied,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionWaitParams {
    pub session_id: String,
    #[serde(flatten)]
    pub patience: WaitOptions,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionCancelParams {
    pub session_id: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionCancelResult {
    pub accepted: bool,
    pub session_id: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ArchiveParams {
    pub session_id: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CleanParams {
    /// Only sessions in which nothing has happened for this long.
    pub older_than_ms: u64,
    /// List them, and archive nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub dry_run: bool,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HistoryParams {
    pub session_id: String,
    /// A hint of how many messages to return: 40 by default, at most 500.
    pub limit: Option<NonZeroU64>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct History {
    pub session_id: String,
    pub cursor: i64,
    pub turn: u32,
    pub running: bool,
    /// User and assistant messages among `records`.
    pub message_count: usize,
    pub has_more: bool,
    pub records: Vec<LogRecord>,
}

/// One event of the host's session log.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct LogRecord {
    #[serde(rename = "type")]
    pub kind: String,
    pub seq: i64,
    pub time: i64,
    #[serde(default)]
    pub data: Value,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct CleanResult {
    #[serde(flatten)]
    pub archived: SessionList,
    /// Absent for a caller that is held to its own tasks.
    pub copies: Option<super::CleanedCopies>,
}
