use crate::cli::ids::{Subject, SubjectArgs};
use crate::cli::prelude::*;

/// Stop a task, or a session's running turn whoever started it
#[derive(clap::Args)]
#[command(after_help = example("cancel 3f2a9c1d"))]
pub struct Args {
    #[command(flatten)]
    subject: SubjectArgs,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        match app.subject(self.subject).await? {
            Subject::Task(task_id) => {
                app.show::<m::CancelTask>(TaskCancelParams { task_id }, |task| app.print_status(task)).await
            }
            Subject::Session(session_id) => {
                let print = |result: SessionCancelResult| {
                    app.console.line(format!("cancelled {}", result.session_id))
                };
                app.show::<m::CancelSession>(SessionCancelParams { session_id }, print).await
            }
        }
    }
}
