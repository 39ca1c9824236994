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
}
