use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

/// What the adapter knows of its process, given once at activation.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Environment {
    pub config: Value,
    pub dsh_home: PathBuf,
    pub package_dir: PathBuf,
    pub env_token: Option<String>,
    pub profile: Option<String>,
    pub host_version: Option<String>,
    pub node: String,
    pub time_zone: Option<String>,
    /// Epoch milliseconds.
    pub process_started_at: i64,
    /// By the process's monotonic clock, which outlasts an activation.
    #[serde(default)]
    pub uptime_ms: u64,
    /// A client started it.
    #[serde(default)]
    pub is_background: bool,
    #[serde(default)]
    pub runtime: Runtime,
    /// The essential calls that this DSH does not have.
    #[serde(default)]
    pub missing_calls: Vec<String>,
}

/// The program that DSH runs in.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Runtime {
    pub executable: PathBuf,
    /// What goes between that and DSH's own arguments. A single executable needs nothing, and runs no other script.
    pub script: Vec<String>,
    pub is_electron: bool,
}
