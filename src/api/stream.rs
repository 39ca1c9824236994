//! The lines of an NDJSON stream.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use super::{AskParams, NewSession, Patience, Pending, RpcError, Status, TurnResult, is_default};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Frames {
    #[default]
    All,
    Task,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct StreamAskParams {
    #[serde(flatten)]
    pub ask: AskParams,
    /// `task` leaves out the session's events and token deltas.
    #[serde(default, skip_serializing_if = "is_default")]
    pub frames: Frames,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FollowParams {
    pub task_id: String,
    /// Send only logged events with a higher `seq`.
    pub after: Option<i64>,
    /// `task` leaves out the session's events and token deltas.
    #[serde(default, skip_serializing_if = "is_default")]
    pub frames: Frames,
    #[serde(flatten)]
    pub patience: Patience,
}

// `Json` is the host's own JSON: the server passes it on unparsed, and clients parse it.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum StreamLine<Json = Value> {
    Session(NewSession),
    Progress {
        frame: Frame<Json>,
        /// The frame belongs to this task, not to someone else's turn.
        #[serde(default, skip_serializing_if = "is_default")]
        own: bool,
    },
    Result(Box<super::params::Warned<TurnResult>>),
    Error {
        error: StreamError,
    },
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Frame<Json = Value> {
    Snapshot { cursor: i64, turn: u32, running: bool, records: Vec<Json> },
    Event { event: Json },
    AssistantStream { frame: Json },
    Task(TaskFrame),
    Heartbeat,
}

/// Sent once the task has its session, and whenever one of these fields changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskFrame {
    pub task_id: String,
    pub session_id: Option<String>,
    pub status: Status,
    #[serde(default, skip_serializing_if = "is_default")]
    pub activity: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub pending: Vec<Pending>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct StreamError {
    #[serde(flatten)]
    pub error: RpcError,
    /// `data.kind` if there is one, or else a name for the code.
    #[serde(default)]
    pub kind: String,
}

impl From<RpcError> for StreamError {
    fn from(error: RpcError) -> Self {
        Self { kind: error.kind().unwrap_or(error.code.name()).into(), error }
    }
}
