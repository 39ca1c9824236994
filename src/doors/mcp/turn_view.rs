//! A turn result as a model should read it: the answer, the true status, and the next call.

use rmcp::model::{CallToolResult, ContentBlock};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use crate::api::{Status, TurnResult, is_default};
use crate::text::first_chars;

/// Clients drop results above about 25,000 tokens.
pub const PAGE_CHARS: usize = 20_000;

// It repeats everything in the text blocks, since some clients show the model nothing else.
#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct TurnView {
    answer: String,
    status: String,
    finished: bool,
    task_id: Option<String>,
    session_id: Option<String>,
    turn: u32,
    duration_ms: u64,
    tool_calls: usize,
    #[schemars(with = "Option<crate::api::params::Object>")]
    reason: Option<Value>,
    activity: Option<String>,
    /// What the task is waiting for.
    #[serde(default, skip_serializing_if = "is_default")]
    pending: Vec<String>,
    /// Refused tool calls, changed files, artifacts and work left running.
    #[serde(default, skip_serializing_if = "is_default")]
    notes: Vec<String>,
    /// The answer as JSON, with output_schema.
    output: Option<Value>,
    /// Make this call next.
    next_call: Option<NextCall>,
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

pub fn result(turn: &TurnResult, offset: usize, warning: Option<String>) -> CallToolResult {
    let view = TurnView::of(turn, offset, warning);
    let nothing = match (view.finished, turn.outcome.text.is_empty()) {
        (true, true) => "(the Harness returned no text)",
        (false, true) => "(no text yet)",
        (_, false) => "(no text after this offset)",
    };
    let mut blocks = vec![if view.answer.is_empty() { nothing.into() } else { view.answer.clone() }];
    blocks.push(format!("— {}", turn.summary()));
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
    fn of(turn: &TurnResult, offset: usize, warning: Option<String>) -> Self {
        let outcome = &turn.outcome;
        let rest = &outcome.text[first_chars(&outcome.text, offset).len()..];
        let page = first_chars(rest, PAGE_CHARS);
        let (finished, is_cut) = (!outcome.status.is_open(), page.len() < rest.len());
        let mut arguments = match &turn.task_id {
            Some(task_id) => json!({"task_id": task_id}),
            None => json!({"session_id": turn.session_id}),
        };
        let mut notes = Vec::from_iter(warning);
        notes.extend(outcome.notes());
        if is_cut {
            let (end, total) = (offset + PAGE_CHARS, outcome.text.chars().count());
            arguments["offset"] = end.into();
            notes.push(format!(
                "cut: this is characters {offset} to {end} of {total}; the next call reads on"
            ));
        } else if offset > 0 {
            arguments["offset"] = (offset + page.chars().count()).into();
        }
        if finished && outcome.text.is_empty() && outcome.status == Status::Completed {
            notes.push("empty: the turn completed without any text".into());
        }
        Self {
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
            activity: (!finished).then(|| outcome.doing().into()),
            pending: outcome.pending.iter().map(ToString::to_string).collect(),
            notes,
            output: outcome.output.clone().filter(|_| page.len() == outcome.text.len()),
            next_call: (is_cut || !finished).then_some(NextCall { tool: "dsh_wait", arguments }),
        }
    }

    fn footer(&self) -> String {
        let mut lines = Vec::from_iter(self.task_id.as_ref().map(|task_id| format!("task {task_id}")));
        lines.extend(
            self.activity.iter().map(|activity| format!("still going: {activity}. Do not ask again.")),
        );
        let how =
            "The user can respond in DSH's window, or you with dsh_respond if they have delegated that.";
        lines.extend(self.pending.iter().map(|item| format!("waiting for {item}. {how}")));
        lines.extend(self.notes.iter().cloned());
        lines.extend(self.next_call.iter().map(|call| format!("next: {call}")));
        lines.join("\n")
    }
}
