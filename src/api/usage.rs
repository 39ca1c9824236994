//! What tasks have cost.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{RpcResult, Usage, bad_params};
use crate::clock::parse_moment;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected epoch milliseconds, a date, a timestamp or a duration")]
pub enum Since {
    EpochMs(i64),
    Text(String),
}

impl Since {
    pub fn epoch_ms(&self) -> RpcResult<i64> {
        let unreadable =
            || bad_params("`since` takes a duration such as 7d, a date such as 2026-12-31, or a timestamp");
        match self {
            Self::EpochMs(ms) => Ok(*ms),
            Self::Text(text) => parse_moment(text).ok_or_else(unreadable),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum UsageBy {
    #[default]
    Day,
    Model,
    Client,
    Directory,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct UsageParams {
    /// Only tasks from this time on: a duration such as `7d`, a local date, a timestamp, or epoch milliseconds.
    pub since: Option<Since>,
    /// `day` (the default), `model`, `client` or `directory`.
    #[serde(default)]
    pub by: UsageBy,
    /// Only this client's tasks.
    pub client: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct UsageReport {
    pub total: UsageSum,
    /// Days come in order, and anything else with the dearest first.
    pub groups: Vec<UsageGroup>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct UsageSum {
    pub tasks: u64,
    #[serde(flatten)]
    pub usage: Usage,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct UsageGroup {
    /// The local date, model, client or directory. Null if the tasks do not say.
    pub key: Option<String>,
    #[serde(flatten)]
    pub sum: UsageSum,
}
