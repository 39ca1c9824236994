//! A task that this host is running, as the calls that wait for it see it.

use std::sync::Arc;

use tokio::sync::watch;

use crate::api::{Pending, TaskFrame};
use crate::core::Entry;

pub struct LiveTask {
    pub id: String,
    /// Until it is admitted, it has only the status that the ledger had for it.
    pub is_recovered: bool,
    state: watch::Sender<TaskState>,
}

#[derive(Default)]
pub struct TaskState {
    /// Set once it has its session, and is either with the host or knowingly held.
    pub frame: Option<TaskFrame>,
    pub ending: Option<Entry>,
    /// Their request ids.
    pub corrections_sent: Vec<String>,
    /// Nothing of it is left running.
    pub is_gone: bool,
    /// For a task that is made of others, which the machine does not have: how it stands.
    pub whole: Option<Entry>,
    /// Of such a task.
    pub is_cancel_asked: bool,
}

impl TaskState {
    pub fn is_admitted(&self) -> bool {
        self.frame.is_some() || self.ending.is_some()
    }

    pub fn pending(&self) -> &[Pending] {
        self.frame.as_ref().map_or(&[], |frame| &frame.pending)
    }
}

impl LiveTask {
    pub fn new(id: &str, is_recovered: bool, ending: Option<Entry>) -> Arc<Self> {
        Arc::new(Self {
            id: id.into(),
            is_recovered,
            state: watch::Sender::new(TaskState { ending, ..TaskState::default() }),
        })
    }

    pub fn is_a_whole(&self) -> bool {
        self.look(|state| state.whole.is_some())
    }

    pub fn look<T>(&self, read: impl FnOnce(&TaskState) -> T) -> T {
        read(&self.state.borrow())
    }

    pub fn update(&self, change: impl FnOnce(&mut TaskState)) {
        self.state.send_modify(change);
    }

    pub async fn until(&self, mut condition: impl FnMut(&TaskState) -> bool) {
        // The sender lives in `self`, so the wait cannot fail.
        let _ = self.state.subscribe().wait_for(|state| state.is_gone || condition(state)).await;
    }

    pub async fn ended(&self) {
        self.until(|state| state.ending.is_some()).await;
    }
}
