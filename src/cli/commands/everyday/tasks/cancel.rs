use crate::cli::prelude::*;

/// Stop a task and all that it started, and nobody else's turn
#[derive(clap::Args)]
#[command(after_help = example("tasks cancel 3f2a9c1d"))]
pub struct Args {
    /// The task's id, or the start of it
    task_id: String,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let task_id = app.task_id(self.task_id).await?;
        app.show::<m::CancelTask>(TaskCancelParams { task_id }, |task| app.print_status(task)).await
    }
}
