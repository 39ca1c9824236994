//! A turn result as a model should read it: the verdict, what needs a decision, and then the answer.

use std::collections::HashMap;

use rmcp::model::{CallToolResult, ContentBlock};
use serde::Serialize;
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use super::advice::{DECLINED, about_files, after_a_review, in_words, particulars};
use crate::api::dialects::Dialect;
use crate::api::*;
use crate::clock::spoken;
use crate::core::gates::output;
use crate::core::review::advice::{Trust, advise};
use crate::text::first_chars;

/// Codex cuts the middle out of a result above about 40,000 bytes, and may count the answer twice.
pub const PAGE_BYTES: usize = 16_000;
const LONGEST_LIST: usize = 50;
const SMALL_DIFF_BYTES: usize = 4000;
const OUTPUT_BYTES: usize = 700;
const MOST_REMARKS: usize = 12;
const HOW_TO_FAN_OUT: &str = "It has started, so do not ask for it again. First start any other tasks that you have, \
    and then call dsh_wait once, with all their task_ids.";

/// What a view depends on besides the result.
#[derive(Clone, Default)]
pub struct Reading {
    /// In characters.
    pub offset: usize,
    pub warnings: Vec<String>,
    pub approvals: ApprovalMode,
    /// Its caller did not wait, and so has other work to start.
    pub is_just_started: bool,
    /// The call is repeated, with the responses to forms.
    pub follows_a_form: bool,
    pub was_declined: bool,
    /// For a view in a list: about the bytes that it may take.
    pub room: Option<usize>,
}

/// It repeats everything in the text blocks, since some clients show the model nothing else.
#[skip_serializing_none]
#[derive(Serialize)]
pub struct TurnView {
    title: Option<String>,
    status: String,
    check: Option<String>,
    review: Option<String>,
    /// What the reviewer holds against the change.
    #[serde(skip_serializing_if = "is_default")]
    findings: Vec<String>,
    advice: Option<String>,
    check_output: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pending: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pending_items: Vec<PendingItem>,
    #[serde(skip_serializing_if = "is_default")]
    refusals: Vec<Refusal>,
    answer: String,
    /// The answer as JSON, with `output_schema`.
    output: Option<Value>,
    #[serde(skip_serializing_if = "is_default")]
    changes: Vec<Change>,
    diff: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    artifacts: Vec<Artifact>,
    #[serde(skip_serializing_if = "is_default")]
    notes: Vec<String>,
    finished: bool,
    task_id: Option<String>,
    session_id: Option<String>,
    turn: u32,
    directory: Option<String>,
    queue_position: Option<usize>,
    /// This call's time.
    duration_ms: u64,
    /// The task's own.
    elapsed_ms: u64,
    usage: Option<Usage>,
    tool_calls: usize,
    reason: Option<Value>,
    activity: Option<String>,
    next_call: Option<NextCall>,
}

#[skip_serializing_none]
#[derive(PartialEq, Serialize)]
struct PendingItem {
    id: String,
    kind: PendingKind,
    tool: String,
    detail: String,
    reason: Option<String>,
    questions: Option<Vec<Value>>,
    can_respond: bool,
}

#[derive(Serialize)]
pub struct NextCall {
    pub tool: &'static str,
    pub arguments: Value,
}

impl std::fmt::Display for NextCall {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "call {} with {}", self.tool, self.arguments)
    }
}

pub fn wait_call(task_id: &str) -> String {
    NextCall { tool: "dsh_wait", arguments: json!({"task_id": task_id}) }.to_string()
}

pub fn result(turn: &TurnResult, diff: Option<&TaskDiff>, reading: Reading) -> CallToolResult {
    let view = TurnView::of(turn, diff, reading);
    let mut blocks = vec![view.first_block(turn, true), format!("— {}", turn.summary(turn.duration_ms))];
    blocks.extend(view.reason.as_ref().map(|reason| format!("reason: {reason}")));
    blocks.extend(Some(view.footer()).filter(|footer| !footer.is_empty()));
    let blocks = blocks.into_iter().map(ContentBlock::text).collect();
    // A caller that saw an unfinished task as an error would send its prompt again.
    let failed = view.finished && !turn.outcome.status.is_success();
    let mut result = if failed { CallToolResult::error(blocks) } else { CallToolResult::success(blocks) };
    let mut view = view;
    // `changes` says the same.
    view.notes.retain(|note| !(note.starts_with("changed: ") && note.ends_with(')')));
    result.structured_content = Some(json!(view));
    result
}

impl TurnView {
    fn of(turn: &TurnResult, diff: Option<&TaskDiff>, reading: Reading) -> Self {
        let Reading { offset, warnings, approvals, is_just_started, was_declined, room, .. } = reading;
        let (outcome, is_alone, room) = (&turn.outcome, room.is_none(), room.unwrap_or(PAGE_BYTES));
        let check_output = turn
            .failed_output()
            .filter(|_| offset == 0)
            .map(|it| output::within(it, OUTPUT_BYTES.min(room / 4)));
        let standing = advise(turn);
        let trust = standing.map(|standing| standing.trust);
        let is_a_plan = !turn.steps.is_empty();
        let largest = if is_a_plan && is_alone { PAGE_BYTES } else { SMALL_DIFF_BYTES.min(room * 2 / 3) };
        // A change that is not to be applied is not worth reading, and a reviewer has read an approved one.
        let is_to_be_read =
            trust.is_some_and(|trust| trust.may_be_applied() && (is_a_plan || trust != Trust::Approved));
        let patch = diff.map(|diff| diff.patch.as_str());
        let patch =
            patch.filter(|patch| (1..=largest).contains(&patch.len()) && offset == 0 && is_to_be_read);
        let taken =
            patch.filter(|_| !is_a_plan).map_or(0, str::len) + check_output.as_ref().map_or(0, String::len);
        let room = room.saturating_sub(taken);
        // A reviewer's answer is its findings.
        let text = if turn.labels.review_of.is_some() { "" } else { &outcome.text };
        let rest = &text[first_chars(text, offset).len()..];
        let page = &rest[..rest.floor_char_boundary(room)];
        let can_respond = approvals == ApprovalMode::Delegate && turn.task_id.is_some();
        let (finished, is_cut) = (!outcome.status.is_open(), page.len() < rest.len());
        let mut arguments = match &turn.task_id {
            Some(task_id) => json!({"task_id": task_id}),
            None => json!({"session_id": turn.session_id}),
        };
        let mut notes = Vec::from_iter(warnings.iter().map(|warning| Dialect::Mcp.translate(warning)));
        notes.extend(turn.notes());
        notes.extend(
            turn.checkout
                .iter()
                .flat_map(|copy| &copy.ignored)
                .map(|path| format!("ignored by git, so not applied: {path}")),
        );
        if is_cut {
            let (end, total) = (offset + page.chars().count(), outcome.text.chars().count());
            arguments["offset"] = end.into();
            notes.push(format!(
                "cut: this is characters {offset} to {end} of {total}; the next call reads on"
            ));
        } else if offset > 0 {
            arguments["offset"] = (offset + page.chars().count()).into();
        }
        if finished && outcome.text.is_empty() && outcome.status == Status::Completed {
            notes.insert(0, "empty: the turn completed without any text".into());
        }
        let pending_item = |item: &Pending| PendingItem {
            id: item.id.clone(),
            kind: item.kind,
            tool: item.tool_name.clone(),
            detail: ToolCall::detail(&item.arguments),
            reason: item.reason.as_deref().map(|reason| first_chars(reason, 500).into()),
            questions: item.questions.clone(),
            can_respond,
        };
        let is_waited_for = !finished && is_alone && !is_just_started;
        let next_call = (is_cut || is_waited_for).then_some(NextCall { tool: "dsh_wait", arguments });
        let mut advice = Vec::from_iter(
            is_waited_for
                .then(|| format!("The task is still going ({}), so do not ask again.", outcome.doing())),
        );
        advice.extend(was_declined.then(|| DECLINED.into()));
        advice.extend(particulars(turn, can_respond));
        advice.extend((is_just_started && !finished).then(|| HOW_TO_FAN_OUT.into()));
        advice.extend(standing.filter(|_| is_alone).map(|standing| in_words(standing, patch.is_some())));
        advice.extend(
            trust.zip(diff).into_iter().flat_map(|(trust, diff)| about_files(turn, trust, &diff.files)),
        );
        let reviewed = turn.review.as_ref().zip(turn.labels.review_of.as_deref());
        advice.extend(reviewed.map(|(opinion, id)| after_a_review(opinion, id)));
        let mut findings = turn.review.as_ref().map(Opinion::remarks).unwrap_or_default();
        if findings.len() > MOST_REMARKS {
            let more = findings.len() - MOST_REMARKS;
            findings.splice(MOST_REMARKS.., [format!("{more} more, which `dsh-rpc tasks get` lists")]);
        }
        advice.extend((is_cut && finished).then(|| "The answer is cut here.".into()));
        advice.extend(next_call.iter().map(|call| format!("Next, {call}")));
        let change =
            |file: &FileChange| Change { path: file.path.clone(), added: file.added, deleted: file.deleted };
        Self {
            title: turn.labels.title.clone(),
            check: turn.verdict_line().filter(|_| finished),
            advice: Some(advice.join(" ")).filter(|advice| !advice.is_empty()),
            review: turn.review.as_ref().map(ToString::to_string),
            findings,
            check_output,
            diff: patch.map(Into::into),
            directory: turn.labels.directory.clone(),
            queue_position: turn.labels.queue_position,
            elapsed_ms: turn.labels.elapsed_ms,
            usage: Some(outcome.usage).filter(|usage| !is_default(usage)),
            pending_items: outcome.pending.iter().map(pending_item).collect(),
            refusals: outcome.refusals.iter().take(LONGEST_LIST).cloned().collect(),
            changes: match diff {
                _ if is_a_plan && patch.is_some() => Vec::new(),
                Some(diff) => {
                    // A diff that is here has a line for each folded file.
                    let files = diff.files.iter().filter(|file| patch.is_none() || file.folded.is_none());
                    files.take(LONGEST_LIST).map(change).collect()
                }
                None => outcome.changes.iter().take(LONGEST_LIST).cloned().collect(),
            },
            artifacts: outcome.artifacts.iter().take(LONGEST_LIST).cloned().collect(),
            answer: page.into(),
            status: outcome.status.to_string(),
            finished,
            task_id: turn.task_id.clone(),
            session_id: turn.session_id.clone(),
            turn: outcome.turn,
            duration_ms: turn.duration_ms,
            tool_calls: outcome.tools.len(),
            reason: outcome
                .reason
                .as_ref()
                .filter(|_| outcome.status != Status::Completed)
                .map(without_what_is_said_already),
            activity: (!finished).then(|| outcome.doing()),
            pending: outcome.pending.iter().map(ToString::to_string).collect(),
            notes,
            output: outcome.output.clone().filter(|_| page.len() == outcome.text.len()),
            next_call,
        }
    }

    /// A view that takes about `bytes` as JSON, unless what it must say takes more.
    pub fn in_a_list(
        turn: &TurnResult,
        diff: Option<&TaskDiff>,
        approvals: ApprovalMode,
        bytes: usize,
    ) -> Self {
        let mut room = bytes;
        loop {
            let mut view =
                Self::of(turn, diff, Reading { approvals, room: Some(room), ..Reading::default() });
            let longest = (room / 200).max(2);
            view.notes.retain(|note| {
                note.starts_with("empty:") || note.starts_with("lost") || note.starts_with("half applied")
            });
            view.pending.clear();
            view.directory = None;
            view.usage = None;
            view.findings.truncate(longest);
            // The advice says the same in words.
            view.reason =
                turn.outcome.ending().filter(|_| view.reason.is_some()).map(|kind| json!({"kind": kind}));
            for (what, count) in [
                ("changes", diff.map_or(turn.outcome.changes.len(), |diff| diff.files.len())),
                ("refusals", turn.outcome.refusals.len()),
                ("artifacts", turn.outcome.artifacts.len()),
            ] {
                view.notes
                    .extend((count > longest.min(LONGEST_LIST)).then(|| format!("{count} {what} in all")));
            }
            view.changes.truncate(longest);
            view.refusals.truncate(longest);
            view.artifacts.truncate(longest);
            if room == 0 || json!(view).to_string().len() <= bytes {
                return view;
            }
            room = room * 3 / 4;
        }
    }

    pub fn has_advice(&self) -> bool {
        self.advice.is_some()
    }

    pub fn has_diff(&self) -> bool {
        self.diff.is_some()
    }

    pub fn say_each_output_once(views: &mut [Self]) {
        let mut firsts = HashMap::new();
        for view in views {
            let Some(output) = &mut view.check_output else { continue };
            match firsts.get(output) {
                Some(id) => *output = format!("The same as for {id}."),
                None => _ = firsts.insert(output.clone(), view.task_id.clone().unwrap_or_default()),
            }
        }
    }

    /// Some clients show the model this block alone, so one that leads to another call `has_ids`.
    fn first_block(&self, turn: &TurnResult, has_ids: bool) -> String {
        let nothing = match turn.outcome.text.is_empty() {
            true => "(the Harness returned no text)",
            false => "(no text after this offset)",
        };
        let answer = if self.answer.is_empty() && self.review.is_none() { nothing } else { &self.answer };
        let mut advice = self.advice.clone().unwrap_or_default();
        let verdicts: Vec<_> = self.check.iter().chain(&self.review).map(String::as_str).collect();
        if has_ids && !(advice.is_empty() && verdicts.is_empty()) {
            let ids = [("task_id", &self.task_id), ("session_id", &self.session_id)];
            let ids: Vec<_> =
                ids.iter().filter_map(|(name, id)| Some(format!("{name} {}", id.as_ref()?))).collect();
            advice = format!("{advice} ({})", ids.join(", ")).trim_start().into();
        }
        let output = self.check_output.as_ref().map(|output| format!("\n\nThe command's output:\n{output}"));
        let findings: String = self.findings.iter().map(|finding| format!("\n- {finding}")).collect();
        let (status, output) = (&self.status, findings + &output.unwrap_or_default());
        let text = match (verdicts.join("; "), turn.outcome.status.is_success()) {
            (verdicts, _) if !verdicts.is_empty() => {
                let head = format!("Status: {status}; {verdicts}. {advice}");
                format!("{}{output}\n\n{answer}", head.trim_end())
            }
            _ if advice.is_empty() => answer.into(),
            (_, true) => format!("{answer}\n\n[{advice}]"),
            (_, false) if self.answer.is_empty() => format!("Status: {status}. {advice}{output}"),
            (_, false) => format!("Status: {status}. {advice}{output}\n\nIts text so far:\n{answer}"),
        };
        self.diff.iter().fold(text, |text, diff| format!("{text}\n\n{}", diff.trim_end_matches('\n')))
    }

    /// Its part of a list's text.
    pub fn section(&self, turn: &TurnResult) -> String {
        let [id, session, title] =
            [&self.task_id, &self.session_id, &self.title].map(|it| it.as_deref().unwrap_or("-"));
        let mut lines = vec![format!("— {id} · {} · {title} · {session}", self.status)];
        lines.extend(self.changes.iter().map(|change| format!("changed: {change}")));
        lines.extend(self.notes.iter().cloned());
        let has_more = self.finished || self.advice.is_some() || !self.answer.is_empty();
        lines.extend(has_more.then(|| self.first_block(turn, false)));
        lines.join("\n")
    }

    fn footer(&self) -> String {
        let (time, tokens) = (spoken(self.elapsed_ms), self.usage.unwrap_or_default().total());
        let directory = self.directory.as_deref().unwrap_or("no directory yet");
        let mut lines = Vec::from_iter(
            self.task_id
                .as_ref()
                .map(|id| format!("task {id} · ran for {time} · {tokens} tokens · in {directory}")),
        );
        lines.extend(self.usage.and_then(|usage| usage.cost).map(|cost| format!("cost: {cost}")));
        lines.extend(
            self.activity.iter().map(|activity| format!("still going: {activity}. Do not ask again.")),
        );
        lines.extend(self.pending.iter().map(|item| format!("waiting for {item}")));
        lines.extend(self.notes.iter().cloned());
        lines.extend(self.next_call.iter().map(|call| format!("next: {call}")));
        lines.join("\n")
    }
}

/// The advice has its message, and `check_output` its output.
fn without_what_is_said_already(reason: &Reason) -> Value {
    let mut reason = reason.clone();
    if matches!(
        reason.kind,
        Ending::CheckFailed | Ending::CheckBlocked | Ending::SetupFailed | Ending::Incomplete
    ) {
        reason.detail.retain(|name, _| name != "message" && name != "output");
    }
    json!(reason)
}
