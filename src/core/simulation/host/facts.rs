//! What the host logs. A fact also holds the truth behind it, which its event leaves out.

use serde_json::value::RawValue;

use crate::api::{Reason, Usage};
use crate::core::simulation::parties::Parties;
use crate::core::turns::STOP_REASON;
use crate::host::{
    ApprovalAsked, ApprovalDecided, AssistantMessage, Author, Authored, Content, Event, EventKind, Goal,
    GoalChange, GoalOperation, Job, JobOrigin, Lane, Message, Sender, Splice, SubagentCreated, ToolCalled,
    ToolResult, TurnEnd, TurnStart,
};

/// A message in an inbox.
#[derive(Clone, Debug)]
pub struct Mail {
    pub id: String,
    pub sender: Sender,
    pub cause: Parties,
    /// The person has replaced its text.
    pub is_edited: bool,
}

/// One message of the model's. Its text is unique, so a result shows which words it is made of.
#[derive(Clone, Debug)]
pub struct Word {
    pub text: String,
    pub turn: u32,
    pub tokens: u64,
    /// Whose messages the turn had taken in by then.
    pub heard: Parties,
    /// Whose messages it replies to.
    pub addressed: Parties,
    pub preset: Option<String>,
    pub calls_a_tool: bool,
}

/// A job and an approval have the id of their tool call.
#[derive(Debug)]
pub enum Fact {
    Preset(String),
    Inserted(Lane, usize, Mail),
    Edited(Lane, usize, Mail),
    Discarded(Lane, usize),
    Claimed(Lane, usize),
    TurnStart(u32),
    TurnEnd(&'static str),
    Said(Word),
    Called { id: String, name: &'static str, arguments: String },
    Returned { id: String, failed: bool },
    Asked(String),
    Decided(String, &'static str),
    JobStarted(String),
    JobSettled { id: String, was_stopped: bool },
    Spawned(String),
    Goal(GoalOperation, String),
}

pub struct Logged {
    pub fact: Fact,
    pub time: i64,
    pub tick: u64,
}

impl Logged {
    /// Typed at once: parsing is slow, and the recorded traces test it.
    pub fn event(&self, seq: usize) -> Event {
        Event { seq: seq as i64, time: self.time, kind: self.fact.kind(), raw: RawValue::NULL.to_owned() }
    }
}

impl Fact {
    fn kind(&self) -> EventKind {
        let splice = |target: &Lane, start, removed_count, mail: Option<&Mail>, is_discard: bool| {
            let message = mail.map(|mail| Message { id: mail.id.clone(), sender: mail.sender.clone() });
            let (inserted, outcome) = (Vec::from_iter(message), is_discard.then(|| "canceled".into()));
            EventKind::Spliced(Splice { target: *target, start, removed_count, inserted, outcome })
        };
        let job = |id: &String, detail: &str| Job {
            job_id: id.clone(),
            kind: "bash".into(),
            tool_call: Some(JobOrigin { call_id: id.clone() }),
            detail: detail.into(),
            ..Job::default()
        };
        match self {
            Self::Preset(_) => EventKind::Other,
            Self::Inserted(lane, at, mail) => splice(lane, *at, 0, Some(mail), false),
            Self::Edited(lane, at, mail) => splice(lane, *at, 1, Some(mail), true),
            Self::Discarded(lane, at) => splice(lane, *at, 1, None, true),
            Self::Claimed(lane, count) => splice(lane, 0, *count, None, false),
            Self::TurnStart(turn) => EventKind::TurnStart(TurnStart { turn: *turn }),
            Self::TurnEnd(kind) => EventKind::TurnEnd(TurnEnd {
                reason: Some(Reason::new(serde_json::from_value((*kind).into()).unwrap())),
            }),
            Self::Said(Word { text, tokens, .. }) => {
                let content = serde_json::from_str(&format!(r#"[{{"type":"text","text":"{text}"}}]"#));
                EventKind::AssistantMessage(AssistantMessage {
                    message: Authored { content: content.unwrap(), source: Author::default() },
                    usage: Some(Usage { total_tokens: Some(*tokens), ..Usage::default() }),
                })
            }
            Self::Called { id, name, arguments } => EventKind::ToolCall(ToolCalled {
                recipient: None,
                call_id: id.clone(),
                name: (*name).into(),
                arguments: arguments.clone(),
            }),
            Self::Returned { id, failed } => EventKind::ToolResult(ToolResult {
                call_id: id.clone(),
                is_error: *failed,
                content: Content::default(),
                error: None,
            }),
            Self::Asked(id) => EventKind::ApprovalAsked(ApprovalAsked {
                id: id.clone(),
                tool_name: "bash".into(),
                call_id: Some(id.clone()),
                reason: None,
            }),
            Self::Decided(id, outcome) => {
                EventKind::ApprovalDecided(ApprovalDecided { id: id.clone(), outcome: (*outcome).into() })
            }
            Self::JobStarted(id) => EventKind::JobStarted(job(id, "")),
            Self::JobSettled { id, was_stopped } => {
                EventKind::JobSettled(job(id, if *was_stopped { STOP_REASON } else { "" }))
            }
            Self::Spawned(id) => {
                EventKind::SubagentCreated(SubagentCreated { child_id: id.clone(), label: None })
            }
            Self::Goal(operation, id) => EventKind::GoalChanged(GoalChange {
                operation: *operation,
                goal: Goal { id: id.clone(), objective: String::new() },
            }),
        }
    }
}
