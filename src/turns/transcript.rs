//! What was said and done in some turns, whoever owns them.

use std::collections::VecDeque;

use serde::Deserialize;
use serde_json::Value;

use crate::api::{Pending, PendingKind, Refusal, RefusalCause, ToolCall, ToolError, Usage};
use crate::host::{
    ApprovalAsked, ApprovalDecided, AssistantMessage, Event, EventKind, Job, PresentedFile, ToolCalled,
    ToolResult,
};
use crate::text::first_chars;

pub const MOST_TOOL_CALLS: usize = 4000;
const QUESTION_TOOL: &str = "ask_user_question";

/// Something that only a look outside the log can follow up.
#[derive(Debug, PartialEq)]
pub enum Finding {
    Subagent { id: String, label: String },
    Presented(Vec<PresentedFile>),
    FilesChanged { seq: i64 },
}

#[derive(Default)]
pub struct Transcript {
    pub messages: Vec<String>,
    pub reasoning: Vec<String>,
    pub tools: Vec<ToolCall>,
    pub tools_truncated: bool,
    pub usage: Usage,
    pub refusals: Vec<Refusal>,
    pub jobs: Vec<Job>,
    pub findings: VecDeque<Finding>,
    open_calls: Vec<OpenCall>,
    approvals: Vec<ApprovalAsked>,
}

struct OpenCall {
    call: ToolCalled,
    questions: Option<Vec<Value>>,
}

impl Transcript {
    pub fn handle_event(&mut self, event: &Event) {
        match &event.kind {
            EventKind::AssistantMessage(message) => self.handle_message(message),
            EventKind::ToolCall(call) => self.handle_call(call),
            EventKind::ToolResult(result) => self.handle_result(result),
            EventKind::ApprovalAsked(approval) => self.approvals.push(approval.clone()),
            EventKind::ApprovalDecided(decision) => self.handle_decision(decision),
            EventKind::JobStarted(job) => self.jobs.push(job.clone()),
            EventKind::JobSettled(job) => self.handle_job_settled(job),
            EventKind::Presented(presented) => {
                self.findings.push_back(Finding::Presented(presented.files.clone()))
            }
            EventKind::FilesChanged => self.findings.push_back(Finding::FilesChanged { seq: event.seq }),
            EventKind::SubagentCreated(child) => self.findings.push_back(Finding::Subagent {
                id: child.child_id.clone(),
                label: child.label.clone().unwrap_or_default(),
            }),
            EventKind::TurnEnd(_) => {
                self.open_calls.clear();
                self.approvals.clear();
            }
            EventKind::Spliced(_) | EventKind::TurnStart(_) | EventKind::Other => {}
        }
    }

    /// Questions have no event, so they are pinned to the tool call that is waiting on them.
    pub fn handle_questions(&mut self, questions: &[Value]) {
        if let Some(open) = self.open_calls.last_mut() {
            open.questions = Some(questions.to_vec());
        }
    }

    /// For a watch that opened too late to hear the questions being asked.
    pub fn assume_questions_were_asked(&mut self) {
        #[derive(Deserialize)]
        struct Arguments {
            questions: Vec<Value>,
        }
        for open in self.open_calls.iter_mut().filter(|open| open.call.name == QUESTION_TOOL) {
            open.questions = serde_json::from_str(&open.call.arguments).ok().map(|a: Arguments| a.questions);
        }
    }

    /// Takes over a turn that has turned out to be ours.
    pub fn append(&mut self, later: Self) {
        self.messages.extend(later.messages);
        self.reasoning.extend(later.reasoning);
        self.tools.extend(later.tools);
        self.tools_truncated |= later.tools_truncated || self.tools.len() > MOST_TOOL_CALLS;
        self.tools.truncate(MOST_TOOL_CALLS);
        self.usage += later.usage;
        self.refusals.extend(later.refusals);
        self.jobs.extend(later.jobs);
        self.findings.extend(later.findings);
        self.open_calls = later.open_calls;
        self.approvals = later.approvals;
    }

    pub fn activity(&self) -> Option<&str> {
        self.open_calls.last().map(|open| open.call.name.as_str())
    }

    /// Each item with the id of its tool call.
    pub fn pending(&self) -> impl Iterator<Item = (Pending, Option<String>)> {
        let approvals = self.approvals.iter().map(|approval| {
            let call =
                self.open_calls.iter().find(|open| Some(&open.call.call_id) == approval.call_id.as_ref());
            let pending = Pending {
                id: approval.id.clone(),
                kind: PendingKind::Approval,
                tool_name: approval.tool_name.clone(),
                arguments: call.map(|open| open.call.arguments.clone()).unwrap_or_default(),
                reason: approval.reason.clone(),
                questions: None,
            };
            (pending, approval.call_id.clone())
        });
        let questions = self.open_calls.iter().filter(|open| open.questions.is_some()).map(|open| {
            let pending = Pending {
                id: open.call.call_id.clone(),
                kind: PendingKind::Question,
                tool_name: open.call.name.clone(),
                arguments: open.call.arguments.clone(),
                reason: None,
                questions: open.questions.clone(),
            };
            (pending, Some(open.call.call_id.clone()))
        });
        approvals.chain(questions)
    }

    fn handle_message(&mut self, AssistantMessage { message, usage }: &AssistantMessage) {
        let not_blank = |text: String| Some(text).filter(|text| !text.trim().is_empty());
        self.messages.extend(not_blank(message.text()));
        self.reasoning.extend(not_blank(message.reasoning()));
        self.usage += usage.unwrap_or_default();
    }

    fn handle_call(&mut self, call: &ToolCalled) {
        self.open_calls.push(OpenCall { call: call.clone(), questions: None });
        if self.tools.len() < MOST_TOOL_CALLS {
            let ToolCalled { call_id, name, arguments } = call.clone();
            self.tools.push(ToolCall { call_id, name, arguments, error: None });
        } else {
            self.tools_truncated = true;
        }
    }

    fn handle_result(&mut self, ToolResult { message, error }: &ToolResult) {
        let call_id = &message.tool_call_id;
        let Some(at) = self.open_calls.iter().position(|open| open.call.call_id == *call_id) else { return };
        let name = self.open_calls.remove(at).call.name;
        match error.as_ref().and_then(|error| error.code.as_deref()) {
            Some("FS_SANDBOX_DENIED") => self.refuse(call_id, &name, RefusalCause::Sandbox),
            Some("SANDBOX_UNAVAILABLE") => self.refuse(call_id, &name, RefusalCause::NoSandbox),
            _ => {}
        }
        if (message.is_error || error.is_some())
            && let Some(call) = self.tools.iter_mut().rfind(|call| call.call_id == *call_id)
        {
            let said = first_chars(&message.content.text(), 500).to_owned();
            call.error = Some(ToolError { message: Some(said), ..error.clone().unwrap_or_default() });
        }
    }

    fn handle_decision(&mut self, decision: &ApprovalDecided) {
        let Some(at) = self.approvals.iter().position(|approval| approval.id == decision.id) else { return };
        let approval = self.approvals.remove(at);
        if matches!(decision.outcome.as_str(), "rejected" | "unavailable") {
            self.refuse(
                &approval.call_id.unwrap_or(approval.id),
                &approval.tool_name,
                RefusalCause::Approval,
            );
        }
    }

    /// A shell command's refusal has no error code. It shows only in the host's note on the job.
    pub fn handle_job_settled(&mut self, job: &Job) {
        let Some(at) = self.jobs.iter().position(|started| started.job_id == job.job_id) else { return };
        self.jobs.remove(at);
        let cause = if job.detail.contains("[sandbox: file access denied") {
            RefusalCause::Sandbox
        } else if job.detail.starts_with("sandbox mode ")
            || job.detail.contains("[sandbox: the sandbox runner")
        {
            RefusalCause::NoSandbox
        } else {
            return;
        };
        self.refuse(job.tool_call.as_ref().map_or(&job.job_id, |origin| &origin.call_id), &job.kind, cause);
    }

    fn refuse(&mut self, call_id: &str, name: &str, cause: RefusalCause) {
        if self.refusals.last().is_none_or(|last| last.call_id != call_id) {
            self.refusals.push(Refusal { call_id: call_id.into(), name: name.into(), cause });
        }
    }
}
