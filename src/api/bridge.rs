//! What the bridge says about itself.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::FeatureState;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct NoParams {}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Identity {
    pub plugin: String,
    pub version: String,
    pub protocol: String,
}

impl Identity {
    pub fn ours() -> Self {
        Self {
            plugin: super::PLUGIN.into(),
            version: super::VERSION.into(),
            protocol: super::PROTOCOL.into(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TokenSource {
    Config,
    Env,
    File,
    Generated,
}

impl std::fmt::Display for TokenSource {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PublicConfig {
    pub enabled: bool,
    pub path: String,
    pub allow_remote: bool,
    pub default_cwd: Option<String>,
    pub default_agent_preset: Option<String>,
    pub default_timeout_ms: u64,
    pub max_body_bytes: usize,
    pub max_sessions: usize,
}

/// What `dsh.ping` and the status route have in common.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    pub ok: bool,
    #[serde(flatten)]
    pub identity: Identity,
    pub origin: String,
    pub pid: u32,
    /// The version of the host's JavaScript runtime.
    pub node: String,
    pub token_source: TokenSource,
    pub config: PublicConfig,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PingResult {
    #[serde(flatten)]
    pub overview: Overview,
    /// Since the host process started.
    pub uptime_ms: u64,
    pub state: StateFiles,
    #[serde(default)]
    pub approvals: ApprovalSettings,
    #[serde(default)]
    pub host: HostFacts,
    pub active_runs: Vec<ActiveRun>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct HostFacts {
    pub version: Option<String>,
    /// This DSH is newer than the last one that the plugin was tested with.
    pub untested: bool,
    /// A client started it, and it has no window.
    pub background: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct StopParams {
    /// Stop it even while tasks are running, which interrupts them.
    #[serde(default)]
    pub force: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Stopping {
    pub pid: u32,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Window {
    /// Whoever opens it in a browser is logged in to DSH.
    pub url: String,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ApprovalSettings {
    pub mode: ApprovalMode,
}

/// Who decides approvals: the person at DSH's window (`off`), nobody (`deny`), or also the caller (`delegate`).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ApprovalMode {
    #[default]
    Off,
    Deny,
    Delegate,
}

impl ApprovalMode {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Off => "off (only the person at DSH's window decides)",
            Self::Deny => "deny (they are rejected at once)",
            Self::Delegate => "delegate (the caller or the person decides)",
        }
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StateFiles {
    pub token_source: TokenSource,
    pub token_path: String,
    pub endpoint_path: String,
}

/// A call that is waiting for a turn.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ActiveRun {
    pub session_id: Option<String>,
    pub run_id: String,
    /// True for an ask, false for a wait.
    pub prompt: bool,
    pub state: RunState,
    pub age_ms: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RunState {
    Running,
    Queued,
}

/// What keeps a sandboxed task from the bridge's tokens: the sandbox hides them (`bubblewrap`,
/// `seatbelt`), or only DSH's file tools refuse to read them (`file-tools`).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TokenGuard {
    Bubblewrap,
    Seatbelt,
    #[default]
    FileTools,
}

/// The findings that only the running bridge can make, for `dsh-rpc doctor`.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Diagnosis {
    pub host_version: Option<String>,
    /// Why the ledger cannot be used; null when it can.
    pub ledger_problem: Option<String>,
    /// Why commands cannot be sandboxed; null when they can.
    pub sandbox_problem: Option<String>,
    /// Absent if commands cannot be sandboxed at all.
    pub check_trial: Option<super::CheckTrial>,
    #[serde(default)]
    pub features: Vec<FeatureState>,
    #[serde(default)]
    pub guard: TokenGuard,
    pub unknown_config_keys: Vec<String>,
    pub log_path: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Discovery {
    #[serde(flatten)]
    pub identity: Identity,
    pub transport: Transport,
    pub methods: Vec<MethodDescription>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Transport {
    pub rpc: String,
    pub stream: String,
    pub health: String,
    pub auth: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct MethodDescription {
    pub name: String,
    pub summary: String,
    pub params: BTreeMap<String, String>,
    pub returns: String,
}
