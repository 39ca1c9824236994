use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use super::checks::Check;
use super::error_kind::ErrorKind;
use super::obstacle::Obstacle;

pub type RpcResult<T> = Result<T, RpcError>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Code(pub i32);

impl Code {
    pub const PARSE: Self = Self(-32700);
    pub const INVALID_REQUEST: Self = Self(-32600);
    pub const UNKNOWN_METHOD: Self = Self(-32601);
    pub const BAD_PARAMS: Self = Self(-32602);
    pub const INTERNAL: Self = Self(-32603);
    pub const HOST: Self = Self(-32000);
    pub const UNAUTHENTICATED: Self = Self(-32001);
    pub const FORBIDDEN: Self = Self(-32002);
    pub const NOT_FOUND: Self = Self(-32003);
    pub const BUSY: Self = Self(-32004);
    pub const QUEUE_TIMEOUT: Self = Self(-32005);
    pub const ABORTED: Self = Self(-32006);

    pub fn error(self, message: impl Into<String>) -> RpcError {
        RpcError { code: self, message: message.into(), data: None }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::PARSE => "parse-error",
            Self::INVALID_REQUEST => "invalid-request",
            Self::UNKNOWN_METHOD => "method-not-found",
            Self::BAD_PARAMS => "invalid-params",
            Self::INTERNAL => "internal",
            Self::UNAUTHENTICATED => "unauthenticated",
            Self::FORBIDDEN => "forbidden",
            Self::NOT_FOUND => "not-found",
            Self::BUSY => "busy",
            Self::QUEUE_TIMEOUT => "queue-timeout",
            Self::ABORTED => "aborted",
            _ => "host-error",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct RpcError {
    pub code: Code,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Box<ErrorData>>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ErrorData {
    /// The host's error code, or one of the bridge's such as `task/key-reused`.
    #[schemars(with = "Option<String>")]
    pub kind: Option<ErrorKind>,
    pub details: Option<Value>,
    pub session_id: Option<String>,
    pub task_id: Option<String>,
    /// The limit that the request passed.
    pub limit: Option<u64>,
    /// The values that would have been accepted.
    pub available: Option<Vec<String>>,
    /// The files in conflict.
    pub files: Option<Vec<String>>,
    /// The run that kept a task from being applied.
    pub check: Option<Check>,
    /// What would get a refused apply or undo further.
    pub next: Option<NextStep>,
    /// The cursor from which a dropped follower resumes.
    pub after: Option<i64>,
    /// For the page, which has its own words for each.
    #[serde(skip)]
    pub obstacle: Option<Obstacle>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum NextStep {
    Wait,
    ReadTheDiff,
    Check,
    FollowUp,
    Rebase,
    SwitchBranch,
    MendYourFiles,
}

impl RpcError {
    pub fn unloading() -> Self {
        Code::ABORTED.error("the bridge is unloading; a task that DSH has already accepted goes on")
    }

    /// For a call that needs the finished work of `task`, which is named as the caller knows it.
    pub fn not_ended(task: &str) -> Self {
        let message = format!("{task} has not ended; use `dsh.tasks.wait` first");
        Code::BUSY.error(message).of_kind(ErrorKind::CheckoutInUse)
    }

    pub fn with(mut self, fill: impl FnOnce(&mut ErrorData)) -> Self {
        fill(self.data.get_or_insert_default());
        self
    }

    pub fn of_kind(self, kind: ErrorKind) -> Self {
        self.with(|data| data.kind = Some(kind))
    }

    pub fn over_limit(self, limit: usize) -> Self {
        self.with(|data| data.limit = Some(limit as u64))
    }

    pub fn about_task(self, task_id: &str, session_id: Option<&str>) -> Self {
        self.with(|data| {
            data.task_id = Some(task_id.into());
            data.session_id = session_id.map(Into::into);
        })
    }

    pub fn kind(&self) -> Option<&ErrorKind> {
        self.data.as_ref()?.kind.as_ref()
    }

    pub fn obstacle(&self) -> Option<Obstacle> {
        self.data.as_ref()?.obstacle
    }

    pub fn is(&self, kind: ErrorKind) -> bool {
        self.kind() == Some(&kind)
    }
}

pub fn bad_params(message: impl Into<String>) -> RpcError {
    Code::BAD_PARAMS.error(message)
}
