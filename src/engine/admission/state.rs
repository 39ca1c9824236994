use std::path::PathBuf;

use crate::core::policy::directories::Landmarks;
use crate::engine::keyed_lock::KeyedLock;
use crate::home::Home;
use crate::paths::real;

pub struct AdmissionState {
    /// Held from the look for an earlier task with a key or id until the new one is recorded.
    pub(super) keys: KeyedLock,
    /// Held from the look for a project's session until it has one.
    pub(super) bindings: KeyedLock,
    pub(super) landmarks: Landmarks,
    pub(super) client_removed: tokio::sync::Notify,
}

impl AdmissionState {
    pub fn new(home: &Home) -> Self {
        let resolved = |path: PathBuf| real(&path).unwrap_or(path);
        let state = resolved(home.dir().into());
        let landmarks = Landmarks {
            user_home: resolved(std::env::home_dir().unwrap_or_default()),
            profiles: resolved(home.root().join("profiles")),
            copies: state.join(Home::COPIES),
            state,
        };
        let (keys, bindings, client_removed) = Default::default();
        Self { keys, bindings, landmarks, client_removed }
    }

    pub fn landmarks(&self) -> &Landmarks {
        &self.landmarks
    }

    /// Ends the open calls of the client that has gone.
    pub fn note_client_removed(&self) {
        self.client_removed.notify_waiters();
    }
}
