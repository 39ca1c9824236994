//! What the machine is told of the world: its limits, and the time.

use std::sync::Arc;

use super::prices::Prices;
use crate::config::{ApprovalMode, Config};

/// Room for detached tasks, on top of one task for each call that may wait.
const SPARE_TASKS: usize = 1000;

pub struct Rules {
    pub approval_mode: ApprovalMode,
    pub approval_deadline_ms: u64,
    /// Tasks that wait in the bridge for their turn at a session.
    pub most_held: usize,
    pub most_open: usize,
    /// Tasks that are with the host.
    pub most_running: Option<usize>,
    /// Of prompts and attachments that are in memory.
    pub most_unsent_bytes: usize,
    /// How long a call that keeps failing is tried again.
    pub failing_patience_ms: u64,
    /// How long the host may leave a call unanswered or without effect, or a session unreadable.
    pub longest_patience_ms: u64,
    /// Making a copy keeps a disk and a core busy, so the rest wait.
    pub most_preparing: usize,
    /// `allowedPermissionPresets` as it is now, which may be narrower than when a stored task was admitted.
    pub configured_presets: Option<Vec<String>>,
    pub prices: Arc<Prices>,
    /// Goes with each approval and question.
    pub pending_hint: Option<&'static str>,
}

const NO_WINDOW: &str =
    "DSH is running in the background, with no window; `dsh-rpc window` prints the address of one";

impl Rules {
    pub fn new(config: &Config, is_background: bool) -> Self {
        Self {
            approval_mode: config.approvals.mode,
            approval_deadline_ms: config.approvals.deadline_ms,
            most_held: config.max_sessions,
            most_open: config.max_sessions.saturating_add(SPARE_TASKS),
            most_running: config.max_running,
            most_unsent_bytes: 256 << 20,
            failing_patience_ms: config.host_timeout_ms / 4,
            longest_patience_ms: config.host_timeout_ms.saturating_mul(5),
            most_preparing: 4,
            configured_presets: config.allowed_permission_presets.clone(),
            prices: config.prices.clone(),
            pending_hint: is_background.then_some(NO_WINDOW),
        }
    }

    /// Those of a task's presets under which its prompts may still be sent. `None` is any.
    pub fn presets_for(&self, granted: Option<&Vec<String>>) -> Option<Vec<String>> {
        let configured = self.configured_presets.as_ref();
        let is_allowed = |preset: &&String| configured.is_none_or(|all| all.contains(preset));
        Some(granted.or(configured)?.iter().filter(is_allowed).cloned().collect())
    }
}

/// Both clocks, in milliseconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Now {
    /// Since the host process started. Every deadline uses it, because it never jumps.
    pub uptime: u64,
    /// Since the epoch, for what is stored and shown.
    pub wall: i64,
}

/// The pause after a call has failed this many times in a row: it doubles, from 100 ms to 5 s.
pub fn retry_delay(failures: u32) -> u64 {
    (100_u64 << failures.saturating_sub(1).min(6)).min(5000)
}
