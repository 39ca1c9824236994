//! Named clients: callers with a token of their own, and limits.

use std::num::{NonZeroU64, NonZeroUsize};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::CostLimit;

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NamedClient {
    /// Up to 64 letters, digits, hyphens and underscores.
    pub name: String,
    /// The directories under which it may work and attach files. A client that has none may work anywhere.
    #[serde(default)]
    pub directories: Vec<String>,
    /// The presets under which it may run; the first is its default. Without any: `workspace-write` and `read-only`.
    #[serde(default)]
    pub permission_presets: Vec<String>,
    /// The most of its tasks that may be with the host at once. The rest are queued.
    pub max_running: Option<NonZeroUsize>,
    /// The most tokens for the tasks that it asks for on one day of this computer's calendar.
    pub max_tokens_per_day: Option<NonZeroU64>,
    /// The same for their estimated cost, in US dollars.
    pub max_cost_per_day: Option<CostLimit>,
    /// It may decide its own tasks' approvals, provided that `approvals.mode` is `delegate`.
    #[serde(default)]
    pub approve: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AddClientParams {
    #[serde(flatten)]
    pub client: NamedClient,
    /// Let it work anywhere. Without this or `directories`, it may work only where the caller stands.
    #[serde(default)]
    pub any_dir: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct AddedClient {
    #[serde(flatten)]
    pub client: NamedClient,
    pub token: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ClientList {
    pub items: Vec<NamedClient>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ClientRef {
    /// As `dsh.clients.list` gives it.
    pub name: String,
}
