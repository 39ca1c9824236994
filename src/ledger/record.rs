//! What is stored about a task. It is kept as JSON, so a new field needs a default and no migration.

use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};

use crate::api::{Applied, Mode, NewSession, Outcome, Policy, RpcError};
use crate::turns::Spans;

/// Boxed, because every future that passes one on would otherwise reserve a kilobyte for it.
#[derive(Clone, Debug)]
pub struct Entry {
    pub record: Box<Record>,
    pub outcome: Box<Outcome>,
}

impl Entry {
    /// Unsettled, or waiting for a person's verdict.
    pub fn is_unfinished(&self) -> bool {
        self.outcome.status.is_open() || self.outcome.status.needs_verdict()
    }

    /// Such a task gives up its idempotency key, since a retry would be its first execution.
    pub fn never_ran(&self) -> bool {
        self.record.refusal.is_some() || self.outcome.never_started()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Record {
    pub id: String,
    pub key: Option<String>,
    /// Of the request. The prompt itself is not stored.
    pub digest: String,
    pub owner: Owner,
    /// An earlier owner died, and recovery has not yet cleared up after it.
    pub crashed: bool,
    pub created_at: i64,
    pub updated_at: i64,
    pub admission: Admission,
    pub session_id: Option<String>,
    /// The session, if this task made it.
    pub new_session: Option<NewSession>,
    pub mode: Mode,
    pub applied: Applied,
    pub policy: Policy,
    /// A quiet point in the session's log, before the prompt.
    pub from_seq: i64,
    pub cursor: Option<i64>,
    pub spans: Spans,
    pub stop: Option<Stop>,
    /// Why the host would not take it.
    pub refusal: Option<RpcError>,
    pub resolution: Option<Resolution>,
    pub desktop: Option<DesktopRequest>,
}

/// A host process. The same one after a restart of the plugin means that nothing crashed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Owner {
    pub pid: u32,
    pub started_at: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Admission {
    /// Held in the bridge. The host has not heard of it.
    #[default]
    Pending,
    Submitting,
    Accepted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Stop {
    Cancel,
    MaxTokens(NonZeroU64),
    MaxDurationMs(NonZeroU64),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resolution {
    pub note: Option<String>,
}

/// The creation parameters of a protocol 2 task, which its snapshots echo.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DesktopRequest {
    pub text: String,
    pub cwd: String,
    pub client_id: String,
    pub character_id: String,
    pub persona: String,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    Chat,
    #[default]
    Task,
}
