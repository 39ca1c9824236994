//! A task that is made of others is live like any other, so that waits, streams and cancels reach it.

use std::sync::Arc;

use super::live_task::LiveTask;
use super::runner::{Live, Runner};
use crate::api::{Code, RpcResult, TaskFrame};
use crate::core::{Brief, Entry, TaskEvent};
use crate::engine::streams::follower::Mailbox;

const MOST_OPEN: usize = 200;

/// One that is ready to be carried out. It has no brief if the ledger has lost that.
pub struct DueWhole {
    pub task: Arc<LiveTask>,
    pub brief: Option<Arc<Brief>>,
}

impl Runner {
    pub fn check_room_for_a_whole(&self) -> RpcResult<()> {
        if self.state.lock().wholes >= MOST_OPEN {
            let message = format!(
                "{MOST_OPEN} plans and tasks with `attempts` or `review` have not ended; retry later"
            );
            return Err(Code::BUSY.error(message).over_limit(MOST_OPEN));
        }
        Ok(())
    }

    pub fn add_whole(&self, entry: Entry, follower: Option<Mailbox>) -> Arc<LiveTask> {
        let task = LiveTask::new(&entry.record.id, false, None);
        task.update(|state| state.whole = Some(entry));
        let mut state = self.state.lock();
        state.wholes += 1;
        state.live.insert(task.id.clone(), Live { task: task.clone(), followers: Vec::from_iter(follower) });
        task
    }

    /// `is_admitted` says whether a caller who does not wait may have its answer.
    pub fn report_whole(&self, task: &LiveTask, entry: Entry, is_admitted: bool) {
        let frame = TaskFrame {
            task_id: task.id.clone(),
            session_id: entry.record.session_id.clone(),
            status: entry.outcome.status.clone(),
            activity: entry.outcome.activity.clone(),
            phase: entry.outcome.phase.clone(),
            pending: entry.outcome.pending.clone(),
        };
        task.update(|state| state.whole = Some(entry));
        if is_admitted && task.look(|state| state.frame.as_ref() != Some(&frame)) {
            self.state.lock().report(&task.id, TaskEvent::Changed(frame));
        }
    }

    /// For one whose ending is stored, or that was never recorded.
    pub fn remove_whole(&self, entry: Entry) {
        let mut state = self.state.lock();
        state.wholes -= 1;
        state.machine.handle_close_pool(&entry.record.id);
        state.forget(entry);
    }

    pub fn open_tasks(&self) -> usize {
        let state = self.state.lock();
        state.machine.open_tasks() + state.wholes
    }

    /// The parts of this whole that are still live, if only by what they left running.
    pub fn parts_of(&self, whole_id: &str) -> Vec<Arc<LiveTask>> {
        let is_a_part = |entry: Entry| entry.record.options.part_of.as_deref() == Some(whole_id);
        self.all_live().into_iter().filter(|task| self.entry(task).is_some_and(is_a_part)).collect()
    }
}
