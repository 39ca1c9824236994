//! What tasks have cost.

use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Cost, RpcResult, bad_params};
use crate::clock::parse_moment;

/// Sums of whichever counts the model reported.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub total_tokens: Option<u64>,
    pub cache_read_tokens: Option<u64>,
    pub cache_write_tokens: Option<u64>,
    pub reasoning_tokens: Option<u64>,
    /// Absent if none of the tokens has a price.
    pub cost: Option<Cost>,
}

impl Usage {
    pub fn total(&self) -> u64 {
        let parts = [self.input_tokens, self.output_tokens, self.cache_read_tokens, self.cache_write_tokens];
        self.total_tokens.unwrap_or_else(|| parts.into_iter().flatten().fold(0, u64::saturating_add))
    }

    /// The cost, which is nothing if every token is left out of it.
    pub fn known_cost(&self) -> Cost {
        self.cost.unwrap_or(Cost { unpriced_tokens: self.total(), ..Cost::default() })
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, step: Self) {
        let (earlier, added) = (self.known_cost(), step.known_cost());
        self.cost = self.cost.or(step.cost).map(|cost| Cost {
            amount: earlier.amount.plus(added.amount),
            unpriced_tokens: earlier.unpriced_tokens.saturating_add(added.unpriced_tokens),
            ..cost
        });
        // One model may report a total, and another only its parts.
        self.total_tokens =
            self.total_tokens.or(step.total_tokens).map(|_| self.total().saturating_add(step.total()));
        for (sum, count) in [
            (&mut self.input_tokens, step.input_tokens),
            (&mut self.output_tokens, step.output_tokens),
            (&mut self.cache_read_tokens, step.cache_read_tokens),
            (&mut self.cache_write_tokens, step.cache_write_tokens),
            (&mut self.reasoning_tokens, step.reasoning_tokens),
        ] {
            *sum = sum.iter().copied().chain(count).reduce(u64::saturating_add);
        }
    }
}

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
