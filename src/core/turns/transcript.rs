//! What was said and done for one task.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::action::Action;
use super::commands::Commands;
use crate::api::{Artifact, Change, Outcome, Refusal, ToolCall, Usage};

const MOST_TOOL_CALLS: usize = 4000;
const MOST_ARTIFACTS: usize = 50;
/// A refusal can be found twice, the second time a few calls later. A model may reuse older call ids.
const RECENT_CALLS: usize = 8;
const SEPARATOR: &str = "\n\n";

/// Tokens by model.
pub type Spending = BTreeMap<String, Usage>;

#[derive(Default)]
pub struct Transcript {
    messages: Vec<Arc<str>>,
    /// The last message that was not the reply to someone else's input.
    last_own: Option<usize>,
    reasoning: Vec<Arc<str>>,
    tools: Vec<ToolCall>,
    /// Also those that `tools` has no room for.
    pub tool_calls: usize,
    pub(super) commands: Commands,
    pub usage: Usage,
    refusals: Vec<Refusal>,
    artifacts: Vec<Artifact>,
    changes: Vec<Change>,
    /// Changed files that the host counted and did not list.
    pub omitted_changes: usize,
}

impl Transcript {
    /// For the words and calls of a turn that is part of the answer.
    pub fn record(&mut self, action: &Action, is_own: bool) {
        match action {
            Action::Said(text) => {
                self.last_own = is_own.then_some(self.messages.len()).or(self.last_own);
                self.messages.push(text.clone());
            }
            Action::Thought(text) => self.reasoning.push(text.clone()),
            Action::Called(call) => {
                self.tool_calls += 1;
                self.tools.extend((self.tool_calls <= MOST_TOOL_CALLS).then(|| call.clone()));
                self.commands.handle_call(call);
            }
            Action::Exited { call_id, code } => self.commands.handle_exit(call_id, *code),
            Action::CallFailed { call_id, error } => {
                if let Some(call) = self.tools.iter_mut().rfind(|call| call.call_id == *call_id) {
                    call.error = Some(error.clone());
                }
            }
            _ => {}
        }
    }

    pub fn add_refusal(&mut self, refusal: Refusal) {
        if self.refusals.len() < MOST_TOOL_CALLS
            && self.refusals.iter().rev().take(RECENT_CALLS).all(|known| known.call_id != refusal.call_id)
        {
            self.refusals.push(refusal);
        }
    }

    pub fn add_artifact(&mut self, artifact: Artifact) {
        if self.artifacts.len() < MOST_ARTIFACTS
            && self.artifacts.iter().all(|known| known.path != artifact.path)
        {
            self.artifacts.push(artifact);
        }
    }

    pub fn add_change(&mut self, change: Change) {
        match self.changes.iter_mut().find(|known| known.path == change.path) {
            Some(known) => {
                known.added += change.added;
                known.deleted += change.deleted;
            }
            None => self.changes.push(change),
        }
    }

    pub fn is_blank(&self) -> bool {
        self.messages.is_empty() && self.tools.is_empty() && self.usage == Usage::default()
    }

    pub fn has_calls(&self) -> bool {
        !self.tools.is_empty()
    }

    pub fn has_calls_but_no_changes(&self) -> bool {
        self.changes.is_empty() && !self.tools.is_empty()
    }

    pub fn final_message(&self) -> Arc<str> {
        self.last_own.and_then(|at| self.messages.get(at)).cloned().unwrap_or_default()
    }

    pub fn outcome(&self) -> Outcome {
        let before = self.messages.iter().take(self.last_own.unwrap_or(0));
        let start = before.map(|message| message.len() + SEPARATOR.len()).sum();
        Outcome {
            text: match &self.messages[..] {
                [only] => only.clone(),
                several => several.join(SEPARATOR).into(),
            },
            final_span: Some(start..start + self.final_message().len()),
            reasoning: self.reasoning.join(SEPARATOR),
            tools: self.tools.clone(),
            tools_truncated: self.tool_calls > MOST_TOOL_CALLS,
            commands: self.commands.list(),
            usage: self.usage,
            refusals: self.refusals.clone(),
            artifacts: self.artifacts.clone(),
            changes: self.changes.clone(),
            change_count: (self.omitted_changes > 0).then(|| self.changes.len() + self.omitted_changes),
            ..Outcome::default()
        }
    }
}
