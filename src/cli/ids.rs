//! From an id as a person types it, which may be only its start, to the task or the session.

use std::num::NonZeroU64;

use super::app::App;
use super::exit::{Exit, Failure, Ran};
use crate::api::methods as m;
use crate::api::{
    SessionListParams, TASK_PREFIX, TaskListParams, TaskRef, TaskSummary, is_a_whole_id, short_id,
};

const SESSION_PREFIX: &str = "session-";
const UUID_LENGTH: usize = 36;

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct SubjectArgs {
    /// A task's or a session's id, or the start of one
    pub id: Option<String>,
    /// A session's id, instead
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
}

pub enum Subject {
    Task(String),
    Session(String),
}

impl App {
    /// An id that matches nothing is passed on, for the bridge to refuse.
    pub async fn task_id(&self, given: String) -> Ran<String> {
        if is_a_whole_id(&given) {
            return Ok(given);
        }
        Ok(the_only(&given, self.tasks_like(&given).await?)?.unwrap_or(given))
    }

    /// A task's id stands for its session.
    pub async fn session_id(&self, given: String) -> Ran<String> {
        let task_id = match self.find(&given).await? {
            Some(Subject::Task(task_id)) => task_id,
            Some(Subject::Session(session_id)) => return Ok(session_id),
            None => return Ok(given),
        };
        let task = self.client.call::<m::GetTask>(&TaskRef::id(&task_id)).await?.result;
        let why = match task.steps.is_empty() {
            true => format!("that task has no session; see `dsh-rpc tasks get {task_id}`"),
            false => format!(
                "a plan has no session; go on from it with `dsh-rpc ask --from {}`",
                short_id(&task_id)
            ),
        };
        task.session_id.ok_or(Failure(Exit::Failure, why))
    }

    pub async fn subject(&self, SubjectArgs { id, session }: SubjectArgs) -> Ran<Subject> {
        let Some(id) = id else {
            return Ok(Subject::Session(self.session_id(session.unwrap_or_default()).await?));
        };
        let missing = || {
            format!(
                "no task or session has an id that starts with {id}; see `dsh-rpc tasks list` and `dsh-rpc sessions`"
            )
        };
        self.find(&id).await?.ok_or_else(|| Failure(Exit::Failure, missing()))
    }

    /// Newest first.
    pub async fn latest_tasks(&self, filter: TaskListParams) -> Ran<Vec<TaskSummary>> {
        Ok(self
            .client
            .call::<m::ListTasks>(&TaskListParams { limit: NonZeroU64::new(20), ..filter })
            .await?
            .result
            .items)
    }

    async fn find(&self, given: &str) -> Ran<Option<Subject>> {
        if given.strip_prefix(SESSION_PREFIX).is_some_and(|rest| rest.len() >= UUID_LENGTH) {
            return Ok(Some(Subject::Session(given.into())));
        }
        if given.trim().is_empty() {
            return Ok(None);
        }
        // Sessions can be used while the ledger cannot.
        let tasks = self.tasks_like(given).await.unwrap_or_default();
        // DSH is slow to list many sessions, and one id as long as those that are shown will not start like another.
        if let [task] = &tasks[..]
            && given.trim_start_matches(TASK_PREFIX).len() >= short_id(task).len()
        {
            return Ok(Some(Subject::Task(task.clone())));
        }
        let sessions = self
            .client
            .call::<m::ListSessions>(&SessionListParams { limit: Some(NonZeroU64::MAX) })
            .await?
            .result
            .items;
        let fits = |id: &String| {
            id.trim_start_matches(SESSION_PREFIX).starts_with(given.trim_start_matches(SESSION_PREFIX))
        };
        let found = the_only(
            given,
            sessions.into_iter().map(|it| it.session_id).filter(fits).chain(tasks.clone()).collect(),
        )?;
        Ok(found.map(|id| if tasks.contains(&id) { Subject::Task(id) } else { Subject::Session(id) }))
    }

    async fn tasks_like(&self, given: &str) -> Ran<Vec<String>> {
        if given.trim().is_empty() {
            return Ok(Vec::new());
        }
        let tasks = self
            .latest_tasks(TaskListParams { id_prefix: Some(given.into()), ..TaskListParams::default() })
            .await?;
        Ok(tasks.into_iter().map(|task| task.task_id).collect())
    }
}

fn the_only(given: &str, mut ids: Vec<String>) -> Ran<Option<String>> {
    if ids.len() > 1 {
        ids.truncate(10);
        return Err(Failure(
            Exit::Failure,
            format!("several ids start with {given}; give more of one:\n  {}", ids.join("\n  ")),
        ));
    }
    Ok(ids.pop())
}
