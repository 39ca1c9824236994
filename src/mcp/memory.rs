//! The little that a server remembers between calls. Without it, a person is at worst asked twice.

use std::collections::VecDeque;

use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use rmcp::model::CallToolResult;

const MOST_KEPT: usize = 1000;

/// Who has heard of a pending approval or question.
#[derive(Clone, PartialEq)]
pub enum Heard {
    /// They have decided it, or know where to.
    Person,
    /// The client has closed the form, perhaps without showing it.
    Nobody,
    /// It was woken, by the end of the MCP task with this id.
    Model(String),
}

#[derive(Default)]
pub struct Memory {
    /// By pending item.
    pub heard: Recent<Heard>,
    /// The pending items whose form was declined, by the person or by a client that has none.
    pub declined: Recent<()>,
    /// The names of waits that the client has given up.
    pub cancelled: Recent<()>,
    /// The calls of `dsh_apply` that have outlasted their wait, by their caller and their arguments.
    pub applies: Recent<Shared<BoxFuture<'static, CallToolResult>>>,
    warnings: Recent<Vec<String>>,
}

pub struct Recent<T>(Mutex<VecDeque<(String, T)>>);

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Recent<T> {
    pub fn get(&self, key: &str) -> Option<T> {
        self.0.lock().iter().find(|(known, _)| known == key).map(|(_, value)| value.clone())
    }

    pub fn take(&self, key: &str) -> Option<T> {
        let mut entries = self.0.lock();
        let at = entries.iter().position(|(known, _)| known == key)?;
        entries.remove(at).map(|(_, value)| value)
    }

    pub fn set(&self, key: &str, value: T) {
        let mut entries = self.0.lock();
        entries.retain(|(known, _)| known != key);
        entries.push_front((key.into(), value));
        entries.truncate(MOST_KEPT);
    }
}

impl Memory {
    /// They came with the start of a task, and belong in the result that a later request fetches.
    pub fn keep_warnings(&self, name: &str, warnings: Vec<String>) {
        if !warnings.is_empty() {
            self.warnings.set(name, warnings);
        }
    }

    pub fn warnings(&self, name: &str) -> Vec<String> {
        self.warnings.get(name).unwrap_or_default()
    }
}
