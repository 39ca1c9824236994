//! Fetches what a view needs besides the results themselves.

use rmcp::model::CallToolResult;

use super::backend::Mcp;
use super::list_view;
use super::turn_view::{self, Reading};
use super::watch::{Awaiting, Watch};
use crate::api::methods as m;
use crate::api::*;

/// A diff of more lines cannot be small enough to come with a result.
const MOST_LINES: u64 = 200;

impl Mcp {
    pub(super) async fn approval_mode(&self) -> ApprovalMode {
        self.call::<m::Ping>(NoParams {}).await.map(|ping| ping.approvals.mode).unwrap_or_default()
    }

    pub(super) async fn view(
        &self,
        watch: &Watch,
        turns: &[TurnResult],
        mut reading: Reading,
    ) -> CallToolResult {
        if turns.iter().any(|turn| !turn.outcome.pending.is_empty()) {
            reading.approvals = self.approval_mode().await;
            reading.was_declined = reading.approvals == ApprovalMode::Delegate
                && super::eliciting::pending(turns)
                    .any(|(_, item)| self.memory.declined.get(&item.id).is_some());
        }
        let mut diffs = Vec::new();
        for turn in turns {
            diffs.push(self.unapplied(turn).await);
        }
        match (turns, &diffs[..]) {
            ([turn], [diff]) if !watch.is_a_list() => turn_view::result(turn, diff.as_ref(), reading),
            _ => list_view::result(turns, &diffs, watch.awaiting == Awaiting::Any, &reading),
        }
    }

    /// What applying an ended task would bring. If that cannot be read, the advice sends the model to `dsh_diff`.
    async fn unapplied(&self, turn: &TurnResult) -> Option<TaskDiff> {
        let copy = turn
            .checkout
            .as_ref()
            .filter(|copy| copy.state == CheckoutState::Open && copy.unapplied.files > 0)?;
        let task_id = turn.task_id.clone().filter(|_| !turn.outcome.status.is_open())?;
        let stat = copy.unapplied.added + copy.unapplied.deleted > MOST_LINES;
        self.call::<m::DiffTask>(DiffParams { task_id, stat, only: false }).await.ok()
    }
}
