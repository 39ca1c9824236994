//! Params and results of the methods for approvals and questions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Pending, is_default};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PendingParams {
    /// Without it, every task of this host.
    #[serde(default, skip_serializing_if = "is_default")]
    pub task_id: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PendingList {
    pub pending: Vec<TaskPending>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskPending {
    #[serde(flatten)]
    pub pending: Pending,
    pub task_id: String,
    pub session_id: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    AllowOnce,
    Reject,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalParams {
    pub approval_id: String,
    pub decision: Decision,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AnswerParams {
    pub question_id: String,
    pub answers: Vec<Answer>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    /// The `id` of one of the pending item's `questions`.
    pub id: String,
    /// Labels of the chosen options.
    #[serde(default)]
    pub selected: Vec<String>,
    /// A free-text answer.
    #[serde(default, skip_serializing_if = "is_default")]
    pub custom: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Responded {
    pub accepted: bool,
    pub task_id: String,
}
