use crate::cli::ids::{Subject, SubjectArgs};
use crate::cli::input;
use crate::cli::prelude::*;

/// Correct a task while it runs; it keeps its limits
#[derive(clap::Args)]
#[command(after_help = example("steer 3f2a9c1d \"Leave the tests alone\""))]
pub struct Args {
    /// A task's or a session's id, or the start of one
    id: String,
    /// The correction; a first or last word `-` stands for stdin
    #[arg(required = true)]
    words: Vec<String>,
    /// Makes a repeat send nothing
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        app.minding_stdin(input::names_stdin(&self.words), self.steer(app)).await
    }

    async fn steer(self, app: &App) -> Ran {
        let Self { id, words, idempotency_key } = self;
        let text = input::prompt(&words).await?;
        let task_id = match app.subject(SubjectArgs { id: Some(id.clone()), session: None }).await? {
            Subject::Task(task_id) => task_id,
            Subject::Session(session_id) => {
                let tasks = app
                    .latest_tasks(TaskListParams {
                        session_id: Some(session_id),
                        ..TaskListParams::default()
                    })
                    .await?;
                let current = tasks.iter().find(|task| task.status == Status::Running).or(tasks.first());
                let none = || {
                    Failure(
                        Exit::Failure,
                        format!("that session has no task; use `dsh-rpc ask --session {id}`"),
                    )
                };
                current.ok_or_else(none)?.task_id.clone()
            }
        };
        let id = app.shown_id(&task_id).to_owned();
        let print = |result: TurnResult| match result.outcome.status {
            _ if result.replayed => app.console.line(format!("{id} already has this correction")),
            Status::Queued => app.console.line(format!("{id} gets the correction as soon as it starts")),
            _ => app.console.line(format!("corrected {id}")),
        };
        app.show::<m::SteerTask>(SteerParams { task_id, text, idempotency_key }, print).await
    }
}
