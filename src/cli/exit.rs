//! How a command ends.

use crate::api::dialects::Dialect;
use crate::api::{ErrorKind, RpcError, short_id};
use crate::client::ClientError;

/// In rising order of how much it matters when several tasks end differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Success,
    Refusals,
    Failure,
    Usage,
    Unreachable,
    Interrupted,
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Self::Success => 0,
            Self::Failure => 1,
            Self::Usage => 2,
            Self::Unreachable => 3,
            Self::Refusals => 4,
            Self::Interrupted => 130,
        }
    }
}

#[derive(Debug)]
pub struct Failure(pub Exit, pub String);

pub type Ran<T = Exit> = Result<T, Failure>;

impl From<ClientError> for Failure {
    fn from(error: ClientError) -> Self {
        match error {
            ClientError::Rpc(error) => Self(Exit::Failure, in_words(&error)),
            ClientError::Setup(why) | ClientError::NoAddress(why) => Self(Exit::Failure, why),
            ClientError::Refused(why) | ClientError::Unreachable(why) => Self(Exit::Unreachable, why),
        }
    }
}

fn in_words(error: &RpcError) -> String {
    let (message, data) = (Dialect::Cli.translate(&error.message), error.data.clone().unwrap_or_default());
    let available = data.details.as_ref().and_then(|details| details["available"].as_array());
    let next = match (error.kind(), data.task_id, available) {
        (Some(ErrorKind::TaskEnded), Some(task_id), _) if data.session_id.is_some() => {
            let follow_up = format!("dsh-rpc ask --session {} \"…\"", short_id(&task_id));
            return format!("this task has ended, or is about to; ask a follow-up:\n  {follow_up}");
        }
        (_, _, Some(names)) => format!(
            "; choose from: {}",
            names.iter().filter_map(|name| name.as_str()).collect::<Vec<_>>().join(", ")
        ),
        (Some(ErrorKind::SessionNotFound), ..) if !message.contains("dsh-rpc") => {
            "; list them with `dsh-rpc sessions`".into()
        }
        (Some(ErrorKind::WorkspaceNotFound), ..) => "; list them with `dsh-rpc workspaces`".into(),
        (Some(ErrorKind::SessionWriterHeld), ..) => {
            "; another DSH holds this session, so see `dsh-rpc instances`".into()
        }
        (_, Some(task_id), _) => format!("\n  that task: dsh-rpc tasks get {task_id}"),
        _ => String::new(),
    };
    message + &next
}
