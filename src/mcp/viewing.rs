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
const MOST_LINES_OF_A_PLAN: u64 = 2000;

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
        let most = if turn.steps.is_empty() { MOST_LINES } else { MOST_LINES_OF_A_PLAN };
        let params =
            |stat| DiffParams { task_id: task_id.clone(), stat, fold: true, ..DiffParams::default() };
        if copy.unapplied.added + copy.unapplied.deleted > most {
            // It may be large only by a lockfile, which takes one line.
            let listed = self.call::<m::DiffTask>(params(true)).await.ok()?;
            let shown = listed.files.iter().filter(|file| file.folded.is_none());
            if shown.map(|file| file.added + file.deleted).sum::<u64>() > most {
                return Some(listed);
            }
        }
        self.call::<m::DiffTask>(params(false)).await.ok()
    }
}
