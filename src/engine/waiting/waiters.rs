//! The calls that are waiting for a turn right now, and what earlier ones have returned.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use tokio::time::Instant;
use uuid::Uuid;

use crate::api::{ActiveRun, Code, Pending, RpcResult, RunState};
use crate::clock::millis;
use crate::core::policy::limits::Share;
use crate::core::{Caller, Machine};

const MOST_REMEMBERED: usize = 1024;

pub struct Waiters {
    limit: usize,
    arrivals: AtomicU64,
    active: Mutex<BTreeMap<u64, Waiter>>,
    /// The pending items that waits have returned lately, each with its caller's name.
    returned: Mutex<VecDeque<(Option<String>, String)>>,
}

#[derive(Clone)]
struct Waiter {
    id: Uuid,
    scope: Option<String>,
    is_ask: bool,
    started: Instant,
    session_id: Option<String>,
    task_id: Option<String>,
}

/// Counts against `maxSessions` until it is dropped.
pub struct WaiterGuard<'a>(&'a Waiters, u64);

/// The waiters at one moment.
pub struct Roll(Vec<Waiter>);

impl Waiters {
    pub fn new(limit: usize) -> Self {
        Self { limit, arrivals: AtomicU64::new(0), active: Mutex::default(), returned: Mutex::default() }
    }

    pub fn begin(
        &self,
        caller: &Caller,
        is_ask: bool,
        session_id: Option<&str>,
    ) -> RpcResult<WaiterGuard<'_>> {
        let mut active = self.active.lock();
        if active.len() >= self.limit {
            let message =
                format!("{} calls are already waiting; retry later, or raise `maxSessions`", self.limit);
            return Err(Code::BUSY.error(message).over_limit(self.limit));
        }
        if let Some(scope) = caller.scope() {
            let scopes = || active.values().filter_map(|waiter| waiter.scope.as_deref());
            let own = 1 + scopes().filter(|other| *other == scope).count();
            Share { own, of_all_scopes: 1 + scopes().count() }.check(self.limit, "the waiting calls")?;
        }
        let (place, session_id) = (self.arrivals.fetch_add(1, Ordering::Relaxed), session_id.map(Into::into));
        active.insert(
            place,
            Waiter {
                id: Uuid::new_v4(),
                scope: caller.scope().map(Into::into),
                is_ask,
                started: Instant::now(),
                session_id,
                task_id: None,
            },
        );
        Ok(WaiterGuard(self, place))
    }

    pub fn roll(&self, caller: &Caller) -> Roll {
        let is_visible =
            |waiter: &&Waiter| caller.scope().is_none_or(|scope| waiter.scope.as_deref() == Some(scope));
        Roll(self.active.lock().values().filter(is_visible).cloned().collect())
    }

    pub fn returned_to(&self, caller: &Caller) -> HashSet<String> {
        self.returned
            .lock()
            .iter()
            .filter(|(name, _)| *name == caller.name)
            .map(|(_, id)| id.clone())
            .collect()
    }

    pub fn note_returned(&self, caller: &Caller, pending: &[Pending]) {
        let mut returned = self.returned.lock();
        for item in pending.iter().map(|item| (caller.name.clone(), item.id.clone())) {
            if !returned.contains(&item) {
                returned.truncate(MOST_REMEMBERED - 1);
                returned.push_front(item);
            }
        }
    }
}

impl Roll {
    pub fn describe(self, machine: &Machine) -> Vec<ActiveRun> {
        let describe = |Waiter { id, is_ask, started, session_id, task_id, .. }| ActiveRun {
            session_id: task_id.as_ref().and_then(|id| machine.frame(id)?.session_id).or(session_id),
            run_id: format!("run-{id}"),
            prompt: is_ask,
            state: if task_id.is_some_and(|id| machine.is_held(&id)) {
                RunState::Queued
            } else {
                RunState::Running
            },
            age_ms: millis(started.elapsed()),
        };
        self.0.into_iter().map(describe).collect()
    }
}

impl WaiterGuard<'_> {
    pub fn waits_for(&self, task_id: &str) {
        self.0.active.lock().entry(self.1).and_modify(|waiter| waiter.task_id = Some(task_id.into()));
    }
}

impl Drop for WaiterGuard<'_> {
    fn drop(&mut self) {
        self.0.active.lock().remove(&self.1);
    }
}
