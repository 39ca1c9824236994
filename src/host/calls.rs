//! Every call that the adapter offers, each with its reply.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::Event;
use crate::api::{self, Answer, Applied, Change, Location, LogRecord, Mode, Selection};

pub trait Call: Serialize {
    const OP: &'static str;
    type Reply: DeserializeOwned + Send;
}

macro_rules! calls {
    ($($op:literal: $call:ty => $reply:ty;)*) => {$(
        impl Call for $call {
            const OP: &'static str = $op;
            type Reply = $reply;
        }
    )*};
}

calls! {
    "models": Models => api::ModelCatalog;
    "permissions": Permissions => api::PermissionCatalog;
    "workspaces": Workspaces => Vec<api::Workspace>;
    "createWorkspace": api::WorkspaceCreateParams => api::WorkspaceName;
    "probeSandbox": ProbeSandbox => IgnoredAny;
    "sessions": Sessions => Vec<api::Session>;
    "create": Location => api::NewSession;
    "load": Load<'_> => Loaded;
    "currentModel": CurrentModel<'_> => Option<Selection>;
    "currentPreset": CurrentPreset<'_> => Option<String>;
    "configure": Configure<'_> => IgnoredAny;
    "history": History<'_> => HistoryPage;
    "cancelSession": api::SessionCancelParams => IgnoredAny;
    "watch": Watch<'_> => IgnoredAny;
    "unwatch": Unwatch<'_> => IgnoredAny;
    "read": Read<'_> => Log;
    "changes": Changes<'_> => Vec<Change>;
    "prompt": Prompt<'_> => Handover;
    "whenIdle": WhenIdle<'_> => IgnoredAny;
    "restartQueue": RestartQueue<'_> => IgnoredAny;
    "removeQueued": RemoveQueued<'_> => IgnoredAny;
    "cancelTurn": Guard<'_> => Guarded;
    "stopSubagents": StopSubagents<'_> => IgnoredAny;
    "respond": Respond<'_> => Guarded;
}

#[derive(Serialize)]
pub struct Models;

#[derive(Serialize)]
pub struct Permissions;

#[derive(Serialize)]
pub struct Workspaces;

#[derive(Serialize)]
pub struct Sessions;

/// Throws if commands cannot be confined. It runs nothing.
#[derive(Serialize)]
pub struct ProbeSandbox;

/// Loads a stored session, which starts no turn.
#[derive(Serialize)]
pub struct Load<'a>(pub &'a str);

#[derive(Deserialize)]
pub struct Loaded {
    pub running: bool,
    pub archived: bool,
}

/// Apart from [`Load`], because the host is slow to work it out and few asks need it.
#[derive(Serialize)]
pub struct CurrentPreset<'a>(pub &'a str);

#[derive(Serialize)]
pub struct CurrentModel<'a>(pub &'a str);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Configure<'a> {
    pub session_id: &'a str,
    pub settings: &'a Applied,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct History<'a> {
    pub session_id: &'a str,
    pub max_messages: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HistoryPage {
    pub cursor: i64,
    pub turn: u32,
    pub running: bool,
    pub has_more: bool,
    pub records: Vec<LogRecord>,
}

#[derive(Serialize)]
pub struct Watch<'a>(pub &'a str);

#[derive(Serialize)]
pub struct Unwatch<'a>(pub &'a str);

/// Reads a session's log without loading the session.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Read<'a> {
    pub session_id: &'a str,
    pub from: Start,
}

/// A fold can begin at any quiet point: one with no turn open and nothing in the inbox.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Start {
    LastQuietPoint,
    QuietPointBeforeLastTurn,
    /// After whatever a fork inherited from its parent.
    OwnEvents,
    #[serde(untagged)]
    Seq(i64),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Log {
    /// The `seq` at which `events` begins.
    pub from: i64,
    pub events: Vec<Event>,
    /// The number of the session's last turn, or 0.
    pub turn: u32,
    /// The session is in a turn or, for a subagent, has not reported to its parent yet.
    pub running: bool,
    pub cwd: Option<String>,
}

impl Log {
    pub fn cursor(&self) -> i64 {
        self.events.last().map_or(self.from - 1, |event| event.seq)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Changes<'a> {
    pub session_id: &'a str,
    pub seq: i64,
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Prompt<'a> {
    pub session_id: &'a str,
    pub request_id: &'a str,
    pub mode: Mode,
    pub content: &'a [Part],
    pub not_after: HandoverDeadline,
    /// Applied just before the prompt, and only to a session with nothing to do.
    pub settings: Option<&'a Applied>,
    /// The permission presets under which the prompt may run.
    pub allowed_presets: Option<&'a [String]>,
    pub client_time_zone: Option<&'a str>,
}

/// Epoch milliseconds. It falls before the bridge stops waiting for the call, so that a prompt is
/// not sent after its task has been given up.
#[derive(Serialize)]
pub struct HandoverDeadline(i64);

impl Default for HandoverDeadline {
    fn default() -> Self {
        Self(crate::clock::now_ms() + super::PATIENCE.as_millis() as i64 / 2)
    }
}

impl Part {
    pub fn bytes(&self) -> usize {
        let (Self::Text { text: data } | Self::Image { data, .. } | Self::File { data, .. }) = self;
        data.len()
    }
}

/// `data` is base64.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Part {
    Text { text: String },
    Image { media_type: &'static str, name: String, data: String },
    File { name: String, data: String },
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Handover {
    Accepted,
    /// Nothing was applied or sent.
    Busy,
    /// Nothing was applied or sent, because the session has this permission preset.
    Forbidden(Option<String>),
}

#[derive(Serialize)]
pub struct WhenIdle<'a>(pub &'a str);

/// Wakes the agent once it is idle, if this message is then still parked in its inbox.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RestartQueue<'a> {
    pub session_id: &'a str,
    pub message_id: &'a str,
}

/// Removes a message from the inbox, and flushes that to disk.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RemoveQueued<'a> {
    pub session_id: &'a str,
    pub message_id: &'a str,
}

/// Lets a call act only if no turn began or ended, and the inbox did not change, after `seen`.
/// So the turn that it hits is the one that the fold judged.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Guard<'a> {
    pub session_id: &'a str,
    pub seen: i64,
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Guarded {
    Done,
    /// The events that overtook the guard are on their way.
    Stale,
    /// There is no such thing to act on.
    Gone,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StopSubagents<'a> {
    pub session_id: &'a str,
    pub subagent_ids: &'a [String],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Respond<'a> {
    #[serde(flatten)]
    pub guard: Guard<'a>,
    #[serde(flatten)]
    pub response: &'a Response,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Response {
    Approval {
        call_id: Option<String>,
        allow: bool,
    },
    /// No answers declines the question.
    Question {
        answers: Option<Vec<Answer>>,
    },
}
