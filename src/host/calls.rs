//! Every call that the adapter offers, each with its reply.

use std::collections::BTreeMap;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::events::{Event, Reminded};
use crate::api::{self, Answer, Applied, Change, Feature, Location, LogRecord, Loss, Mode, Selection};

pub trait Call: Serialize {
    const OP: &'static str;
    type Reply: DeserializeOwned + Send + 'static;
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
    "examine": Examine => Vec<api::FeatureState>;
    "probeSandbox": ProbeSandbox => api::TokenGuard;
    "activity": Activity => Occupancy;
    "windowUrl": WindowUrl => String;
    "exit": Exit => IgnoredAny;
    "sessions": Sessions => Vec<api::Session>;
    "create": Create => api::NewSession;
    "archive": Archive<'_> => IgnoredAny;
    "promptIds": PromptIds<'_> => Vec<Option<String>>;
    "load": Load<'_> => Loaded;
    "title": Title<'_> => Option<String>;
    "currentModel": CurrentModel<'_> => Option<Selection>;
    "currentPreset": CurrentPreset<'_> => Option<String>;
    "runningDirectories": RunningDirectories => Vec<String>;
    "lineage": Lineage<'_> => Option<Ancestry>;
    "configure": Configure<'_> => IgnoredAny;
    "history": History<'_> => HistoryPage;
    "cancelSession": api::SessionCancelParams => IgnoredAny;
    "watch": Watch<'_> => IgnoredAny;
    "unwatch": Unwatch<'_> => IgnoredAny;
    "read": Read<'_> => Log;
    "changes": Changes<'_> => ChangedFiles;
    "denialSignatures": DenialSignatures<'_> => Vec<String>;
    "prompt": Prompt<'_> => Handover;
    "withdraw": Withdraw<'_> => IgnoredAny;
    "flush": Flush<'_> => IgnoredAny;
    "restartQueue": RestartQueue<'_> => IgnoredAny;
    "removeQueued": RemoveQueued<'_> => IgnoredAny;
    "cancelTurn": Guard<'_> => Guarded;
    "stopSubagents": StopSubagents<'_> => IgnoredAny;
    "stopJob": StopJob<'_> => IgnoredAny;
    "stopGoal": StopGoal<'_> => IgnoredAny;
    "guardReminder": GuardReminder<'_> => IgnoredAny;
    "deleteReminder": DeleteReminder<'_> => IgnoredAny;
    "runCommand": RunCommand<'_> => Finished;
    "stopCommand": StopCommand<'_> => IgnoredAny;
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

/// Where the agents that are in a turn were started. It is quick however many sessions are stored.
#[derive(Serialize)]
pub struct RunningDirectories;

#[derive(Serialize)]
pub struct Activity;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Occupancy {
    pub has_running_session: bool,
    pub has_open_window: bool,
}

#[derive(Serialize)]
pub struct WindowUrl;

/// Ends the whole of DSH, in good order.
#[derive(Serialize)]
pub struct Exit;

/// How each feature stands. It starts no turn, and spends no token.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Examine {
    /// Also make each call that only reads. One of them lists every session, so this can be slow.
    pub tries_calls: bool,
    /// How long each of those may take.
    pub patience_ms: u64,
}

/// Throws if commands cannot be confined. It runs nothing.
#[derive(Serialize)]
pub struct ProbeSandbox;

#[skip_serializing_none]
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Create {
    #[serde(flatten)]
    pub location: Location,
    /// Given before the first prompt, it saves the host's own request for one.
    pub title: Option<String>,
    /// Where under its `cwd` it starts.
    pub working_directory: Option<String>,
    /// What will be asked of the session later. The reply lists those that are lost.
    pub wants: Vec<Feature>,
}

/// Throws if the session is at work.
#[derive(Serialize)]
pub struct Archive<'a>(pub &'a str);

/// The request id of everything that a person or a caller has put into a session.
#[derive(Serialize)]
pub struct PromptIds<'a>(pub &'a str);

/// Loads a stored session, which starts no turn.
#[derive(Serialize)]
pub struct Load<'a>(pub &'a str);

#[derive(Deserialize)]
pub struct Loaded {
    pub running: bool,
    pub archived: bool,
    /// The directory that the session was made for.
    pub cwd: Option<String>,
    /// Where the session works now, which a tool may have changed.
    pub directory: Option<String>,
}

/// Apart from [`Load`], because the host is slow to work it out and few asks need it.
#[derive(Serialize)]
pub struct CurrentPreset<'a>(pub &'a str);

/// Null if the session has none yet, or is gone.
#[derive(Serialize)]
pub struct Title<'a>(pub &'a str);

/// Null unless the session is loaded in this host.
#[derive(Serialize)]
pub struct Lineage<'a>(pub &'a str);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ancestry {
    pub preset: Option<String>,
    /// The root under which its sandbox lets it write.
    pub directory: Option<String>,
    /// The session itself, unless it is a subagent's.
    pub root_session_id: String,
}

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
    /// Also ask what is alive in the session, which its log cannot prove.
    pub with_live_work: bool,
}

/// A fold can begin at any quiet point: one with no turn open and nothing in the inbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Start {
    LastQuietPoint,
    QuietPointBeforeLastTurn,
    /// After whatever a fork inherited from its parent.
    OwnEvents,
    #[serde(untagged)]
    Seq(i64),
}

#[derive(Debug, Deserialize)]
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
    /// Absent unless asked for, and if the session moved on while it was read.
    pub live_work: Option<LiveWork>,
}

/// What is alive in a session as of the last event that was read.
#[derive(Debug, Default, Deserialize)]
pub struct LiveWork {
    /// Of its running jobs, its armed goal, and the reminders that may still be delivered.
    pub ids: Vec<String>,
    /// The other sessions that its reminders have reached.
    pub reminded: Vec<Reminded>,
    /// The kinds of work that the host could not list, and of which `ids` therefore says nothing.
    pub lost: Vec<Loss>,
}

/// What a command prints, in lower case, when this session's sandbox denies it. Empty without one.
#[derive(Serialize)]
pub struct DenialSignatures<'a>(pub &'a str);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Changes<'a> {
    pub session_id: &'a str,
    pub seq: i64,
}

#[derive(Debug, Default, Deserialize)]
pub struct ChangedFiles {
    pub files: Vec<Change>,
    /// How many more the host left out of its list.
    pub omitted: usize,
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Prompt<'a> {
    pub session_id: &'a str,
    pub request_id: &'a str,
    pub mode: Mode,
    pub content: &'a [Part],
    /// How long the adapter may take before it gives the prompt up.
    pub patience_ms: u64,
    /// Send it only if [`Guard`] would let a call through.
    pub seen: Option<i64>,
    /// Applied just before the prompt, and only to a session with nothing to do.
    pub settings: Option<&'a Applied>,
    /// The permission presets under which the prompt may run.
    pub allowed_presets: Option<&'a [String]>,
    /// Throws, and sends nothing, if the host could not enforce one of these.
    pub needs: &'a [Feature],
    pub client_time_zone: Option<&'a str>,
}

/// Runs a script in DSH's sandbox, without a turn. Throws if that cannot be done.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RunCommand<'a> {
    pub id: &'a str,
    pub script: &'a str,
    pub variables: BTreeMap<&'a str, &'a str>,
    pub directory: &'a str,
    pub confinement: Confinement<'a>,
    pub timeout_ms: u64,
    /// How long the host may take to start it.
    pub patience_ms: u64,
}

/// Which sandbox a command gets.
#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Confinement<'a> {
    /// It gets this session's. Without one it gets that of its preset, and by default may write to `root` alone.
    pub session_id: Option<&'a str>,
    /// What it may write to, if that is not the session's own directory.
    pub root: Option<&'a str>,
    /// To run under, if the session does not have it yet.
    pub preset: Option<&'a str>,
    pub widest_preset: Option<&'a str>,
    pub allowed_presets: Option<&'a [String]>,
    /// It gets no sandbox, unless it may only read.
    pub is_trusted: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finished {
    /// Null if a signal ended it.
    pub exit_code: Option<i64>,
    pub timed_out: bool,
    /// Whether the session called a tool while it ran.
    pub session_was_active: bool,
    /// The directory of each command of an agent's that was running meanwhile.
    pub agents_directories: Vec<String>,
    pub was_confined: bool,
    pub output: String,
}

#[derive(Serialize)]
pub struct StopCommand<'a>(pub &'a str);

/// Answers once the prompt with this request id is in the log or can never be.
#[derive(Serialize)]
pub struct Withdraw<'a>(pub &'a str);

/// Answers once the session's log is on disk.
#[derive(Serialize)]
pub struct Flush<'a>(pub &'a str);

impl Part {
    pub fn bytes(&self) -> usize {
        let (Self::Text { text: data } | Self::Image { data, .. } | Self::File { data, .. }) = self;
        data.len()
    }
}

/// `data` is base64.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Part {
    Text { text: String },
    Image { media_type: String, name: String, data: String },
    File { name: String, data: String },
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Handover {
    Accepted,
    /// Nothing was applied or sent.
    Busy,
    /// Nothing was applied or sent, because the session has this permission preset.
    Forbidden(Option<String>),
    /// Nothing was applied or sent, because the time was up.
    Late,
}

/// Wakes the agent once it is idle, if this message is then still parked in its inbox.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RestartQueue<'a> {
    pub session_id: &'a str,
    pub message_id: &'a str,
}

/// Removes whichever of these messages are in the inbox.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RemoveQueued<'a> {
    pub session_id: &'a str,
    pub message_ids: &'a [String],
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

/// Kills a job without the notice that would wake its agent. `reason` ends up in the log.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StopJob<'a> {
    pub session_id: &'a str,
    pub id: &'a str,
    pub reason: &'a str,
}

/// Keeps a goal from starting another round. A person can still resume it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StopGoal<'a> {
    pub session_id: &'a str,
    pub id: &'a str,
}

/// While the session is watched, its reminder runs elsewhere only with its permissions and in its directory.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GuardReminder<'a> {
    pub session_id: &'a str,
    pub id: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DeleteReminder<'a> {
    pub session_id: &'a str,
    pub id: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Respond<'a> {
    #[serde(flatten)]
    pub guard: Guard<'a>,
    #[serde(flatten)]
    pub response: &'a Response,
}

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Response {
    Approval {
        /// For an approval that was asked by a question, the approval's own id.
        call_id: Option<String>,
        allow: bool,
    },
    /// No answers declines the question.
    Question { answers: Option<Vec<Answer>> },
}
