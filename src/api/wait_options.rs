use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::is_default;

/// How long a call waits.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WaitOptions {
    /// Clamped to 1000..3600000. Expiry ends the wait, not the turn.
    pub timeout_ms: Option<f64>,
    /// Return with status `running` once something is pending that no wait of this caller's has returned yet.
    #[serde(default, skip_serializing_if = "is_default")]
    pub return_on_pending: bool,
}

impl WaitOptions {
    pub fn clamped(timeout_ms: f64) -> u64 {
        timeout_ms.clamp(1e3, 3.6e6) as u64
    }

    /// Present if it is out of range.
    pub fn warning_about(timeout_ms: f64) -> Option<String> {
        let taken = Self::clamped(timeout_ms);
        (taken != timeout_ms as u64)
            .then(|| format!("`timeoutMs` is from 1000 to 3600000, so it was taken as {taken}"))
    }
}
