//! The host's session events, typed as far as the bridge reads them.

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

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
    /// This subagent began to work, or stopped and has told its parent.
    SubagentRunning(bool),
    /// The host let go of the session, so an open turn will send no ending.
    Disposed,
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
    Other,
}

impl EventKind {
    fn parse(name: &str, data: &str) -> serde_json::Result<Self> {
        use serde_json::from_str;
        Ok(match name {
            "agent/inbox/spliced" => Self::Spliced(from_str(data)?),
            "turn/start" => Self::TurnStart(from_str(data)?),
            "turn/end" => Self::TurnEnd(from_str(data)?),
            "assistant/message" => Self::AssistantMessage(from_str(data)?),
            "tool/call" => Self::ToolCall(from_str(data)?),
            "tool/result" => Self::ToolResult(from_str(data)?),
            "approval/asked" => Self::ApprovalAsked(from_str(data)?),
            "approval/decided" => Self::ApprovalDecided(from_str(data)?),
            "deliverables/presented" => Self::Presented(from_str(data)?),
            "workspace/changes" => Self::FilesChanged,
            "job/registered" => Self::JobStarted(from_str(data)?),
            "job/settled" => Self::JobSettled(from_str(data)?),
            "subagent/catalog" => Self::SubagentCreated(from_str(data)?),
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
            tracing::warn!(event = name, "skipped a host event of an unexpected shape");
            EventKind::Other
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

#[derive(Clone, Debug, Deserialize)]
pub struct Message {
    pub id: String,
    #[serde(default)]
    pub source: Source,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Source {
    pub kind: String,
    pub rpc_id: Option<String>,
    pub sender_session_id: Option<String>,
}

impl Source {
    /// Typed by a person or sent by a caller, as opposed to context that the host adds.
    pub fn is_user(&self) -> bool {
        self.kind == "user"
    }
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
    pub message: Content,
    pub usage: Option<Usage>,
}

#[derive(Debug, Deserialize)]
pub struct Content {
    #[serde(default)]
    content: Vec<Block>,
}

#[derive(Debug, Deserialize)]
struct Block {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    text: String,
}

impl Content {
    pub fn text(&self) -> String {
        self.blocks("text")
    }

    pub fn reasoning(&self) -> String {
        self.blocks("reasoning")
    }

    fn blocks(&self, kind: &str) -> String {
        self.content.iter().filter(|block| block.kind == kind).map(|block| block.text.as_str()).collect()
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolCalled {
    pub call_id: String,
    pub name: String,
    #[serde(default)]
    pub arguments: String,
}

#[derive(Debug, Deserialize)]
pub struct ToolResult {
    pub message: ToolMessage,
    pub error: Option<ToolError>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolMessage {
    pub tool_call_id: String,
    #[serde(default)]
    pub is_error: bool,
    #[serde(flatten)]
    pub content: Content,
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
