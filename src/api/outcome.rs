//! What came of a turn or a task.

use std::ops::Range;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;

use super::{Loss, ShellCommand, Usage, is_default};

/// `queued` and `running` will change, `timeout` and `idle` describe one call, and the rest are final.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    #[default]
    Queued,
    Running,
    Completed,
    Aborted,
    Blocked,
    Error,
    MaxTokens,
    Interrupted,
    Forked,
    Unknown,
    Idle,
    Timeout,
    /// An ending that a later host adds.
    #[serde(untagged)]
    #[schemars(skip)]
    Other(String),
}

impl Status {
    pub fn named(name: &str) -> Self {
        Self::deserialize(Value::from(name)).unwrap_or(Self::Unknown)
    }

    /// Whether the work may still be going on.
    pub fn is_open(&self) -> bool {
        matches!(self, Self::Queued | Self::Running | Self::Timeout)
    }

    pub fn is_success(&self) -> bool {
        matches!(self, Self::Completed | Self::Idle)
    }

    /// Whether only a person can say what became of the work.
    pub fn needs_verdict(&self) -> bool {
        matches!(self, Self::Interrupted | Self::Unknown)
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

/// The ways in which a turn or a task can end. Those up to `Interrupted` are the host's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Completed,
    Aborted,
    Blocked,
    Error,
    MaxTokens,
    Interrupted,
    NeverStarted,
    Cancelled,
    Discarded,
    Refused,
    Budget,
    InvalidOutput,
    SetupFailed,
    CheckFailed,
    CheckBlocked,
    Incomplete,
    NoEvidence,
    SharedTurn,
    StopUnconfirmed,
    /// An ending of the host's that the bridge treats in no special way.
    #[serde(untagged)]
    Other(String),
}

impl std::fmt::Display for Ending {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

/// Why it ended: the host's own object, or the bridge's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reason {
    #[schemars(with = "String")]
    pub kind: Ending,
    #[serde(flatten)]
    pub detail: Map<String, Value>,
}

impl Reason {
    pub fn new(kind: Ending) -> Self {
        Self { kind, detail: Map::new() }
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.detail.insert(key.into(), value.into());
        self
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Outcome {
    /// The turn that claimed the prompt; 0 means none yet.
    pub turn: u32,
    pub status: Status,
    pub reason: Option<Reason>,
    /// The assistant's messages, joined by a blank line. Never shortened.
    pub text: Arc<str>,
    #[serde(skip)]
    pub final_span: Option<Range<usize>>,
    /// It ended without any text.
    #[serde(skip_serializing_if = "is_default")]
    pub empty: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub reasoning: String,
    pub tools: Vec<ToolCall>,
    /// There were more than the 4000 calls in `tools`.
    #[serde(skip_serializing_if = "is_default")]
    pub tools_truncated: bool,
    /// The agent's last 20 shell commands.
    #[serde(skip_serializing_if = "is_default")]
    pub commands: Vec<ShellCommand>,
    #[serde(skip_serializing_if = "is_default")]
    pub usage: Usage,
    /// The session's events stopped before the turn ended.
    pub partial: bool,
    /// Epoch milliseconds.
    pub turn_started_at: Option<i64>,
    /// The `seq` of the last logged event that belongs to it, or -1.
    pub last_seq: i64,
    /// One of its turns also took in something that it did not cause.
    #[serde(skip_serializing_if = "is_default")]
    pub shared_turn: bool,
    /// The tool that is running now.
    #[serde(skip_serializing_if = "is_default")]
    pub activity: Option<String>,
    /// `setting up`, `checking`, or such as `repair round 1 of 2`, while a task is at that.
    #[serde(skip_serializing_if = "is_default")]
    pub phase: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub pending: Vec<Pending>,
    #[serde(skip_serializing_if = "is_default")]
    pub refusals: Vec<Refusal>,
    #[serde(skip_serializing_if = "is_default")]
    pub artifacts: Vec<Artifact>,
    #[serde(skip_serializing_if = "is_default")]
    pub changes: Vec<Change>,
    /// Present if `changes` was cut: how many files changed in all.
    #[serde(skip_serializing_if = "is_default")]
    pub change_count: Option<usize>,
    /// It is an isolated task that may write, and it changed no file.
    #[serde(skip_serializing_if = "is_default")]
    pub unchanged: bool,
    /// Whatever it started that is still going.
    #[serde(skip_serializing_if = "is_default")]
    pub background: Vec<Background>,
    /// What it needed of DSH and did not get. The rest of the result may lack what these would have given.
    #[serde(skip_serializing_if = "is_default")]
    pub lost: Vec<Loss>,
    /// The final message as a value that satisfies `outputSchema`.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "present")]
    pub output: Option<Value>,
}

/// Keeps a `null` that is there apart from a field that is not.
fn present<'de, D: serde::Deserializer<'de>>(value: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(value).map(Some)
}

impl Outcome {
    pub fn not_started() -> Self {
        Self { last_seq: -1, ..Self::default() }
    }

    /// Makes it final: nothing is pending or running once it has ended.
    pub fn ended(self, status: Status, reason: Option<Reason>) -> Self {
        Self {
            status,
            reason,
            empty: self.text.is_empty(),
            activity: None,
            phase: None,
            pending: Vec::new(),
            ..self
        }
    }

    pub fn list_changes(&mut self, mut changes: Vec<Change>) {
        const MOST_CHANGES: usize = 500;
        self.change_count = (changes.len() > MOST_CHANGES).then_some(changes.len());
        changes.truncate(MOST_CHANGES);
        self.changes = changes;
    }

    /// A task that an earlier release stored has only its whole text to give.
    pub fn final_text(&self) -> Arc<str> {
        let part = self.final_span.clone().filter(|span| span.len() < self.text.len());
        part.and_then(|span| self.text.get(span)).map_or_else(|| self.text.clone(), Into::into)
    }

    pub fn ending(&self) -> Option<&Ending> {
        self.reason.as_ref().map(|reason| &reason.kind)
    }

    pub fn never_started(&self) -> bool {
        self.ending() == Some(&Ending::NeverStarted)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolCall {
    pub call_id: String,
    pub name: String,
    /// JSON text, as the model wrote it.
    pub arguments: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: Option<ToolError>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolError {
    pub name: Option<String>,
    pub code: Option<String>,
    /// The first 500 characters of what the tool said.
    pub message: Option<String>,
}

/// Something that the turn is waiting for.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pending {
    pub id: String,
    pub kind: PendingKind,
    pub tool_name: String,
    /// JSON text, as the model wrote it.
    pub arguments: String,
    pub reason: Option<String>,
    /// The host's questions: `[{id, question, options}]`.
    pub questions: Option<Vec<Value>>,
    /// How the person can get to it, if this host has no window.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PendingKind {
    Approval,
    Question,
}

/// A tool call that the host did not let through.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Refusal {
    pub call_id: String,
    pub name: String,
    pub cause: RefusalCause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RefusalCause {
    Sandbox,
    Approval,
    NoSandbox,
}

/// A regular file inside the session's directory that the agent presented.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Artifact {
    pub artifact_id: String,
    pub name: String,
    pub description: String,
    /// The real path, links followed.
    pub path: String,
}

/// A changed file, relative to the session's directory, with its counts of lines.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Change {
    pub path: String,
    pub added: u64,
    pub deleted: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Background {
    pub id: String,
    pub kind: BackgroundKind,
    pub label: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum BackgroundKind {
    Subagent,
    Job,
    Workflow,
    Goal,
    Reminder,
}

impl std::fmt::Display for BackgroundKind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}
