//! Params and results of the methods for private checkouts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Change;

/// The private copy of a repository in which an isolated task works.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Checkout {
    pub path: String,
    pub state: CheckoutState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CheckoutState {
    Open,
    /// An apply is under way or was cut short, so the user's files may hold only some of the changes.
    Applying,
    Applied,
    Discarded,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CheckoutParams {
    /// Any task of the isolated session.
    pub task_id: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct TaskDiff {
    /// Their paths are from the root of the repository.
    pub files: Vec<Change>,
    /// For `git apply`, at that root.
    pub patch: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CheckoutResult {
    pub task_id: String,
    pub checkout: Checkout,
    /// What this call merged into the user's files.
    pub files: Vec<Change>,
}
