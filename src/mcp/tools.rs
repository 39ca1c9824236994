//! The tool list. Every word here is read by a model, and paid for in each of its requests.

use std::num::NonZeroU64;
use std::sync::Arc;

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use super::options::OptionArgs;
use crate::api::params::Object;
use crate::api::{Answer, Decision};

#[derive(Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct AskArgs {
    /// DSH sees nothing else, so name the files, the goal and what to report.
    pub prompt: String,
    /// Instead of prompt: up to 20 separate tasks, each with these same arguments. The outer ones are defaults.
    #[expect(dead_code, reason = "it is taken out before the rest is parsed")]
    pub tasks: Option<Vec<Object>>,
    /// A plan of up to 200 {id, prompt, after: [ids]}, merged into one checked change.
    #[expect(dead_code, reason = "it is taken out before the rest is parsed")]
    pub steps: Option<Vec<Object>>,
    /// How many steps run at once.
    pub jobs: Option<u8>,
    /// Instead of prompt: an isolated task to review.
    pub review_of: Option<String>,
    /// Absolute project directory for a new session.
    pub cwd: Option<String>,
    /// Continue this session, as for a follow-up.
    pub session_id: Option<String>,
    /// A label for a lasting session, which the first ask creates.
    pub project: Option<String>,
    /// From dsh_workspaces, instead of cwd.
    pub workspace_id: Option<String>,
    pub agent_preset: Option<String>,
    /// From dsh_models.
    pub model: Option<String>,
    pub reasoning_effort: Option<String>,
    /// A preset from dsh_permissions, such as read-only.
    pub permission: Option<String>,
    /// Wait in line if another caller holds the session.
    #[serde(default)]
    pub queue: bool,
    /// How long to wait. Best left out.
    #[schemars(range(min = 1000, max = 3_600_000))]
    pub timeout_ms: Option<u64>,
    /// A repeat with the same key returns the first task and runs nothing.
    pub idempotency_key: Option<String>,
    /// Images or files to hand over, at most 20.
    #[serde(default)]
    pub attachments: Vec<AttachmentArg>,
    /// A few words for the user's lists.
    pub title: Option<String>,
    /// Work in a private copy of cwd's git repository, which dsh_apply merges.
    #[serde(default)]
    pub isolate: bool,
    /// An isolated task whose unapplied result this one starts from.
    pub from: Option<String>,
    /// false returns at once.
    pub wait: Option<bool>,
    #[serde(flatten)]
    pub options: OptionArgs,
}

// Models write both forms.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a path, or {path}")]
pub enum AttachmentArg {
    Path(String),
    Named { path: String },
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WaitArgs {
    pub task_id: Option<String>,
    /// Instead of task_id: up to 20 tasks.
    #[serde(default)]
    pub task_ids: Vec<String>,
    /// With task_ids, return as soon as one has ended.
    #[serde(default)]
    pub any: bool,
    /// Instead of task_id: its running or last turn, whoever's it is.
    pub session_id: Option<String>,
    #[schemars(range(min = 1000, max = 3_600_000))]
    pub timeout_ms: Option<u64>,
    /// Continue a cut answer from this character.
    #[serde(default)]
    pub offset: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CancelArgs {
    pub task_id: Option<String>,
    #[serde(default)]
    pub task_ids: Vec<String>,
    /// Instead of task_id: stops the running turn, whoever started it.
    pub session_id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SteerArgs {
    pub task_id: String,
    /// What to do differently.
    pub text: String,
    pub idempotency_key: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DiffArgs {
    pub task_id: Option<String>,
    #[serde(default)]
    pub task_ids: Vec<String>,
    /// Only these files or globs. A named file is never folded.
    #[serde(default)]
    pub paths: Vec<String>,
    /// List only the files.
    #[serde(default)]
    pub stat: bool,
    /// Without the work of the tasks before it.
    #[serde(default)]
    pub only: bool,
    /// Continue a cut diff from this character.
    #[serde(default)]
    pub offset: usize,
}

#[serde_with::skip_serializing_none]
#[derive(serde::Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ApplyArgs {
    pub task_id: Option<String>,
    #[serde(default, skip_serializing_if = "crate::api::is_default")]
    pub task_ids: Vec<String>,
    /// Globs of files to leave out.
    #[serde(default, skip_serializing_if = "crate::api::is_default")]
    pub exclude: Vec<String>,
    /// Check the merged result even with force.
    #[serde(default, skip_serializing_if = "crate::api::is_default")]
    pub check: bool,
    /// Check with this command instead.
    pub check_with: Option<String>,
    /// Do not check the merged result.
    #[serde(default, skip_serializing_if = "crate::api::is_default")]
    pub no_check: bool,
    #[serde(default, skip_serializing_if = "crate::api::is_default")]
    pub allow_old_failures: bool,
    /// Even if its check failed, or on another branch.
    #[serde(default, skip_serializing_if = "crate::api::is_default")]
    pub force: bool,
    /// Instead, delete the copy and its changes.
    #[serde(default, skip_serializing_if = "crate::api::is_default")]
    pub discard: bool,
    /// Instead, take an apply back.
    #[serde(default, skip_serializing_if = "crate::api::is_default")]
    pub undo: bool,
    /// Instead, have DSH merge the user's present files into the copy.
    #[serde(default, skip_serializing_if = "crate::api::is_default")]
    pub rebase: bool,
    /// Instead, run its check again.
    #[serde(default, skip_serializing_if = "crate::api::is_default")]
    pub recheck: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TasksArgs {
    /// Only those whose changes await a decision.
    #[serde(default)]
    pub review: bool,
    /// Part of a title.
    pub search: Option<String>,
    /// Such as running, completed or error.
    pub status: Option<String>,
    /// A duration such as 2d, or a date.
    pub since: Option<String>,
    pub directory: Option<String>,
    pub client: Option<String>,
    /// 20 by default, at most 50.
    pub limit: Option<NonZeroU64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RespondArgs {
    /// The id of the pending approval or question.
    pub id: String,
    /// For an approval.
    pub decision: Option<Decision>,
    /// For a question.
    pub answers: Option<Vec<Answer>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkspacesArgs {
    /// An existing directory to register.
    pub path: Option<String>,
    pub title: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SessionsArgs {
    #[schemars(range(max = 500))]
    pub limit: Option<NonZeroU64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HistoryArgs {
    pub session_id: String,
    /// About how many messages; 20 by default.
    #[schemars(range(max = 500))]
    pub limit: Option<NonZeroU64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NoArgs {}

#[derive(Serialize, JsonSchema)]
pub struct SessionsView {
    pub total: usize,
    pub sessions: Vec<SessionView>,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct SessionView {
    pub session_id: String,
    pub running: bool,
    pub blank: bool,
    pub cwd: Option<String>,
    pub title: Option<String>,
    pub latest_task_id: Option<String>,
}

pub fn list() -> Vec<Tool> {
    let reads = || ToolAnnotations::new().read_only(true).open_world(false);
    let acts = |destructive, idempotent, open_world| {
        ToolAnnotations::new()
            .read_only(false)
            .destructive(destructive)
            .idempotent(idempotent)
            .open_world(open_world)
    };
    let mut tools = vec![
        tool::<AskArgs>(
            "dsh_ask",
            "Delegate a task to DSH",
            "Hand a self-contained task or a plan to DeepSeek Harness (DSH), a coding agent on this computer. \
             Asking again does the work twice.",
            acts(true, false, true),
        )
        .with_raw_output_schema(one_view_or_several()),
        tool::<WaitArgs>(
            "dsh_wait",
            "Wait for a DSH task",
            "Wait for a task, or read on in a cut answer. It runs nothing, so repeat it until the task ends.",
            reads(),
        )
        .with_raw_output_schema(one_view_or_several()),
        tool::<DiffArgs>("dsh_diff", "Read a DSH task's diff", "Read what an isolated task has changed.", reads()),
        tool::<ApplyArgs>(
            "dsh_apply",
            "Apply a DSH task's changes",
            "Merge isolated tasks' changes into the user's files, without committing.",
            acts(true, true, false),
        ),
        tool::<SteerArgs>(
            "dsh_steer",
            "Correct a DSH task",
            "Correct a task that is still going.",
            acts(true, false, true),
        ),
        tool::<TasksArgs>("dsh_tasks", "List DSH tasks", "Find tasks, newest first. dsh_wait reads one's answer.", reads()),
        tool::<CancelArgs>(
            "dsh_cancel",
            "Cancel a DSH task",
            "Stop a task and all that it started. Its changes stay.",
            acts(true, true, false),
        ),
        tool::<RespondArgs>(
            "dsh_respond",
            "Respond to DSH",
            "Decide an approval, or answer a question, if a task's advice says so. Allow only what the user would.",
            acts(true, true, true),
        ),
        tool::<SessionsArgs>("dsh_sessions", "List DSH sessions", "List DSH's sessions (conversations), newest first.", reads())
            .with_raw_output_schema(schema::<SessionsView>()),
        tool::<HistoryArgs>("dsh_history", "Read a DSH session", "Read a session's latest messages and tool calls.", reads()),
        tool::<WorkspacesArgs>(
            "dsh_workspaces",
            "List or add DSH workspaces",
            "List DSH's project folders or, given a path, register one.",
            acts(false, true, false),
        ),
        tool::<NoArgs>("dsh_models", "List DSH models", "List the models and efforts; * marks the default.", reads()),
        tool::<NoArgs>(
            "dsh_permissions",
            "List DSH permission presets",
            "List the values for dsh_ask's permission; * marks the default.",
            reads(),
        ),
        tool::<NoArgs>("dsh_status", "Check DSH", "Check that DSH is running and reachable.", reads()),
    ];
    // `tasks` can take the place of `prompt`.
    Arc::make_mut(&mut tools[0].input_schema).shift_remove("required");
    tools
}

/// The fields by which a program steers. A model reads the rest as it finds them.
fn one_view_or_several() -> Arc<JsonObject> {
    let fields = [
        ("finished", "boolean"),
        ("status", "string"),
        ("answer", "string"),
        ("advice", "string"),
        ("task_id", "string"),
        ("session_id", "string"),
        ("next_call", "object"),
    ];
    let mut properties: Object =
        fields.map(|(name, kind)| (name.into(), json!({"type": kind}))).into_iter().collect();
    properties.insert("tasks".into(), json!({"type": "array", "items": {"type": "object"}}));
    let schema =
        [("type", json!("object")), ("properties", properties.into()), ("required", json!(["finished"]))];
    Arc::new(schema.map(|(keyword, value)| (keyword.into(), value)).into_iter().collect())
}

fn tool<Args: JsonSchema>(
    name: &'static str,
    title: &str,
    description: &'static str,
    hints: ToolAnnotations,
) -> Tool {
    Tool::new(name, description, schema::<Args>()).with_title(title).with_annotations(hints)
}

/// The plainest form of a schema: several clients stumble on references, formats and nullable types.
fn schema<T: JsonSchema>() -> Arc<JsonObject> {
    let simplify = |schema: &mut Schema| {
        for keyword in ["format", "default"] {
            schema.remove(keyword);
        }
        // The bounds of a Rust type tell a model nothing.
        for (keyword, bounds) in [("minimum", [0, 1]), ("maximum", [255, 255])] {
            if schema.get(keyword).and_then(Value::as_u64).is_some_and(|bound| bounds.contains(&bound)) {
                schema.remove(keyword);
            }
        }
        if let Some(Value::Array(values)) = schema.get_mut("enum") {
            values.retain(|value| !value.is_null());
        }
        if let Some(kinds @ Value::Array(_)) = schema.get_mut("type") {
            *kinds = kinds[0].take();
        }
    };
    let settings = SchemaSettings::default().with(|it| (it.inline_subschemas, it.meta_schema) = (true, None));
    let mut schema =
        settings.with_transform(RecursiveTransform(simplify)).into_generator().into_root_schema_for::<T>();
    let object = schema.ensure_object();
    object.shift_remove("title");
    object.entry("properties").or_insert(Value::Object(Object::new()));
    Arc::new(std::mem::take(object))
}
