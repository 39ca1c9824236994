use serde::Deserialize;
use serde_json::Value;

use crate::api::{Code, ErrorKind, RpcError};

#[derive(Debug, Deserialize)]
pub struct Thrown {
    message: String,
    code: Option<ErrorKind>,
    details: Option<Value>,
}

#[derive(Debug, thiserror::Error)]
pub enum HostError {
    #[error("{}", .0.message)]
    Thrown(Thrown),
    /// The call may still take effect.
    #[error("DSH did not answer `{0}` in time; check that it is responsive")]
    Silent(&'static str),
    #[error(
        "DSH answered `{0}` in a form that this version of the bridge does not know ({1}); upgrade the bridge"
    )]
    Malformed(&'static str, String),
    #[error("the bridge is unloading")]
    Unloaded,
}

impl HostError {
    pub fn is(&self, kind: ErrorKind) -> bool {
        matches!(self, Self::Thrown(thrown) if thrown.code.as_ref() == Some(&kind))
    }
}

impl From<HostError> for RpcError {
    fn from(error: HostError) -> Self {
        match error {
            HostError::Thrown(Thrown { message, code: Some(kind), details }) => {
                code_for(kind.as_str()).error(message).of_kind(kind).with(|data| data.details = details)
            }
            HostError::Unloaded => Self::unloading(),
            other => Code::HOST.error(other.to_string()),
        }
    }
}

fn code_for(kind: &str) -> Code {
    match kind {
        "gateway/bad-request"
        | "agent-preset/not-found"
        | "session/invalid-time-zone"
        | "session/attachment-invalid"
        | "session/title-invalid"
        | "session/steer-unavailable"
        | "session/model-unavailable"
        | "session/provider-models-unavailable"
        | "session/provider-credentials-unavailable" => Code::BAD_PARAMS,
        "gateway/internal" | "session/workspace-attach-failed" => Code::INTERNAL,
        "subagent/unauthorized" => Code::FORBIDDEN,
        "session/not-found"
        | "session/queue-item-not-found"
        | "workspace/not-found"
        | "subagent/not-found" => Code::NOT_FOUND,
        "session/agent-busy" | "session/writer-held" | "session/conflict" | "agent-preset/conflict" => {
            Code::BUSY
        }
        "gateway/cancelled" => Code::ABORTED,
        _ => Code::HOST,
    }
}
