//! The host's session events, typed as far as the bridge reads them.

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::message::{Content, Message};
use crate::api::{Reason, ToolError, Usage};

/// Something that happened in a watched session. Only events are in its log.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Notice {
    Event(Event),
    /// A piece of the model's stream.
    Delta(Box<RawValue>),
    /// A tool began to wait for answers to these.
    Questions(Vec<Value>),
    /// A tool asked for an approval by a question, which DSH does not log.
    AskedByQuestion(ApprovalQuestion),
    DecidedByQuestion(ApprovalDecided),
    /// This subagent has stopped, and has told its parent.
    SubagentStopped,
    /// The host let go of the session, so an open turn will send no ending.
    Disposed,
    Reminded(Reminded),
}

#[derive(Clone, Debug, Deserialize)]
pub struct ApprovalQuestion {
    pub id: String,
    pub reason: String,
}

/// A reminder has reached a session other than the one that set it.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reminded {
    pub reminder_id: String,
    pub session_id: String,
    /// Why it was not let run there.
    pub refusal: Option<String>,
}

/// The notices of one session from one tick of the host.
#[derive(Debug)]
pub struct Batch {
    pub session_id: String,
    pub notices: Vec<Notice>,
    /// About how much memory it holds.
    pub bytes: usize,
}

#[derive(Debug)]
pub struct Event {
    pub seq: i64,
    pub time: i64,
    pub kind: EventKind,
    pub raw: Box<RawValue>,
}

#[derive(Debug)]
pub enum EventKind {
    Spliced(Splice),
    TurnStart(TurnStart),
    TurnEnd(TurnEnd),
    AssistantMessage(AssistantMessage),
    ToolCall(ToolCalled),
    ToolResult(ToolResult),
    ApprovalAsked(ApprovalAsked),
    ApprovalDecided(ApprovalDecided),
    Presented(Presented),
    FilesChanged,
    JobStarted(Job),
    JobSettled(Job),
    SubagentCreated(SubagentCreated),
    WorkflowStarted(WorkflowRun),
    WorkflowAgentStarted(WorkflowAgent),
    GoalChanged(GoalChange),
    Compacted(Compaction),
    DirectoryChanged(DirectoryChange),
    Retried(Retry),
    /// A type that the bridge relies on, in a shape that it does not know.
    Unreadable,
    Other,
}

impl EventKind {
    pub(super) fn parse(name: &str, data: &str) -> serde_json::Result<Self> {
        use serde_json::from_str;
        Ok(match name {
            "agent/inbox/spliced" => Self::Spliced(from_str(data)?),
            "turn/start" => Self::TurnStart(from_str(data)?),
            "turn/end" => Self::TurnEnd(from_str(data)?),
            "assistant/message" => Self::AssistantMessage(from_str(data)?),
            "tool/call" => Self::ToolCall(from_str(data)?),
            "tool/result" => Self::ToolResult(from_str::<DirectResult>(data)?.into()),
            "tool/ptc-dispatch-start" => Self::ToolCall(from_str::<NestedCall>(data)?.into()),
            "tool/ptc-dispatch" => Self::ToolResult(from_str(data)?),
            "approval/asked" => Self::ApprovalAsked(from_str(data)?),
            "approval/decided" => Self::ApprovalDecided(from_str(data)?),
            "deliverables/presented" => Self::Presented(from_str(data)?),
            "workspace/changes" => Self::FilesChanged,
            "job/registered" => Self::JobStarted(from_str(data)?),
            "job/settled" => Self::JobSettled(from_str(data)?),
            "subagent/catalog" => Self::SubagentCreated(from_str(data)?),
            "tool-workflow/run-start" => Self::WorkflowStarted(from_str(data)?),
            "tool-workflow/agent-start" => Self::WorkflowAgentStarted(from_str(data)?),
            "goal/change" => Self::GoalChanged(from_str(data)?),
            "compaction/summary" => Self::Compacted(from_str(data)?),
            "working-directory/change" | "workspace-root/change" => Self::DirectoryChanged(from_str(data)?),
            // It is only shown, so another shape must not cost the task.
            "llm/retry" => from_str(data).map_or(Self::Other, Self::Retried),
            _ => Self::Other,
        })
    }
}

impl<'de> Deserialize<'de> for Event {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Head<'a> {
            #[serde(rename = "type")]
            name: String,
            seq: i64,
            time: i64,
            #[serde(borrow)]
            data: Option<&'a RawValue>,
        }
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        let Head { name, seq, time, data } =
            serde_json::from_str(raw.get()).map_err(serde::de::Error::custom)?;
        let kind = EventKind::parse(&name, data.map_or("{}", RawValue::get)).unwrap_or_else(|_| {
            tracing::warn!(event = name, "a host event has an unexpected shape");
            EventKind::Unreadable
        });
        Ok(Self { seq, time, kind, raw })
    }
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Splice {
    pub target: Lane,
    pub start: usize,
    #[serde(default)]
    pub removed_count: usize,
    #[serde(default)]
    pub inserted: Vec<Message>,
    /// A removal with an outcome is a discard, and one without is a claim.
    pub outcome: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Lane {
    NextTurn,
    NextStep,
}

#[derive(Debug, Deserialize)]
pub struct TurnStart {
    pub turn: u32,
}

#[derive(Debug, Deserialize)]
pub struct TurnEnd {
    pub reason: Option<Reason>,
}

#[derive(Debug, Deserialize)]
pub struct AssistantMessage {
    pub message: Authored,
    pub usage: Option<Usage>,
}

#[derive(Debug, Deserialize)]
pub struct Authored {
    #[serde(default)]
    pub content: Content,
    #[serde(default)]
    pub source: Author,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Author {
    pub model: String,
}

/// A request to the model has failed, and the host is trying it again.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Retry {
    pub retry: u32,
    pub max_retries: Option<u32>,
    pub failure: RetriedFailure,
}

#[derive(Debug, Deserialize)]
pub struct RetriedFailure {
    pub code: String,
}

/// A model call that summarised the history.
#[derive(Debug, Deserialize)]
pub struct Compaction {
    #[serde(default)]
    pub model: String,
    pub usage: Option<Usage>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolCalled {
    pub call_id: String,
    pub name: String,
    #[serde(default)]
    pub arguments: String,
    /// The adapter adds this to a message that names its recipient, if it can tell who that is.
    pub recipient: Option<Recipient>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Recipient {
    pub id: String,
    /// It reports to the sender. One that is further down reports to its own parent.
    pub is_child: bool,
}

/// A call that a `run_code` program made.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct NestedCall {
    sub_call_id: String,
    name: String,
    arguments: Box<RawValue>,
    recipient: Option<Recipient>,
}

impl From<NestedCall> for ToolCalled {
    fn from(NestedCall { sub_call_id, name, arguments, recipient }: NestedCall) -> Self {
        Self { call_id: sub_call_id, name, arguments: arguments.get().into(), recipient }
    }
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolResult {
    #[serde(rename = "toolCallId", alias = "subCallId")]
    pub call_id: String,
    #[serde(default)]
    pub is_error: bool,
    #[serde(default)]
    pub content: Content,
    pub error: Option<ToolError>,
}

/// The result of a call that the model made itself.
#[derive(Deserialize)]
struct DirectResult {
    message: ToolResult,
    error: Option<ToolError>,
}

impl From<DirectResult> for ToolResult {
    fn from(DirectResult { message, error }: DirectResult) -> Self {
        Self { error, ..message }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalAsked {
    pub id: String,
    pub tool_name: String,
    pub call_id: Option<String>,
    pub reason: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct ApprovalDecided {
    pub id: String,
    pub outcome: String,
}

impl ApprovalDecided {
    pub fn is_refusal(&self) -> bool {
        matches!(self.outcome.as_str(), "rejected" | "unavailable")
    }
}

#[derive(Debug, Deserialize)]
pub struct Presented {
    pub files: Vec<PresentedFile>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct PresentedFile {
    pub path: String,
    pub description: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Job {
    pub job_id: String,
    pub kind: String,
    pub label: String,
    pub tool_call: Option<JobOrigin>,
    /// The host's own account of how the job ended. A command's output never reaches it.
    pub detail: String,
    /// `teardown` if it ended because its session or its host did.
    pub cause: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct JobOrigin {
    pub call_id: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SubagentCreated {
    pub child_id: String,
    pub label: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkflowRun {
    pub run_id: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkflowAgent {
    pub run_id: String,
    pub child_id: String,
    #[serde(default)]
    pub label: String,
}

#[derive(Debug, Deserialize)]
pub struct GoalChange {
    pub operation: GoalOperation,
    #[serde(alias = "cleared")]
    pub goal: Goal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GoalOperation {
    Create,
    Resume,
    Edit,
    Pause,
    Clear,
    Complete,
    Block,
}

#[derive(Debug, Deserialize)]
pub struct Goal {
    pub id: String,
    #[serde(default)]
    pub objective: String,
}

#[derive(Debug, Deserialize)]
pub struct DirectoryChange {
    pub cwd: String,
}
