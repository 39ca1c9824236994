//! Params and results of the methods for private checkouts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::params::Warned;
use super::{Check, Obstacle, RpcError, WaitOptions, is_default};

/// Of a plan, and of the tasks that one call applies or discards.
pub const MOST_STEPS: usize = 200;

/// The private copy of a repository in which an isolated task works.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Checkout {
    pub path: String,
    pub state: CheckoutState,
    /// What applying this task would bring, as of its end or the last look at the copy.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unapplied: ChangeSize,
    /// Up to 20 files that were written in the copy, and that are not applied because git ignores them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ignored: Vec<String>,
    /// An apply would bring nothing, but the agent has left a stash or another branch in the copy's git.
    #[serde(default, rename = "hasWorkAside", skip_serializing_if = "is_default")]
    pub has_work_aside: bool,
    /// Why its changes could not be recorded when it ended. They are still in the copy.
    #[serde(default, skip_serializing_if = "is_default")]
    pub problem: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CheckoutState {
    Open,
    /// An apply or an undo is under way or was cut short, so the user's files may hold only some of it.
    Applying,
    Applied,
    Discarded,
}

/// How many files, and how many lines added and deleted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ChangeSize {
    pub files: usize,
    pub added: u64,
    pub deleted: u64,
}

impl ChangeSize {
    pub fn of(files: &[FileChange]) -> Self {
        let sum = |count: fn(&FileChange) -> u64| files.iter().map(count).sum();
        Self { files: files.len(), added: sum(|file| file.added), deleted: sum(|file| file.deleted) }
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FileChange {
    /// From the root of the repository, with `/` between its parts.
    pub path: String,
    /// Its old path, if it was renamed.
    pub from: Option<String>,
    pub added: u64,
    pub deleted: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub binary: bool,
    /// With `fold`, why the patch has only one line for it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub folded: Option<Folded>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Folded {
    Binary,
    Lockfile,
    Generated,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DiscardParams {
    /// A task of the isolated session, after which no other has left unapplied changes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub task_id: String,
    /// Instead of `taskId`: up to 200 tasks. Each has its own entry in `items`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub task_ids: Vec<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DiffParams {
    pub task_id: String,
    /// Only what this task itself changed, without the earlier tasks' work that applying it would bring.
    #[serde(default, skip_serializing_if = "is_default")]
    pub only: bool,
    /// Only these files: paths from the root of the repository, or globs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub paths: Vec<String>,
    /// Give a binary file, a lockfile or a generated file one line, unless `paths` names it. Such a patch is only for reading.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fold: bool,
    /// If the task has been applied, show what it brought.
    #[serde(default, skip_serializing_if = "is_default")]
    pub applied: bool,
    /// Only the files, and an empty patch.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stat: bool,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApplyParams {
    #[serde(default, skip_serializing_if = "is_default")]
    pub task_id: String,
    /// Instead of `taskId`: up to 200 tasks, merged in this order and checked together. Each has its own entry in `items`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub task_ids: Vec<String>,
    /// Globs of files to leave out. What is left is checked like any other merged result.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exclude: Vec<String>,
    /// The `snapshot` of a diff. The apply is refused if the changes are no longer those.
    pub snapshot: Option<String>,
    /// Say what would happen, and change nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub dry_run: bool,
    /// Write git's conflict markers into text files, instead of refusing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub markers: bool,
    /// Insist on the check of the merged result, which `force`, `dryRun` or a closed DSH would skip.
    #[serde(default, skip_serializing_if = "is_default")]
    pub check: bool,
    /// Check the merged result with this command, in place of the task's own.
    pub check_with: Option<String>,
    /// Do not run the check on the merged result. Without an earlier pass on those files, the verdict is `stale`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub no_check: bool,
    /// Accept a check that fails only by tests that fail on the user's present files too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub allow_old_failures: bool,
    /// Apply even if the task's check has not passed, on another branch, or while a job of the task's is running.
    #[serde(default, skip_serializing_if = "is_default")]
    pub force: bool,
    #[serde(skip)]
    pub choices: Choices,
}

/// What a person has chosen in the page, which is finer than `force` and `exclude`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Choices {
    /// The obstacles that they have been shown and have accepted. Any other still refuses.
    pub despite: Vec<Obstacle>,
    /// Exact paths, from the root of the repository.
    pub left_out: Vec<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UndoParams {
    pub task_id: String,
    /// Undo even on another branch than the one that it was applied on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub force: bool,
}

#[skip_serializing_none]
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RebaseParams {
    pub task_id: String,
    /// `false` does not wait for the task that resolves the conflicts.
    pub wait: Option<bool>,
    #[serde(flatten)]
    pub patience: WaitOptions,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TaskDiff {
    pub files: Vec<FileChange>,
    /// For `git apply`, at the root of the repository.
    pub patch: String,
    /// Names the changes that an apply would now bring.
    pub snapshot: String,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CheckoutResult {
    pub task_id: String,
    pub checkout: Checkout,
    /// What this call changed in the user's files, or would have.
    pub files: Vec<FileChange>,
    /// The files that have conflict markers.
    #[serde(default, skip_serializing_if = "is_default")]
    pub marked: Vec<String>,
    /// The files in which its added lines were kept beside others that were added at the same place.
    #[serde(default, skip_serializing_if = "is_default")]
    pub joined: Vec<String>,
    /// The files that `exclude` left out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub excluded: Vec<String>,
    /// The verdict on the files that the apply left. Absent if it brought nothing.
    pub check: Option<Check>,
}

/// A call with `taskId` gives that task's result, and one with `taskIds` a list.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum CheckoutResults {
    One(Box<CheckoutResult>),
    Several {
        /// In the order of `taskIds`.
        items: Vec<CheckoutItem>,
        /// The `joined` of all the items.
        #[serde(default, skip_serializing_if = "is_default")]
        joined: Vec<String>,
    },
}

/// What became of one of several tasks.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum CheckoutItem {
    Refused { task_id: String, error: RpcError },
    // Spelled out, because the published name `Warned` belongs to a stream's result.
    Done(#[schemars(schema_with = "Warned::<CheckoutResult>::json_schema")] Box<Warned<CheckoutResult>>),
}

impl Warned<CheckoutResults> {
    pub fn into_items(self) -> Vec<CheckoutItem> {
        match self.result {
            CheckoutResults::One(result) => {
                vec![CheckoutItem::Done(Warned { result: *result, warnings: self.warnings }.into())]
            }
            CheckoutResults::Several { items, .. } => items,
        }
    }
}

/// The private copies, after a clean-up.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct CleanedCopies {
    pub removed: usize,
    /// Those that hold something unapplied, or are in use.
    pub kept: usize,
    /// What is left on the disk, with the snapshots.
    pub bytes: u64,
}
