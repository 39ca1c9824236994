//! Params and results of the methods that start, read and steer tasks.

use std::num::NonZeroU64;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use super::flag_values::{by_name, duration, positive};
use super::{
    Applied, Check, Checkout, CostLimit, Location, Opinion, Outcome, Part, PlanStep, Settings, Since, Status,
    Usage, WaitOptions, is_default,
};

/// Of a key or a project, in characters.
pub const LONGEST_LABEL: usize = 200;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    #[default]
    Queue,
    Steer,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Until {
    #[default]
    Turn,
    Settled,
    All,
}

/// The prompt, and how it is to run.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Work {
    /// The prompt, forwarded untrimmed.
    pub text: String,
    /// What lists call the task, cut to 80 characters. It also names a new session. By default, the start of the prompt.
    #[serde(default, skip_serializing_if = "is_default")]
    pub title: Option<String>,
    /// `queue` (the default) takes the next turn; `steer` joins the running one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mode: Mode,
    /// At most 20 images or files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    #[serde(flatten)]
    pub settings: Settings,
    #[serde(flatten)]
    pub options: TaskOptions,
}

/// The rules that hold for as long as a task runs. Each field is a JSON-RPC param, a batch line's
/// field, a CLI flag and an MCP argument, and its comment describes all four.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(rename_all = "camelCase")]
pub struct TaskOptions {
    /// turn; settled (subagents, goals and slow commands too; MCP's default); or all (background jobs too).
    #[serde(default, skip_serializing_if = "is_default")]
    #[arg(long, value_parser = by_name::<Until>, default_value = "turn", default_value_if("unattended", "true", "settled"))]
    pub until: Until,
    /// Reject approvals and decline questions at once.
    #[serde(default, skip_serializing_if = "is_default")]
    #[arg(long)]
    pub deny_approvals: bool,
    /// Stop the task, and all that it set going, past this many tokens.
    #[arg(long, value_name = "N", value_parser = positive)]
    pub max_tokens: Option<NonZeroU64>,
    /// Stop it past this estimated cost, in US dollars.
    #[arg(long, value_name = "DOLLARS")]
    pub max_cost: Option<CostLimit>,
    /// Stop the task this long after it was asked for.
    #[arg(long, alias = "max-duration", value_name = "TIME", value_parser = duration)]
    pub max_duration_ms: Option<NonZeroU64>,
    /// A JSON Schema that the answer must satisfy. An invalid answer gets one corrective turn.
    // The CLI's flag names a file, and is declared with the others that do.
    #[arg(skip)]
    pub output_schema: Option<Value>,
    /// Archive the task's new session when the task has ended.
    #[serde(default, skip_serializing_if = "is_default")]
    #[arg(long)]
    pub archive: bool,
    /// A shell command that must exit with 0 on the result, such as `npm test`. A failure goes back to the agent.
    #[arg(long, value_name = "COMMAND")]
    pub check: Option<String>,
    /// How often a failed check goes back to the agent: 2 by default, and 0 only reports.
    #[arg(long, value_name = "N")]
    pub check_rounds: Option<u8>,
    /// The time limit of each run of the check or the set-up: 10 minutes by default.
    #[arg(long, alias = "check-timeout", value_name = "TIME", value_parser = duration)]
    pub check_timeout_ms: Option<NonZeroU64>,
    /// Accept a check that fails only by tests that already failed.
    #[serde(default, skip_serializing_if = "is_default")]
    #[arg(long)]
    pub allow_old_failures: bool,
    /// Skip the two extra runs that show what a pass proves.
    #[serde(default, skip_serializing_if = "is_default")]
    #[arg(long)]
    pub no_proof: bool,
    /// Globs of files that the task may not change, add or delete.
    #[serde(default, skip_serializing_if = "is_default")]
    #[arg(long, value_name = "GLOB")]
    pub protect: Vec<String>,
    /// A shell command that readies a new private copy before the agent starts.
    #[arg(long, value_name = "COMMAND")]
    pub setup: Option<String>,
    /// Leave out the check of the repository or of the earlier task.
    #[serde(default, skip_serializing_if = "is_default")]
    #[arg(long)]
    pub no_check: bool,
    /// Leave out the repository's set-up command.
    #[serde(default, skip_serializing_if = "is_default")]
    #[arg(long)]
    pub no_setup: bool,
    /// Up to 5. If the check still fails, a new session takes over.
    #[arg(long, value_name = "N")]
    pub attempts: Option<u8>,
    /// The model of those later attempts.
    #[arg(long, value_name = "MODEL")]
    pub retry_model: Option<String>,
    /// Their reasoning effort.
    #[arg(long, value_name = "EFFORT")]
    pub retry_effort: Option<String>,
    /// Have a second agent hold the finished change against the prompt.
    #[serde(default, skip_serializing_if = "is_default")]
    #[arg(long)]
    pub review: bool,
}

impl TaskOptions {
    /// Whether a task with these is made of other tasks.
    pub fn has_parts(&self) -> bool {
        self.review || self.attempts.is_some_and(|attempts| attempts > 1)
    }

    /// For one session's share of such a task.
    pub fn of_one_session(self) -> Self {
        Self { attempts: None, retry_model: None, retry_effort: None, review: false, ..self }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Attachment {
    /// An absolute path.
    pub path: String,
}

/// Which session a task runs in.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Place {
    /// An existing session. Without it or `project`, a new one is made.
    pub session_id: Option<String>,
    /// A label for a lasting session, which the first ask creates. Not with `sessionId`.
    pub project: Option<String>,
    /// Run a new session in a private copy of the git repository that holds `cwd`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub isolate: bool,
    /// The id of an isolated task. This one is isolated too, and starts from that task's unapplied result.
    pub from: Option<String>,
    /// The id of an isolated task that has ended. This one reviews its change, and needs no `text`.
    pub review_of: Option<String>,
    #[serde(flatten)]
    pub location: Location,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AskParams {
    #[serde(flatten)]
    pub work: Work,
    #[serde(flatten)]
    pub place: Place,
    /// Up to 200 characters. The same key and request give the same task, also after a restart.
    pub idempotency_key: Option<String>,
    /// Wait in line when another ask holds the session, instead of failing with -32004.
    #[serde(default, skip_serializing_if = "is_default")]
    pub queue: bool,
    /// Store the prompt, so that a task that is still waiting its turn outlasts its caller, a reload or a crash.
    #[serde(default, skip_serializing_if = "is_default")]
    pub durable: bool,
    /// `false` returns once the task is recorded and has its session.
    pub wait: Option<bool>,
    #[serde(flatten)]
    pub patience: WaitOptions,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Validated {
    pub valid: bool,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PromptParams {
    pub session_id: String,
    #[serde(flatten)]
    pub work: Work,
    /// Up to 200 characters. The same key and request give the same task, also after a restart.
    pub idempotency_key: Option<String>,
    /// Store the prompt, so that a task that is still waiting its turn outlasts its caller, a reload or a crash.
    #[serde(default, skip_serializing_if = "is_default")]
    pub durable: bool,
    // Read only to be checked against the session.
    #[serde(flatten)]
    #[schemars(skip)]
    pub location: Location,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PromptResult {
    pub accepted: bool,
    pub session_id: String,
    pub request_id: String,
    pub task_id: String,
    pub mode: Mode,
    #[serde(default, skip_serializing_if = "is_default")]
    pub replayed: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct TurnResult {
    /// Null only for a task that ended before it had a session.
    pub session_id: Option<String>,
    /// Null for `dsh.sessions.wait`.
    pub task_id: Option<String>,
    /// The same as `taskId`.
    pub request_id: Option<String>,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// Its own last message, without the narration before it or a reply to someone else's input.
    pub final_text: Arc<str>,
    #[serde(flatten)]
    pub labels: TaskLabels,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkout: Option<Checkout>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Check>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<Opinion>,
    /// A plan's steps, in the order in which they are merged.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<PlanStep>,
    /// The files in which a plan has kept the lines that two steps added at the same place.
    #[serde(skip_serializing_if = "is_default")]
    pub joined: Vec<String>,
    /// With `attempts`, each session that has tried. For a plan, those that repaired the merged result.
    #[serde(skip_serializing_if = "is_default")]
    pub attempts: Vec<Part>,
    /// The length of this call's wait.
    pub duration_ms: u64,
    pub timed_out: bool,
    /// Whether this request made the session.
    pub created: bool,
    /// The session's directory, if `created`.
    pub cwd: Option<String>,
    /// The session's last `seq` when the watch began, or -1.
    pub cursor: i64,
    #[serde(flatten)]
    pub applied: Applied,
    /// When the task was recorded.
    #[serde(skip_serializing_if = "is_default")]
    pub created_at: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub updated_at: Option<String>,
    /// The idempotency key matched an earlier task, and nothing was run again.
    #[serde(skip_serializing_if = "is_default")]
    pub replayed: bool,
    /// A stop was asked for and is not confirmed yet.
    #[serde(skip_serializing_if = "is_default")]
    pub cancel_requested: bool,
    /// `status` is a person's verdict.
    #[serde(skip_serializing_if = "is_default")]
    pub resolved: bool,
    /// The note that came with the verdict.
    #[serde(skip_serializing_if = "is_default")]
    pub note: Option<String>,
}

/// What results and lists both say about a task.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct TaskLabels {
    pub title: Option<String>,
    /// The named client that sent it, or else what its caller calls itself.
    pub client: Option<String>,
    /// Where the work happens.
    pub directory: Option<String>,
    /// For an isolated task, the user's directory that `directory` is a copy of.
    #[serde(skip_serializing_if = "is_default")]
    pub copy_of: Option<String>,
    /// Its own running time, from the start of its first turn.
    pub elapsed_ms: u64,
    /// While `maxRunning` keeps it waiting: 1 if it goes next.
    #[serde(skip_serializing_if = "is_default")]
    pub queue_position: Option<usize>,
    /// No bridge is running it now, so `status` is only the last one that was stored.
    #[serde(skip_serializing_if = "is_default")]
    pub stale: bool,
    /// The plan, or the task with `attempts` or `review`, that this one is part of.
    #[serde(skip_serializing_if = "is_default")]
    pub part_of: Option<String>,
    /// The task whose change this one reviews.
    #[serde(skip_serializing_if = "is_default")]
    pub review_of: Option<String>,
    /// The task whose result this one started from.
    #[serde(skip_serializing_if = "is_default")]
    pub from: Option<String>,
    /// Present for a plan.
    #[serde(skip_serializing_if = "is_default")]
    pub step_count: Option<usize>,
}

/// Names a task in exactly one of two ways.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskRef {
    pub task_id: Option<String>,
    /// Instead of `taskId`.
    pub idempotency_key: Option<String>,
}

impl TaskRef {
    pub fn id(task_id: &str) -> Self {
        Self { task_id: Some(task_id.into()), idempotency_key: None }
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct TaskWaitParams {
    #[serde(flatten)]
    pub task: TaskRef,
    #[serde(flatten)]
    pub patience: WaitOptions,
}

#[skip_serializing_none]
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskListParams {
    pub status: Option<Status>,
    pub session_id: Option<String>,
    /// 50 by default, at most 500.
    pub limit: Option<NonZeroU64>,
    /// Only tasks older than the one with this id.
    pub before: Option<String>,
    /// Words that must each be part of the title, project or idempotency key, in any case, or start the id.
    pub search: Option<String>,
    /// Only tasks from this time on: a duration such as `7d`, a local date, a timestamp, or epoch milliseconds.
    pub since: Option<Since>,
    /// Only tasks whose session was made for this directory.
    pub directory: Option<String>,
    pub client: Option<String>,
    /// The start of a task's id, with or without `rpc-`.
    pub id_prefix: Option<String>,
    /// Only the isolated tasks whose changes await a decision.
    #[serde(default, skip_serializing_if = "is_default")]
    pub review: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskList {
    /// Newest first.
    pub items: Vec<TaskSummary>,
    pub has_more: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskSummary {
    pub task_id: String,
    pub session_id: Option<String>,
    pub status: Status,
    pub turn: u32,
    pub created_at: String,
    pub updated_at: String,
    #[serde(flatten)]
    pub labels: TaskLabels,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkout: Option<Checkout>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<Check>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub project: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub usage: Usage,
    #[serde(default, skip_serializing_if = "is_default")]
    pub idempotency_key: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub resolved: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskCancelParams {
    pub task_id: String,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SteerParams {
    pub task_id: String,
    /// The correction. A task that has not started gets it once it has.
    pub text: String,
    /// A repeat with the same key sends nothing.
    pub idempotency_key: Option<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Completed,
    Aborted,
    Error,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskResolveParams {
    pub task_id: String,
    pub status: Verdict,
    #[serde(default, skip_serializing_if = "is_default")]
    pub note: Option<String>,
}

impl Settings {
    pub fn for_a_later_attempt(&self, options: &TaskOptions) -> Self {
        // Another model may not have the first one's effort.
        let effort = self.reasoning_effort.clone().filter(|_| options.retry_model.is_none());
        Self {
            model: options.retry_model.clone().or(self.model.clone()),
            reasoning_effort: options.retry_effort.clone().or(effort),
            permission_preset: self.permission_preset.clone(),
        }
    }
}
