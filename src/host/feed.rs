//! The notices of some sessions, in the order in which they happened.

use std::collections::HashSet;
use std::sync::Arc;

use super::calls::{Unwatch, Watch};
use super::connection::Host;
use super::events::Batch;
use super::switchboard::Unparsed;
use crate::bounded_channel::{self, Overflow};
use crate::text::parse_json;

/// Chooses the sessions. Dropping it ends the watches.
pub struct Feed {
    host: Host,
    sessions: HashSet<String>,
    sender: bounded_channel::Sender<Unparsed>,
}

pub struct Batches(bounded_channel::Receiver<Unparsed>);

impl Feed {
    pub fn new(host: &Host) -> (Self, Batches) {
        let (sender, receiver) = bounded_channel::channel();
        (Self { host: host.clone(), sessions: HashSet::new(), sender }, Batches(receiver))
    }

    /// Calls reach the host in order, so nothing that a later call causes is missed.
    pub fn watch(&mut self, session_id: &str) {
        if self.sessions.insert(session_id.into()) {
            self.host.switchboard.connect(session_id, &self.sender);
            self.host.tell(&Watch(session_id));
        }
    }

    pub fn unwatch(&mut self, session_id: &str) {
        if self.sessions.remove(session_id) {
            self.host.tell(&Unwatch(session_id));
            self.host.switchboard.disconnect(session_id, &self.sender);
        }
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        for session_id in self.sessions.clone() {
            self.unwatch(&session_id);
        }
    }
}

impl Batches {
    /// Cancel-safe.
    pub async fn recv(&mut self) -> Result<Arc<Batch>, Overflow> {
        self.0.recv().await.map(parse)
    }

    pub fn try_recv(&mut self) -> Option<Result<Arc<Batch>, Overflow>> {
        Some(self.0.try_recv()?.map(parse))
    }
}

fn parse(unparsed: Unparsed) -> Arc<Batch> {
    let (session_id, json) = &*unparsed;
    // A lost event shows as a gap in `seq`, and the log is then read again.
    let notices = parse_json(json).inspect_err(|_| tracing::warn!("skipped unreadable notices"));
    Arc::new(Batch {
        session_id: session_id.clone(),
        notices: notices.unwrap_or_default(),
        bytes: json.len(),
    })
}
