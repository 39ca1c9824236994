//! How a plan's steps stand, and the parts of any task that is made of tasks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Status, Usage, is_default};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum StepOutcome {
    /// The plan's change has its work.
    Merged,
    /// It completed, and changed no file.
    Unchanged,
    Failed,
    /// It never started.
    Skipped,
    /// It completed, and its work could not stay in the plan's change.
    LeftOut,
}

impl StepOutcome {
    pub fn is_a_success(self) -> bool {
        matches!(self, Self::Merged | Self::Unchanged)
    }
}

impl std::fmt::Display for StepOutcome {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

/// How one step of a plan stands.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlanStep {
    pub id: String,
    pub title: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub after: Vec<String>,
    /// Absent until it is known. Only the end of the plan settles that a step is `merged` or `unchanged`.
    pub outcome: Option<StepOutcome>,
    /// Why it failed, was skipped or was left out.
    pub why: Option<String>,
    /// Absent until it has started.
    #[serde(flatten)]
    pub task: Option<Part>,
}

/// A task that is part of another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Part {
    pub task_id: String,
    pub session_id: Option<String>,
    pub status: Status,
    #[serde(default, skip_serializing_if = "is_default")]
    pub usage: Usage,
}

impl PlanStep {
    /// Its outcome, or else how far it has got.
    pub fn state(&self) -> String {
        match (self.outcome, &self.task) {
            (Some(outcome), _) => outcome.to_string(),
            (None, Some(task)) if task.status.is_open() => "running".into(),
            (None, Some(_)) => "done".into(),
            (None, None) => "waiting".into(),
        }
    }
}
