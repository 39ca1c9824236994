//! Rejects the approvals and questions that nobody responds to in time.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use super::driver::Driver;
use super::tracker::SharedFold;
use crate::api::PendingKind;
use crate::config::ApprovalMode;
use crate::host::calls::{Guarded, Response};

/// When each pending item is rejected if nobody has responded. `None` once that has been tried.
#[derive(Default)]
pub struct Deadlines(HashMap<String, Option<Instant>>);

impl Deadlines {
    pub fn next(&self) -> Option<Instant> {
        self.0.values().flatten().min().copied()
    }
}

impl Driver {
    /// Rejects what has waited too long, which in `deny` mode is everything at once.
    /// Returns whether it called the host, whose events may then be waiting.
    pub async fn respond_by_policy(&self, fold: &SharedFold, deadlines: &mut Deadlines) -> bool {
        let patience = match self.task.record(|record| self.engine.approval_mode(record)) {
            ApprovalMode::Off => return false,
            ApprovalMode::Deny => Duration::ZERO,
            ApprovalMode::Delegate => Duration::from_millis(self.engine.config.approvals.deadline_ms),
        };
        let mut waiting = fold.lock().waiting();
        waiting.retain(|item| !item.shared);
        deadlines.0.retain(|id, _| waiting.iter().any(|item| item.pending.id == *id));
        for item in waiting {
            let deadline =
                deadlines.0.entry(item.pending.id.clone()).or_insert(Instant::now().checked_add(patience));
            if deadline.is_none_or(|deadline| deadline > Instant::now()) {
                continue;
            }
            let response = match item.pending.kind {
                PendingKind::Approval => Response::Approval { call_id: item.call_id.clone(), allow: false },
                PendingKind::Question => Response::Question { answers: None },
            };
            match self.engine.send_response(&item, &response).await {
                Ok(Guarded::Stale) => return true,
                Ok(Guarded::Done) => {}
                // Unless it has just been decided, it was raised while the plugin was off, and only
                // the GUI has it. Callers are woken for that only if it is still there.
                Ok(Guarded::Gone) | Err(_) => {
                    self.task.state.send_if_modified(|state| {
                        state.out_of_reach.push(item.pending.id);
                        false
                    });
                }
            }
            *deadline = None;
            return true;
        }
        false
    }
}
