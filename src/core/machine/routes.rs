//! Which owners follow which session.

use std::collections::HashMap;

/// A session that a task's reminder has started can also have tasks of its own, and so two owners follow it.
#[derive(Default)]
pub struct Routes(HashMap<String, Vec<String>>);

impl Routes {
    pub fn add(&mut self, watched: &str, owner: &str) {
        let owners = self.0.entry(watched.into()).or_default();
        if owners.iter().all(|it| it != owner) {
            owners.push(owner.into());
        }
    }

    /// Returns whether nobody follows it any more.
    pub fn remove(&mut self, watched: &str, owner: &str) -> bool {
        self.0.get_mut(watched).into_iter().for_each(|owners| owners.retain(|it| it != owner));
        let is_unwatched = self.owners(watched).is_empty();
        if is_unwatched {
            self.0.remove(watched);
        }
        is_unwatched
    }

    pub fn owners(&self, watched: &str) -> &[String] {
        self.0.get(watched).map_or(&[], Vec::as_slice)
    }
}
