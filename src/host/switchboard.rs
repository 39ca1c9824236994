//! Hands what the JS thread hears to whoever watches that session.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::bounded_channel::Sender;

/// A session's id, and its notices as JSON. The watcher parses them, so the JS thread never does.
pub type Unparsed = Arc<(String, String)>;

#[derive(Default)]
pub struct Switchboard {
    watchers: Mutex<HashMap<String, Vec<Sender<Unparsed>>>>,
}

impl Switchboard {
    /// Never blocks: it runs on the JS thread.
    pub fn deliver(&self, session_id: String, json: String) {
        let notices = Arc::new((session_id, json));
        for watcher in self.watchers.lock().get(&notices.0).into_iter().flatten() {
            watcher.send(notices.clone(), notices.1.len());
        }
    }

    pub(super) fn connect(&self, session_id: &str, watcher: &Sender<Unparsed>) {
        self.watchers.lock().entry(session_id.into()).or_default().push(watcher.clone());
    }

    pub(super) fn disconnect(&self, session_id: &str, watcher: &Sender<Unparsed>) {
        let mut watchers = self.watchers.lock();
        let Some(others) = watchers.get_mut(session_id) else { return };
        others.retain(|other| !other.same_channel(watcher));
        if others.is_empty() {
            watchers.remove(session_id);
        }
    }
}
