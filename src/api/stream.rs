//! The lines of an NDJSON stream.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use super::{
    AskParams, ErrorKind, NewSession, Pending, RpcError, Status, TurnResult, WaitOptions, is_default,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Frames {
    #[default]
    All,
    Task,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TaskEventKind {
    Tool,
    Text,
}

/// What a stream is to carry.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Wanted {
    /// `task` leaves out the session's events and token deltas.
    #[serde(default, skip_serializing_if = "is_default")]
    pub frames: Frames,
    /// Adds the task's own `tool` calls, and its `text` as it is written, in frames that need no
    /// knowledge of the host.
    #[serde(default, skip_serializing_if = "is_default")]
    pub events: Vec<TaskEventKind>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct StreamAskParams {
    #[serde(flatten)]
    pub ask: AskParams,
    #[serde(flatten)]
    pub wanted: Wanted,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FollowParams {
    pub task_id: String,
    /// Send only logged events with a higher `seq`.
    pub after: Option<i64>,
    #[serde(flatten)]
    pub wanted: Wanted,
    #[serde(flatten)]
    pub patience: WaitOptions,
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
    Snapshot {
        cursor: i64,
        turn: u32,
        running: bool,
        records: Vec<Json>,
    },
    Event {
        event: Json,
    },
    AssistantStream {
        frame: Json,
    },
    Task(TaskFrame),
    /// `detail` is the command, path or pattern, on one line.
    Tool {
        name: String,
        detail: String,
    },
    /// These pieces add up to the result's `text`, less what is discarded.
    Text {
        text: String,
    },
    /// The model's connection broke. The last `length` characters are withdrawn, and it starts that message again.
    TextDiscarded {
        length: usize,
    },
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
    pub phase: Option<String>,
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
        Self { kind: error.kind().map_or(error.code.name(), ErrorKind::as_str).into(), error }
    }
}
