//! What a plan is asked for with.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use super::params::{Author, Object, Shape, parse};
use super::{
    AskParams, Attachment, Location, RpcResult, Settings, TaskOptions, WaitOptions, Work, is_default,
};

/// The plan's `check`, `attempts` and `review` are for the merged result, and its budgets for all the steps
/// together. Its other options are the steps' defaults.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlanParams {
    /// At most 200.
    pub steps: Vec<StepParams>,
    /// What lists call the plan. By default, the ids of its first steps.
    pub title: Option<String>,
    /// How many agents work at once: 8 by default.
    pub jobs: Option<u8>,
    /// Files for every step that names none of its own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    #[serde(flatten)]
    pub location: Location,
    #[serde(flatten)]
    pub settings: Settings,
    #[serde(flatten)]
    pub options: TaskOptions,
    /// Up to 200 characters. The same key and request give the same plan, also after a restart.
    pub idempotency_key: Option<String>,
    /// Start nothing. The result has only `steps`, in the order in which they would be merged.
    #[serde(default, skip_serializing_if = "is_default")]
    pub dry_run: bool,
    /// `false` returns once the plan is recorded.
    pub wait: Option<bool>,
    #[serde(flatten)]
    pub patience: WaitOptions,
}

/// An isolated ask, or the change of a task that has ended.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StepParams {
    /// Up to 80 characters. By default, its number in the list, from 1.
    pub id: Option<String>,
    /// The ids of the steps whose work it starts from.
    #[serde(default, skip_serializing_if = "is_default")]
    pub after: Vec<String>,
    /// The prompt.
    pub text: Option<String>,
    /// Instead of `text`: an isolated task that has ended.
    pub task_id: Option<String>,
    pub title: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    #[serde(flatten)]
    pub settings: Settings,
    #[serde(flatten)]
    pub options: TaskOptions,
    // A misspelt `after` would change the plan, so what is left over is refused.
    #[serde(flatten)]
    #[schemars(skip)]
    pub unknown: Object,
}

impl StepParams {
    /// Reads a step as a person or a model writes one. `shape` is this type's, and `full_path` places an attachment.
    pub fn read(
        mut given: Object,
        shape: &Shape,
        author: Author,
        full_path: impl Fn(&str) -> String,
    ) -> RpcResult<Self> {
        let as_an_id = |value: Value| if value.is_number() { value.to_string().into() } else { value };
        let id = given.shift_remove("id").map(as_an_id);
        let after = given.shift_remove("after").map(|after| match after {
            Value::Array(ids) => ids.into_iter().map(as_an_id).collect(),
            Value::Number(id) => vec![id.to_string()].into(),
            other => other,
        });
        given
            .extend(id.map(|id| ("id".into(), id)).into_iter().chain(after.map(|ids| ("after".into(), ids))));
        // A line of a batch may say what holds for every step anyway.
        given.retain(|name, value| {
            !(["isolate", "queue", "durable"].contains(&name.as_str()) && *value == true)
        });
        shape.adapt(&mut given, author)?;
        for attachment in given.get_mut("attachments").and_then(Value::as_array_mut).into_iter().flatten() {
            if let Some(path) = attachment.as_str().or(attachment["path"].as_str()) {
                *attachment = serde_json::json!({"path": full_path(path)});
            }
        }
        parse(given)
    }
}

impl PlanParams {
    /// With the settings, options and place of `ask`.
    pub fn like(AskParams { work, place, idempotency_key, wait, patience, .. }: AskParams) -> Self {
        let Work { title, attachments, settings, options, .. } = work;
        Self {
            title,
            attachments,
            location: place.location,
            settings,
            options,
            idempotency_key,
            wait,
            patience,
            ..Self::default()
        }
    }
}
