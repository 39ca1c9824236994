//! A caller as it is stored, so that a task's later parts get exactly the rights that it was asked with.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::api::TaskOptions;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Asker {
    pub(super) client: Option<String>,
    pub(super) is_the_person: bool,
    pub(super) name: Option<String>,
    pub(super) directory: Option<String>,
    pub(super) path: Option<String>,
    pub(super) is_elsewhere: bool,
    pub(super) parent: Option<Arc<Parent>>,
}

/// A session whose agent is delegating. What it starts gets no more than it has.
#[derive(Debug, Serialize, Deserialize)]
pub struct Parent {
    pub(super) scope: String,
    pub(super) preset: String,
    /// The root under which it may write.
    pub(super) directory: Option<String>,
    /// How many tasks lie above the ones that it starts.
    pub(super) depth: u8,
    pub(super) options: TaskOptions,
}
