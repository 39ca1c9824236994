//! The calls that are waiting for a turn right now.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::Instant;
use uuid::Uuid;

use super::task::Task;
use crate::api::{ActiveRun, Code, RpcResult, RunState};
use crate::clock::millis;

pub struct Runs {
    limit: usize,
    active: Mutex<Vec<Run>>,
}

struct Run {
    id: Uuid,
    is_ask: bool,
    started: Instant,
    session_id: Option<String>,
    task: Option<Arc<Task>>,
}

/// Counts against `maxSessions` until it is dropped.
pub struct RunGuard<'a>(&'a Runs, Uuid);

impl Runs {
    pub fn new(limit: usize) -> Self {
        Self { limit, active: Mutex::default() }
    }

    pub fn begin(&self, is_ask: bool, session_id: Option<&str>) -> RpcResult<RunGuard<'_>> {
        let mut active = self.active.lock();
        if active.len() >= self.limit {
            let message =
                format!("{} calls are already waiting; retry later, or raise `maxSessions`", self.limit);
            return Err(Code::BUSY.error(message).over_limit(self.limit));
        }
        let id = Uuid::new_v4();
        active.push(Run {
            id,
            is_ask,
            started: Instant::now(),
            session_id: session_id.map(Into::into),
            task: None,
        });
        Ok(RunGuard(self, id))
    }

    pub fn list(&self) -> Vec<ActiveRun> {
        let describe = |run: &Run| ActiveRun {
            session_id: run
                .task
                .as_ref()
                .and_then(|task| task.session_id())
                .or_else(|| run.session_id.clone()),
            run_id: format!("run-{}", run.id),
            prompt: run.is_ask,
            state: if run.task.as_ref().is_some_and(|task| task.is_held()) {
                RunState::Queued
            } else {
                RunState::Running
            },
            age_ms: millis(run.started.elapsed()),
        };
        self.active.lock().iter().map(describe).collect()
    }
}

impl RunGuard<'_> {
    pub fn waits_for(&self, task: &Arc<Task>) {
        if let Some(run) = self.0.active.lock().iter_mut().rfind(|run| run.id == self.1) {
            run.task = Some(task.clone());
        }
    }
}

impl Drop for RunGuard<'_> {
    fn drop(&mut self) {
        self.0.active.lock().retain(|run| run.id != self.1);
    }
}
