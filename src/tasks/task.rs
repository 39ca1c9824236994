//! A task while it is alive: the state that its driver writes and its callers read.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use super::follower::{Tap, Tapped};
use super::tracker::SharedFold;
use crate::api::{Outcome, Pending, Status, TaskFrame};
use crate::ledger::{Admission, Entry, Record, Stop};

pub struct Task {
    pub id: String,
    pub state: watch::Sender<State>,
    /// Wakes the driver after a caller has asked for a stop.
    pub nudge: Notify,
    /// Cancelled when the ask that waits for it leaves. That matters only while it is held.
    pub abandoned: CancellationToken,
    taps: Mutex<Vec<Tap>>,
}

pub struct State {
    pub record: Record,
    pub fold: Option<SharedFold>,
    /// Set once, and final.
    pub ending: Option<Box<Outcome>>,
    /// It has its session, and is either with the host or knowingly held.
    pub admitted: bool,
    /// What it waits for is about to be denied, so callers need not hear of it.
    pub denies: bool,
    /// The exceptions: what could not be denied.
    pub out_of_reach: Vec<String>,
}

/// A task as a lookup finds it.
pub enum Found {
    Live(Arc<Task>),
    /// Settled, or another instance's.
    Stored(Entry),
}

impl Found {
    pub fn entry(&self) -> Entry {
        match self {
            Self::Live(task) => task.entry(),
            Self::Stored(entry) => entry.clone(),
        }
    }
}

impl State {
    pub fn status(&self) -> Status {
        match (&self.ending, &self.fold) {
            (Some(ending), _) => ending.status.clone(),
            (None, Some(fold)) if fold.lock().has_started() => Status::Running,
            _ => Status::Queued,
        }
    }

    pub fn pending(&self) -> Vec<Pending> {
        let Some(fold) = self.fold.as_ref().filter(|_| self.ending.is_none()) else { return Vec::new() };
        let waiting = fold.lock().waiting().into_iter();
        waiting
            .filter(|waiting| {
                waiting.shared || !self.denies || self.out_of_reach.contains(&waiting.pending.id)
            })
            .map(|waiting| waiting.pending)
            .collect()
    }

    pub fn frame(&self) -> TaskFrame {
        TaskFrame {
            task_id: self.record.id.clone(),
            session_id: self.record.session_id.clone(),
            status: self.status(),
            activity: self.fold.as_ref().and_then(|fold| fold.lock().activity()),
            pending: self.pending(),
        }
    }

    fn outcome(&self) -> Outcome {
        self.ending.as_deref().cloned().unwrap_or_else(|| {
            let progress =
                self.fold.as_ref().map_or_else(Outcome::not_started, |fold| fold.lock().progress());
            Outcome { pending: self.pending(), ..progress }
        })
    }
}

impl Task {
    pub fn new(record: Record, denies: bool, abandoned: CancellationToken) -> Arc<Self> {
        Arc::new(Self {
            id: record.id.clone(),
            state: watch::Sender::new(State {
                record,
                fold: None,
                ending: None,
                admitted: false,
                denies,
                out_of_reach: Vec::new(),
            }),
            nudge: Notify::new(),
            abandoned,
            taps: Mutex::default(),
        })
    }

    pub fn entry(&self) -> Entry {
        let state = self.state.borrow();
        let spans = state
            .fold
            .as_ref()
            .map_or_else(|| state.record.spans.clone(), |fold| fold.lock().spans().clone());
        Entry { record: Record { spans, ..state.record.clone() }.into(), outcome: state.outcome().into() }
    }

    pub fn record<T>(&self, read: impl FnOnce(&Record) -> T) -> T {
        read(&self.state.borrow().record)
    }

    pub fn amend(&self, change: impl FnOnce(&mut Record)) {
        self.state.send_modify(|state| change(&mut state.record));
    }

    pub fn session_id(&self) -> Option<String> {
        self.record(|record| record.session_id.clone())
    }

    /// Waiting in the bridge for its turn at the session.
    pub fn is_held(&self) -> bool {
        let state = self.state.borrow();
        state.admitted && state.ending.is_none() && state.record.admission == Admission::Pending
    }

    /// Gives the task up. Returns true if that came in time, so that it will never be sent.
    pub fn abandon(&self) -> bool {
        self.abandoned.cancel();
        self.record(|record| record.admission == Admission::Pending)
    }

    /// The point of no return, and the other half of [`Task::abandon`].
    pub fn begin_submitting(&self) -> bool {
        self.state.send_if_modified(|state| {
            let wanted = !self.abandoned.is_cancelled() && state.record.stop.is_none();
            if wanted {
                state.record.admission = Admission::Submitting;
            }
            wanted
        })
    }

    pub fn request_stop(&self, stop: Stop) {
        self.amend(|record| _ = record.stop.get_or_insert(stop));
        self.nudge.notify_one();
    }

    pub async fn until(&self, mut condition: impl FnMut(&State) -> bool) {
        // The sender lives in `self`, so the wait cannot fail.
        let _ = self.state.subscribe().wait_for(|state| state.ending.is_some() || condition(state)).await;
    }

    pub async fn admitted(&self) {
        self.until(|state| state.admitted).await;
    }

    pub async fn settled(&self) {
        self.until(|_| false).await;
    }

    /// Adds a follower, who first catches up on what the fold has seen so far.
    pub fn attach(&self, tap: Tap) {
        let mut taps = self.taps.lock();
        let state = self.state.borrow();
        if let Some(session_id) = &state.record.session_id {
            let spans =
                state.fold.as_ref().map_or_else(|| state.record.spans.clone(), |f| f.lock().spans().clone());
            tap.send(Tapped::CatchUp { session_id: session_id.clone(), spans });
            tap.send(Tapped::Task(state.frame()));
        }
        taps.push(tap);
    }

    pub fn broadcast(&self, item: impl Fn() -> Tapped) {
        self.taps.lock().retain(|tap| tap.send(item()));
    }
}
