//! Carries notices from the JS thread to whoever watches their session.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::calls::{Unwatch, Watch};
use super::{Event, Host, Notice};
use crate::backlog::{self, Overflow};
use crate::text::parse_json;

/// The notices of one session from one tick of the host.
pub struct Batch {
    pub session_id: String,
    json: String,
    notices: OnceLock<Vec<Notice>>,
}

impl Batch {
    /// Events that were read from the log instead of heard.
    pub fn replayed(session_id: &str, events: Vec<Event>) -> Self {
        let notices = events.into_iter().map(Notice::Event).collect::<Vec<_>>().into();
        Self { session_id: session_id.into(), json: String::new(), notices }
    }

    /// Parsed by the first reader, so that the JS thread never pays for it.
    pub fn notices(&self) -> &[Notice] {
        self.notices.get_or_init(|| {
            // A lost event shows as a gap in `seq`, and the log is then read again.
            parse_json(&self.json)
                .inspect_err(|_| tracing::warn!("skipped unreadable notices"))
                .unwrap_or_default()
        })
    }

    pub fn bytes(&self) -> usize {
        self.json.len()
    }
}

#[derive(Default)]
pub struct Switchboard {
    watchers: Mutex<HashMap<String, Vec<backlog::Sender<Arc<Batch>>>>>,
}

impl Switchboard {
    /// Never blocks: it runs on the JS thread.
    pub fn deliver(&self, session_id: String, json: String) {
        let batch = Arc::new(Batch { session_id, json, notices: OnceLock::new() });
        for watcher in self.watchers.lock().get(&batch.session_id).into_iter().flatten() {
            watcher.send(batch.clone(), batch.bytes());
        }
    }
}

/// The notices of some sessions, in the order in which they happened. Dropping it ends the watches.
pub struct Feed {
    host: Host,
    sessions: Vec<String>,
    sender: backlog::Sender<Arc<Batch>>,
    receiver: backlog::Receiver<Arc<Batch>>,
}

impl Feed {
    pub fn new(host: &Host) -> Self {
        let (sender, receiver) = backlog::channel();
        Self { host: host.clone(), sessions: Vec::new(), sender, receiver }
    }

    /// Calls reach the host in order, so nothing that a later call causes is missed.
    pub fn watch(&mut self, session_id: &str) {
        self.host.switchboard.watchers.lock().entry(session_id.into()).or_default().push(self.sender.clone());
        self.sessions.push(session_id.into());
        self.host.tell(&Watch(session_id));
    }

    pub async fn recv(&mut self) -> Result<Arc<Batch>, Overflow> {
        self.receiver.recv().await
    }

    pub fn try_recv(&mut self) -> Option<Result<Arc<Batch>, Overflow>> {
        self.receiver.try_recv()
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        for session_id in &self.sessions {
            self.host.tell(&Unwatch(session_id));
            let mut watchers = self.host.switchboard.watchers.lock();
            let Some(others) = watchers.get_mut(session_id) else { continue };
            others.retain(|other| !other.same_channel(&self.sender));
            if others.is_empty() {
                watchers.remove(session_id);
            }
        }
    }
}
