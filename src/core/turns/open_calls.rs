//! The tool calls that are under way in one turn. They give its other events their meaning.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::action::{Action, Finding, Kind, Started};
use super::commands::{SHELLS, exit_code_in};
use crate::api::{Feature, Pending, PendingKind, Refusal, RefusalCause, ToolCall, ToolError};
use crate::host::{
    ApprovalAsked, ApprovalDecided, ApprovalQuestion, Event, EventKind, GoalChange, GoalOperation, Job,
    Recipient, ToolCalled, ToolResult,
};
use crate::text::first_chars;

const QUESTION_TOOL: &str = "ask_user_question";
const MESSAGE_TOOL: &str = "send_message";
/// The name by which a subagent addresses the session that the task is in.
const LEAD: &str = "lead";
const PLAN_TOOL: &str = "exit_plan_mode";
/// How the result of a call begins that `lib/host/tool-guard.mjs` has refused.
const GUARDED: &str = "Error: dsh-rpc refused this call:";

pub struct OpenCalls {
    session_id: String,
    calls: Vec<OpenCall>,
    approvals: Vec<ApprovalAsked>,
}

struct OpenCall {
    call: ToolCalled,
    seq: i64,
    questions: Option<Vec<Value>>,
    /// The approvals that it is asking for by a question.
    approvals: Vec<ApprovalQuestion>,
    was_rejected: bool,
    has_job: bool,
}

/// The arguments and results that matter here, of whichever tool has them.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    run_in_background: bool,
    agent_id: Option<String>,
    agent: String,
    rrule: Option<String>,
    questions: Option<Vec<Value>>,
    id: String,
    title: String,
    kind: String,
    deleted: bool,
}

impl Fields {
    fn of(json: &str) -> Self {
        serde_json::from_str(json).unwrap_or_default()
    }
}

impl OpenCalls {
    pub fn new(session_id: &str) -> Self {
        Self { session_id: session_id.into(), calls: Vec::new(), approvals: Vec::new() }
    }

    pub fn handle_event(&mut self, event: &Event) -> Vec<Action> {
        let started = |id: &str, kind, label: &str| {
            Action::Started(Started { id: id.into(), kind, label: label.into() })
        };
        match &event.kind {
            EventKind::AssistantMessage(said) => {
                let not_blank = |text: Arc<str>| (!text.trim().is_empty()).then_some(text);
                let content = &said.message.content;
                let spent =
                    said.usage.map(|usage| Action::Spent { model: said.message.source.model.clone(), usage });
                let actions = [
                    not_blank(content.text()).map(Action::Said),
                    not_blank(content.reasoning()).map(Action::Thought),
                    spent,
                ];
                actions.into_iter().flatten().collect()
            }
            EventKind::Compacted(summary) => Vec::from_iter(
                summary.usage.map(|usage| Action::Spent { model: summary.model.clone(), usage }),
            ),
            EventKind::ToolCall(call) => {
                self.calls.push(OpenCall {
                    call: call.clone(),
                    seq: event.seq,
                    questions: None,
                    approvals: Vec::new(),
                    was_rejected: false,
                    has_job: false,
                });
                let ToolCalled { call_id, name, arguments, .. } = call.clone();
                let mut actions = vec![Action::Called(ToolCall { call_id, name, arguments, error: None })];
                actions.extend(
                    recipient_of(call)
                        .map(|to| started(&to.id, Kind::Recipient { reports: to.is_child }, "")),
                );
                actions
            }
            EventKind::ToolResult(result) => self.handle_result(result),
            EventKind::ApprovalAsked(approval) => {
                self.approvals.push(approval.clone());
                Vec::new()
            }
            EventKind::ApprovalDecided(decision) => Vec::from_iter(self.handle_decision(decision)),
            EventKind::JobStarted(job) => vec![started(&job.job_id, self.handle_job(job), &job.label)],
            EventKind::JobSettled(job) => {
                let is_of_this_turn = self.call_of(job).is_some();
                Vec::from_iter(job_refusal(job).filter(|_| is_of_this_turn).map(Action::Refused))
            }
            EventKind::SubagentCreated(child) => {
                let kind = Kind::Subagent { reports: self.has_open(&["subagent", "subagent_fork"]) };
                vec![started(&child.child_id, kind, child.label.as_deref().unwrap_or_default())]
            }
            EventKind::WorkflowStarted(run) => vec![started(&run.run_id, Kind::WorkflowRun, "")],
            // A person can change the goal in the middle of anyone's turn.
            EventKind::GoalChanged(GoalChange { operation, goal })
                if self.has_open(&["create_goal", "update_goal"]) =>
            {
                match operation {
                    GoalOperation::Create | GoalOperation::Resume => {
                        vec![started(&goal.id, Kind::Goal, &goal.objective)]
                    }
                    GoalOperation::Edit => Vec::new(),
                    _ => vec![Action::Ended(goal.id.clone())],
                }
            }
            EventKind::DirectoryChanged(change) => vec![Action::MovedTo(change.cwd.clone())],
            EventKind::Presented(presented) => {
                vec![Action::Found(Finding::Presented(presented.files.clone()))]
            }
            EventKind::FilesChanged => {
                vec![Action::Found(Finding::FilesChanged {
                    session_id: self.session_id.clone(),
                    seq: event.seq,
                })]
            }
            EventKind::TurnEnd(_) => {
                self.calls.clear();
                self.approvals.clear();
                Vec::new()
            }
            _ => Vec::new(),
        }
    }

    /// Questions have no event, so they are pinned to the tool call that is waiting on them.
    pub fn handle_questions(&mut self, questions: &[Value]) {
        let asks = |open: &OpenCall| [QUESTION_TOOL, PLAN_TOOL].contains(&open.call.name.as_str());
        let at = self.calls.iter().position(asks).or(self.calls.len().checked_sub(1));
        if let Some(open) = at.and_then(|at| self.calls.get_mut(at)) {
            open.questions = Some(questions.to_vec());
        }
    }

    /// A question does not say which call asks it, so it is pinned to the latest.
    pub fn handle_asked_by_question(&mut self, asked: &ApprovalQuestion) {
        if let Some(open) = self.calls.last_mut() {
            open.approvals.push(asked.clone());
        }
    }

    pub fn handle_decided_by_question(&mut self, decision: &ApprovalDecided) {
        for open in &mut self.calls {
            if let Some(at) = open.approvals.iter().position(|approval| approval.id == decision.id) {
                open.approvals.remove(at);
                open.was_rejected |= decision.is_refusal();
            }
        }
    }

    /// For events that were read from the log, too late to hear the questions being asked.
    pub fn assume_questions_were_asked(&mut self) {
        for open in self.calls.iter_mut().filter(|open| open.questions.is_none()) {
            open.questions = match open.call.name.as_str() {
                QUESTION_TOOL => Fields::of(&open.call.arguments).questions,
                PLAN_TOOL => Some(Vec::new()),
                _ => None,
            };
        }
    }

    pub fn activity(&self) -> Option<&str> {
        self.calls.last().map(|open| open.call.name.as_str())
    }

    /// Each item with the id under which the adapter holds it, which is mostly that of its tool call.
    pub fn pending(&self) -> impl Iterator<Item = (Pending, Option<String>)> {
        let approvals = self.approvals.iter().map(|approval| {
            let call = self.calls.iter().find(|open| Some(&open.call.call_id) == approval.call_id.as_ref());
            let pending = Pending {
                hint: None,
                id: approval.id.clone(),
                kind: PendingKind::Approval,
                tool_name: approval.tool_name.clone(),
                arguments: call.map(|open| open.call.arguments.clone()).unwrap_or_default(),
                reason: approval.reason.clone(),
                questions: None,
            };
            (pending, approval.call_id.clone())
        });
        let questions = self.calls.iter().filter(|open| open.questions.is_some()).map(|open| {
            // A model chooses its call ids, and some number them from 0 in every session.
            let place = Sha256::digest(format!("{} {}", self.session_id, open.seq));
            let pending = Pending {
                hint: None,
                id: format!("question-{}", hex::encode(&place[..8])),
                kind: PendingKind::Question,
                tool_name: open.call.name.clone(),
                arguments: open.call.arguments.clone(),
                reason: None,
                questions: open.questions.clone(),
            };
            (pending, Some(open.call.call_id.clone()))
        });
        let asked_by_question = self.calls.iter().flat_map(|open| {
            open.approvals.iter().map(|approval| {
                let pending = Pending {
                    hint: None,
                    id: approval.id.clone(),
                    kind: PendingKind::Approval,
                    tool_name: open.call.name.clone(),
                    arguments: open.call.arguments.clone(),
                    reason: Some(approval.reason.clone()),
                    questions: None,
                };
                (pending, Some(approval.id.clone()))
            })
        });
        approvals.chain(asked_by_question).chain(questions)
    }

    fn has_open(&self, names: &[&str]) -> bool {
        self.calls.iter().any(|open| names.contains(&open.call.name.as_str()))
    }

    fn call_of(&mut self, job: &Job) -> Option<&mut OpenCall> {
        let origin = job.tool_call.as_ref()?;
        self.calls.iter_mut().find(|open| open.call.call_id == origin.call_id)
    }

    fn handle_job(&mut self, job: &Job) -> Kind {
        let on_purpose = self.call_of(job).is_some_and(|open| {
            open.has_job = true;
            Fields::of(&open.call.arguments).run_in_background
        });
        match job.kind.as_str() {
            "workflow" => Kind::Workflow,
            kind if on_purpose && SHELLS.contains(&kind) => Kind::Job,
            _ => Kind::Command,
        }
    }

    fn handle_result(&mut self, result: &ToolResult) -> Vec<Action> {
        let Some(at) = self.calls.iter().position(|open| open.call.call_id == result.call_id) else {
            return Vec::new();
        };
        let OpenCall { call, has_job, was_rejected, .. } = self.calls.remove(at);
        let recipient = recipient_of(&call);
        let ToolCalled { call_id, name, arguments, .. } = call;
        let (failed, said) = (result.is_error || result.error.is_some(), result.content.text());
        let refusal = |cause| Refusal { call_id: call_id.clone(), name: name.clone(), cause };
        let refused = |cause| Some(Action::Refused(refusal(cause)));
        let consequence = match (name.as_str(), result.error.as_ref().and_then(|error| error.code.as_deref()))
        {
            _ if was_rejected => refused(RefusalCause::Approval),
            _ if failed && said.starts_with(GUARDED) => refused(RefusalCause::Sandbox),
            (_, Some("FS_SANDBOX_DENIED")) => refused(RefusalCause::Sandbox),
            (_, Some("SANDBOX_UNAVAILABLE" | "SANDBOX_PREPARATION_FAILED" | "SANDBOX_INVALID_TEMP_ROOT")) => {
                refused(RefusalCause::NoSandbox)
            }
            (_, Some("CODE_RUN_FAILED")) => program_refusal(&said).and_then(refused),
            (MESSAGE_TOOL, _) if recipient.is_some() => {
                recipient.map(|to| Action::Messaged { id: to.id, delivered: !failed })
            }
            _ if failed => None,
            (MESSAGE_TOOL, _) => Some(Fields::of(&arguments).agent).filter(|name| name != LEAD).map(|name| {
                Action::Lost(
                    Feature::Subagents.lost(format!("a message went to `{name}`, whose session is unknown")),
                )
            }),
            (PLAN_TOOL, _) if !said.starts_with("Plan approved") => refused(RefusalCause::Approval),
            // A result that is an object and has no id is the tool's way of refusing.
            ("schedule_create", _) if said.starts_with('{') => {
                new_reminder(Fields::of(&arguments), Fields::of(&said))
            }
            ("schedule_create", _) => Some(Action::Lost(
                Feature::Reminders.lost("a reminder was set, and DSH's answer does not give its id"),
            )),
            ("schedule_delete", _) => {
                Some(Fields::of(&said)).filter(|it| it.deleted).map(|it| Action::Ended(it.id))
            }
            ("schedule_edit", _) => {
                Fields::of(&said).deleted.then(|| Action::Ended(Fields::of(&arguments).id))
            }
            (shell, _)
                if SHELLS.contains(&shell)
                    && ((!has_job && ends_with_failure(&said)) || reports_a_denial(&said)) =>
            {
                let (session_id, refusal) = (self.session_id.clone(), refusal(RefusalCause::Sandbox));
                Some(Action::Found(Finding::FailedCommand {
                    session_id,
                    refusal,
                    output: said.to_lowercase(),
                }))
            }
            _ => None,
        };
        // A job's code comes when it settles. Without one, the host notes only a code other than 0.
        let exit = (SHELLS.contains(&name.as_str()) && !has_job && !failed).then(|| {
            let code = last_note(&said).map_or(Some(0), exit_code_in);
            code.map(|code| Action::Exited { call_id: call_id.clone(), code })
        });
        let failure = failed.then(|| {
            let message = Some(first_chars(&said, 500).into());
            Action::CallFailed {
                call_id,
                error: ToolError { message, ..result.error.clone().unwrap_or_default() },
            }
        });
        consequence.into_iter().chain(exit.flatten()).chain(failure).collect()
    }

    fn handle_decision(&mut self, decision: &ApprovalDecided) -> Option<Action> {
        let at = self.approvals.iter().position(|approval| approval.id == decision.id)?;
        let ApprovalAsked { id, tool_name, call_id, .. } = self.approvals.remove(at);
        let refusal =
            Refusal { call_id: call_id.unwrap_or(id), name: tool_name, cause: RefusalCause::Approval };
        decision.is_refusal().then_some(Action::Refused(refusal))
    }
}

fn recipient_of(call: &ToolCalled) -> Option<Recipient> {
    if call.name != MESSAGE_TOOL {
        return None;
    }
    let by_id = || Some(Recipient { id: Fields::of(&call.arguments).agent_id?, is_child: true });
    call.recipient.clone().or_else(by_id)
}

/// A later DSH takes a recurrence rule, where an earlier one names the kind of reminder in its result.
fn new_reminder(asked: Fields, made: Fields) -> Option<Action> {
    let repeats = match &asked.rrule {
        Some(rule) => !rule.split([';', ':', '\n']).any(|part| part.trim().eq_ignore_ascii_case("COUNT=1")),
        None => !["after", "at"].contains(&made.kind.as_str()),
    };
    let reminder = Started { id: made.id, kind: Kind::Reminder { repeats }, label: asked.title };
    (!reminder.id.is_empty()).then_some(Action::Started(reminder))
}

/// A shell command's refusal has no error code. It shows only in the host's note on the job.
pub fn job_refusal(job: &Job) -> Option<Refusal> {
    let cause = if job.detail.contains("[sandbox: file access denied") {
        RefusalCause::Sandbox
    } else if job.detail.starts_with("sandbox mode ") || job.detail.contains("[sandbox: the sandbox runner") {
        RefusalCause::NoSandbox
    } else {
        return None;
    };
    let call_id = job.tool_call.as_ref().map_or(&job.job_id, |origin| &origin.call_id);
    Some(Refusal { call_id: call_id.clone(), name: job.kind.clone(), cause })
}

/// The host words the start and the end of this error. What lies between is the program's.
fn program_refusal(error: &str) -> Option<RefusalCause> {
    if error.starts_with("Error: code run failed (sandbox-unavailable)") {
        return Some(RefusalCause::NoSandbox);
    }
    error.rsplit_once("\nFile sandbox: ")?.1.contains("; operation denied.").then_some(RefusalCause::Sandbox)
}

/// A pipe or a later command can hide a denied command's exit code, but not its message. The host
/// then says whether this message is the one that its sandbox causes.
fn reports_a_denial(output: &str) -> bool {
    const ENDINGS: [&str; 4] =
        ["read-only file system", "operation not permitted", "permission denied", "is denied."];
    let (_, errors) = output.split_once("[stderr]").unwrap_or_default();
    let errors = errors.to_lowercase();
    let ends_a_message =
        |line: &str, ending: &str| line.strip_suffix(ending).is_some_and(|start| start.ends_with(": "));
    let lines = output.to_lowercase();
    ENDINGS.iter().any(|ending| {
        errors.contains(ending) || lines.lines().any(|line| ends_a_message(line.trim_end(), ending))
    })
}

/// The line in which the host says how a command ended.
fn last_note(output: &str) -> Option<&str> {
    let is_a_note =
        |line: &&str| ["exit code", "signal", "timed out"].iter().any(|words| line.contains(words));
    output.lines().last().filter(|line| line.starts_with('[')).filter(is_a_note)
}

fn ends_with_failure(output: &str) -> bool {
    last_note(output).and_then(exit_code_in).is_some_and(|code| code != 0)
}
