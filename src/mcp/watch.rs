//! What one call waits for. A client may hand it back later, as text, to any server.

use uuid::Uuid;

use crate::api::{RpcResult, TurnResult, bad_params, short_id};

pub const MOST_TASKS: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Awaiting {
    /// The task that the call has started.
    OwnTask,
    OwnTasks,
    Task,
    All,
    Any,
    Session,
}

const NAMES: [(Awaiting, &str); 5] = [
    (Awaiting::OwnTasks, "ask"),
    (Awaiting::Task, "wait"),
    (Awaiting::All, "all"),
    (Awaiting::Any, "any"),
    (Awaiting::Session, "session"),
];

pub struct Watch {
    pub awaiting: Awaiting,
    /// Of the tasks, or of the session.
    pub ids: Vec<String>,
}

impl Watch {
    pub fn of(awaiting: Awaiting, ids: Vec<String>) -> Self {
        Self { awaiting, ids }
    }

    /// Given a task and a session, the task is the more exact.
    pub fn named(
        task_id: Option<String>,
        mut task_ids: Vec<String>,
        session_id: Option<String>,
    ) -> RpcResult<Self> {
        let awaiting = if task_ids.is_empty() { Awaiting::Task } else { Awaiting::All };
        task_ids.extend(task_id);
        let mut seen = std::collections::HashSet::new();
        task_ids.retain(|id| seen.insert(id.clone()));
        match (task_ids.len(), session_id) {
            (0, Some(id)) => Ok(Self::of(Awaiting::Session, vec![id])),
            (0, None) => Err(bad_params("`session_id` is required")),
            (1..=MOST_TASKS, _) => Ok(Self::of(awaiting, task_ids)),
            _ => Err(bad_params(format!("`task_ids` takes at most {MOST_TASKS}; pass them in groups"))),
        }
    }

    pub fn is_a_list(&self) -> bool {
        matches!(self.awaiting, Awaiting::OwnTasks | Awaiting::All | Awaiting::Any)
    }

    pub fn is_over(&self, turns: &[TurnResult]) -> bool {
        let ended = turns.iter().filter(|turn| !turn.outcome.status.is_open()).count();
        ended == turns.len() || (ended > 0 && self.awaiting == Awaiting::Any)
    }

    /// A wait gets a new name each time, since a client will not look again at one that has ended.
    pub fn name(&self) -> String {
        match NAMES.iter().find(|(awaiting, _)| *awaiting == self.awaiting) {
            Some((_, kind)) => {
                format!("{kind}:{}:{}", short_id(&Uuid::new_v4().to_string()), self.ids.join(","))
            }
            None => self.ids.concat(),
        }
    }

    pub fn from_name(name: &str) -> Self {
        let parts = name.split_once(':').and_then(|(kind, rest)| {
            Some((NAMES.iter().find(|(_, known)| *known == kind)?.0, rest.split_once(':')?.1))
        });
        match parts {
            Some((awaiting, ids)) => {
                Self::of(awaiting, ids.split(',').take(MOST_TASKS).map(Into::into).collect())
            }
            None => Self::of(Awaiting::OwnTask, vec![name.into()]),
        }
    }
}
