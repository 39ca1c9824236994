//! A model may give only the start of a task's id, as a person may on the command line.

use std::num::NonZeroU64;

use serde_json::Value;

use super::backend::Mcp;
use crate::api::methods as m;
use crate::api::params::Object;
use crate::api::{RpcResult, TaskListParams, bad_params, is_a_whole_id};

const NAMES: [&str; 4] = ["task_id", "task_ids", "from", "review_of"];

impl Mcp {
    /// One that matches nothing is passed on, for the bridge to refuse.
    pub(super) async fn complete_ids(&self, args: &mut Object) -> RpcResult<()> {
        let mut ids = Vec::new();
        for (name, value) in args {
            match (name.as_str(), value) {
                ("tasks" | "steps", Value::Array(items)) => {
                    let fields = items.iter_mut().filter_map(Value::as_object_mut).flatten();
                    ids.extend(fields.filter(|(name, _)| NAMES.contains(&name.as_str())).map(|(_, id)| id));
                }
                ("task_ids", Value::Array(items)) => ids.extend(items),
                (name, value) if NAMES.contains(&name) => ids.push(value),
                _ => {}
            }
        }
        for id in ids {
            let Some(start) = id.as_str().map(str::trim).filter(|id| !id.is_empty() && !is_a_whole_id(id))
            else {
                continue;
            };
            let params = TaskListParams {
                id_prefix: Some(start.into()),
                limit: NonZeroU64::new(2),
                ..Default::default()
            };
            match &self.call::<m::ListTasks>(params).await?.items[..] {
                [] => {}
                [task] => *id = task.task_id.clone().into(),
                tasks if tasks.iter().any(|task| task.task_id == start) => {}
                _ => {
                    return Err(bad_params(format!(
                        "several tasks' ids start with {start}; give more of one"
                    )));
                }
            }
        }
        Ok(())
    }
}
