//! How long one tool call may take.

use std::time::{Duration, Instant};

use super::backend::Mcp;
use crate::api::{RpcResult, bad_params};

/// How often a call that shows a form looks whether that is still needed.
pub const LOOK_EVERY: Duration = Duration::from_secs(1);

/// One tool call's time.
pub struct Allowance {
    pub started: Instant,
    pub total: Duration,
}

impl Allowance {
    pub fn left(&self) -> Duration {
        self.total.saturating_sub(self.started.elapsed())
    }
}

impl Mcp {
    pub(super) fn allowance(&self, timeout_ms: Option<u64>) -> RpcResult<Allowance> {
        // The default is a promise about the whole call, so it leaves time for the reply.
        match timeout_ms.unwrap_or(self.wait_ms.saturating_sub(500).max(1000)) {
            ms @ 1000..=3_600_000 => {
                Ok(Allowance { started: Instant::now(), total: Duration::from_millis(ms) })
            }
            _ => Err(bad_params("`timeout_ms` must be from 1000 to 3600000")),
        }
    }
}
