//! A turn result as a model should read it: the answer, the true status, and the next call.

use rmcp::model::{CallToolResult, ContentBlock};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use crate::api::dialects::Dialect;
use crate::api::*;
use crate::clock::spoken;
use crate::text::first_chars;

/// Codex cuts the middle out of a result above about 40,000 bytes, and may count the answer twice.
pub const PAGE_BYTES: usize = 16_000;
const LONGEST_LIST: usize = 50;
/// A view with less room than this spends it on the answer, and not on paths and counts.
const SMALL_VIEW_BYTES: usize = 1200;

/// What a view depends on besides the result.
#[derive(Default)]
pub struct Reading {
    /// In characters.
    pub offset: usize,
    pub warnings: Vec<String>,
    pub approvals: ApprovalMode,
    /// The bytes of answer that it may take, if not a whole page.
    pub room: Option<usize>,
}

// It repeats everything in the text blocks, since some clients show the model nothing else.
#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct TurnView {
    answer: String,
    status: String,
    finished: bool,
    /// What to make of this result, and what to do next.
    advice: Option<String>,
    task_id: Option<String>,
    session_id: Option<String>,
    turn: u32,
    directory: Option<String>,
    #[schemars(with = "Option<params::Object>")]
    checkout: Option<Checkout>,
    queue_position: Option<usize>,
    /// This call's time.
    duration_ms: u64,
    /// The task's own.
    elapsed_ms: u64,
    #[schemars(with = "Option<params::Object>")]
    usage: Option<Usage>,
    tool_calls: usize,
    #[schemars(with = "Option<crate::api::params::Object>")]
    reason: Option<Value>,
    activity: Option<String>,
    /// What the task is waiting for.
    #[serde(default, skip_serializing_if = "is_default")]
    pending: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(with = "Vec<params::Object>")]
    pending_items: Vec<PendingItem>,
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(with = "Vec<params::Object>")]
    refusals: Vec<Refusal>,
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(with = "Vec<params::Object>")]
    changes: Vec<Change>,
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(with = "Vec<params::Object>")]
    artifacts: Vec<Artifact>,
    /// Refused tool calls, changed files, artifacts and work left running.
    #[serde(default, skip_serializing_if = "is_default")]
    notes: Vec<String>,
    /// The answer as JSON, with output_schema.
    output: Option<Value>,
    /// Make this call next.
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

#[derive(Serialize, JsonSchema)]
struct NextCall {
    tool: &'static str,
    #[schemars(with = "crate::api::params::Object")]
    arguments: Value,
}

impl std::fmt::Display for NextCall {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "call {} with {}", self.tool, self.arguments)
    }
}

pub fn wait_call(task_id: &str) -> String {
    NextCall { tool: "dsh_wait", arguments: json!({"task_id": task_id}) }.to_string()
}

pub fn result(turn: &TurnResult, reading: Reading) -> CallToolResult {
    let view = TurnView::of(turn, reading);
    let mut blocks = vec![view.first_block(turn), format!("— {}", turn.summary(turn.duration_ms))];
    blocks.extend(view.reason.as_ref().map(|reason| format!("reason: {reason}")));
    blocks.extend(Some(view.footer()).filter(|footer| !footer.is_empty()));
    let blocks = blocks.into_iter().map(ContentBlock::text).collect();
    // A caller that saw an unfinished task as an error would send its prompt again.
    let failed = view.finished && !turn.outcome.status.is_success();
    let mut result = if failed { CallToolResult::error(blocks) } else { CallToolResult::success(blocks) };
    result.structured_content = Some(json!(view));
    result
}

impl TurnView {
    pub fn of(turn: &TurnResult, Reading { offset, warnings, approvals, room }: Reading) -> Self {
        let outcome = &turn.outcome;
        let rest = &outcome.text[first_chars(&outcome.text, offset).len()..];
        let page = &rest[..rest.floor_char_boundary(room.unwrap_or(PAGE_BYTES))];
        let can_respond = approvals == ApprovalMode::Delegate && turn.task_id.is_some();
        let (finished, is_cut) = (!outcome.status.is_open(), page.len() < rest.len());
        let mut arguments = match &turn.task_id {
            Some(task_id) => json!({"task_id": task_id}),
            None => json!({"session_id": turn.session_id}),
        };
        let mut notes = Vec::from_iter(warnings.iter().map(|warning| Dialect::Mcp.translate(warning)));
        notes.extend(turn.notes());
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
        let next_call = (is_cut || !finished).then_some(NextCall { tool: "dsh_wait", arguments });
        Self {
            advice: advice(turn, can_respond, next_call.as_ref()),
            directory: turn.labels.directory.clone(),
            checkout: turn.checkout.clone(),
            queue_position: turn.labels.queue_position,
            elapsed_ms: turn.labels.elapsed_ms,
            usage: Some(outcome.usage).filter(|usage| !is_default(usage)),
            pending_items: outcome.pending.iter().map(pending_item).collect(),
            refusals: outcome.refusals.iter().take(LONGEST_LIST).cloned().collect(),
            changes: outcome.changes.iter().take(LONGEST_LIST).cloned().collect(),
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
                .map(|reason| json!(reason)),
            activity: (!finished).then(|| outcome.doing()),
            pending: outcome.pending.iter().map(ToString::to_string).collect(),
            notes,
            output: outcome.output.clone().filter(|_| page.len() == outcome.text.len()),
            next_call,
        }
    }

    /// A view that takes about `bytes` as JSON, unless what it must say takes more.
    pub fn within(turn: &TurnResult, approvals: ApprovalMode, bytes: usize) -> Self {
        let mut room = bytes;
        loop {
            let mut view = Self::of(turn, Reading { approvals, room: Some(room), ..Reading::default() });
            let longest = room / 200;
            view.notes.retain(|note| note.starts_with("empty:") || note.starts_with("shared:"));
            view.pending.clear();
            if bytes < SMALL_VIEW_BYTES {
                (view.directory, view.checkout, view.usage) = (None, None, None);
            }
            for (what, count) in [
                ("changes", turn.outcome.changes.len()),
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

    /// Some clients show the model this block alone.
    pub fn first_block(&self, turn: &TurnResult) -> String {
        let nothing = match turn.outcome.text.is_empty() {
            true => "(the Harness returned no text)",
            false => "(no text after this offset)",
        };
        let answer = if self.answer.is_empty() { nothing } else { &self.answer };
        match &self.advice {
            None => answer.into(),
            Some(advice) if turn.outcome.status.is_success() => format!("{answer}\n\n[{advice}]"),
            Some(advice) if self.answer.is_empty() => format!("Status: {}. {advice}", self.status),
            Some(advice) => format!("Status: {}. {advice}\n\nIts text so far:\n{answer}", self.status),
        }
    }

    fn footer(&self) -> String {
        let (time, tokens) = (spoken(self.elapsed_ms), self.usage.unwrap_or_default().total());
        let directory = self.directory.as_deref().unwrap_or("no directory yet");
        let mut lines = Vec::from_iter(
            self.task_id
                .as_ref()
                .map(|id| format!("task {id} · ran for {time} · {tokens} tokens · in {directory}")),
        );
        lines.extend(
            self.activity.iter().map(|activity| format!("still going: {activity}. Do not ask again.")),
        );
        lines.extend(self.pending.iter().map(|item| format!("waiting for {item}")));
        lines.extend(self.notes.iter().cloned());
        lines.extend(self.next_call.iter().map(|call| format!("next: {call}")));
        lines.join("\n")
    }
}

fn advice(turn: &TurnResult, can_respond: bool, next_call: Option<&NextCall>) -> Option<String> {
    let outcome = &turn.outcome;
    let mut sentences = Vec::from_iter(outcome.explanation());
    if outcome.status.needs_verdict() {
        sentences.push("Check the files and dsh_history before you ask again.".into());
    } else if outcome.status.is_open() {
        sentences.push(format!("The task is still going ({}), so do not ask again.", outcome.doing()));
    }
    sentences.extend(outcome.pending.iter().map(|item| {
        let (id, what) = (&item.id, format!("{} {}", item.tool_name, ToolCall::detail(&item.arguments)));
        match (item.kind, can_respond) {
            (PendingKind::Approval, true) => format!(
                "It needs an approval for: {what}. If the user would allow that, call dsh_respond with id \"{id}\" and decision \"allow-once\", and otherwise \"reject\"."
            ),
            (PendingKind::Question, true) => format!("It asks {item}. Call dsh_respond with id \"{id}\" and answers."),
            (_, false) => format!(
                "It waits for the user ({}), who alone can decide, in DSH's window: dsh_respond would fail, since approvals.mode is not delegate for this client. Tell them so.",
                what.trim_end()
            ),
        }
    }));
    sentences.extend(
        outcome
            .pending
            .iter()
            .find_map(|item| item.hint.as_ref())
            .map(|hint| format!("For the user: {hint}.")),
    );
    if outcome.shared_turn {
        sentences.push("Its turn took in someone else's input, so part of the text may answer that.".into());
    }
    if !outcome.refusals.is_empty() {
        let count = outcome.refusals.len();
        sentences.push(format!("DSH refused {count} of its tool calls, so the work may not be done whatever the answer says. Check it, or tell the user."));
    }
    let is_in_a_copy =
        turn.checkout.as_ref().is_some_and(|it| it.state == CheckoutState::Open && it.unapplied.files > 0);
    if is_in_a_copy && !outcome.status.is_open() {
        let whose = if outcome.changes.is_empty() { "Any unapplied" } else { "Its" };
        sentences.push(format!(
            "{whose} changes are only in its private copy: read them with dsh_diff, then call dsh_apply."
        ));
    }
    if !outcome.background.is_empty() && !outcome.status.is_open() {
        sentences.push("It has left work running, which dsh_cancel stops.".into());
    }
    if next_call.is_some() && !outcome.status.is_open() {
        sentences.push("The answer is cut here.".into());
    }
    sentences.extend(next_call.map(|call| format!("Next, {call}")));
    Some(sentences.join(" ")).filter(|advice| !advice.is_empty())
}
