//! The messages in a session's inbox, and who each comes from.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

/// Its text is not kept: a queue of long prompts would otherwise be held twice.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "LoggedMessage")]
pub struct Message {
    pub id: String,
    pub sender: Sender,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sender {
    /// A person or a caller, with the id of the request.
    User(Option<String>),
    /// `is_report` marks the last message of a subagent, which the host writes when it stops.
    Subagent {
        id: String,
        is_report: bool,
    },
    Job(String),
    Goal(String),
    Reminders(Vec<String>),
    /// A note that the host adds to whatever turn is running. It asks for nothing.
    Context,
    Unknown,
}

impl Sender {
    /// Whether it says what someone wants done, as opposed to what has happened.
    pub fn instructs(&self) -> bool {
        matches!(self, Self::User(_) | Self::Goal(_) | Self::Reminders(_))
    }
}

#[derive(Deserialize)]
struct LoggedMessage {
    id: String,
    #[serde(default)]
    source: Source,
    content: Option<Box<RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Source {
    kind: String,
    rpc_id: Option<String>,
    sender_session_id: String,
    goal_id: String,
}

const CONTEXT_KINDS: [&str; 16] = [
    "agent-instructions",
    "compact-checkpoint",
    "model-selection",
    "plan-mode",
    "ptc-mode",
    "repeat-tool-reminder",
    "runtime-context",
    "session-reference",
    "skill-catalog",
    "skill-invocation",
    "time-context",
    "tmux-context",
    "tool-goal",
    "tool-registry",
    "user-approval",
    "working-directory",
];

impl From<LoggedMessage> for Message {
    fn from(LoggedMessage { id, source, content }: LoggedMessage) -> Self {
        // The host names a job or a reminder only in the text.
        let text = || {
            let content = content.as_ref().and_then(|json| serde_json::from_str::<Content>(json.get()).ok());
            content.unwrap_or_default().text()
        };
        let sender = match source.kind.as_str() {
            "user" => Sender::User(source.rpc_id),
            "user-question-reply" | "retry" => Sender::User(None),
            "subagent-settled" => Sender::Subagent { id: source.sender_session_id, is_report: true },
            "agent-message" => Sender::Subagent { id: source.sender_session_id, is_report: false },
            "goal" => Sender::Goal(source.goal_id),
            "tool-jobs" => Sender::Job(text().split_whitespace().nth(2).unwrap_or_default().into()),
            // A note that a reminder was edited has the same source as the reminder itself.
            "schedule" if text().starts_with("[SCHEDULE CHANGE]") => Sender::Context,
            "schedule" => Sender::Reminders(
                text().split('"').filter(|word| word.starts_with("schedule-")).map(Into::into).collect(),
            ),
            kind if CONTEXT_KINDS.contains(&kind) => Sender::Context,
            _ => Sender::Unknown,
        };
        Self { id, sender }
    }
}

/// The blocks of a message or of a tool's result.
#[derive(Debug, Default, Deserialize)]
pub struct Content(Vec<Block>);

/// Its text is shared with the task's answer, which may be megabytes long.
#[derive(Debug, Deserialize)]
struct Block {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default, deserialize_with = "copied_once")]
    text: Arc<str>,
}

fn copied_once<'de, D: serde::Deserializer<'de>>(text: D) -> Result<Arc<str>, D::Error> {
    #[derive(Deserialize)]
    struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);
    Borrowed::deserialize(text).map(|Borrowed(text)| text.into())
}

impl Content {
    pub fn text(&self) -> Arc<str> {
        self.blocks("text")
    }

    pub fn reasoning(&self) -> Arc<str> {
        self.blocks("reasoning")
    }

    fn blocks(&self, kind: &str) -> Arc<str> {
        match &self.0.iter().filter(|block| block.kind == kind).collect::<Vec<_>>()[..] {
            [only] => only.text.clone(),
            several => several.iter().map(|block| &*block.text).collect::<String>().into(),
        }
    }
}
