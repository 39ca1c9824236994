//! What the machine can be asked. Nothing here changes it.

use super::state::Machine;
use crate::api::TaskFrame;
use crate::config::ApprovalMode;
use crate::core::Pool;
use crate::core::record::{Entry, Stop};
use crate::core::turns::{Spans, Waiting};

impl Machine {
    pub fn entry(&self, task_id: &str) -> Option<Entry> {
        self.task(task_id).map(|(task, fold)| task.entry(fold))
    }

    pub fn frame(&self, task_id: &str) -> Option<TaskFrame> {
        self.task(task_id).map(|(task, fold)| task.frame(fold))
    }

    pub fn spans(&self, task_id: &str) -> Option<Spans> {
        let (task, fold) = self.task(task_id)?;
        let account = fold.and_then(|fold| fold.account(task_id));
        Some(account.map_or(&task.record.spans, |account| &account.spans).clone())
    }

    pub fn queue_position(&self, task_id: &str) -> Option<usize> {
        self.scheduler.position(&self.tasks.get(task_id)?.ticket())
    }

    pub fn stop_for_pools(&self, pools: &[Pool]) -> Option<Stop> {
        self.meter.stop_for_pools(pools)
    }

    pub fn open_tasks(&self) -> usize {
        self.load.open
    }

    pub fn is_held(&self, task_id: &str) -> bool {
        self.tasks.get(task_id).is_some_and(|task| task.is_held())
    }

    /// What the task waits for, each with whether a caller may respond to it.
    pub fn waiting(&self, task_id: &str) -> Vec<(Waiting, bool)> {
        let Some((task, Some(fold))) = self.task(task_id) else { return Vec::new() };
        let is_delegated = task.approval_mode() == ApprovalMode::Delegate;
        let judge = |item: Waiting| {
            let may_respond = is_delegated && !item.contested;
            (item, may_respond)
        };
        fold.waiting(task_id).into_iter().map(judge).collect()
    }
}
