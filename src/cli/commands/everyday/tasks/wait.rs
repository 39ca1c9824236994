use crate::cli::flags::EndFlags;
use crate::cli::prelude::*;

/// Wait for tasks, and print each as it ends
#[derive(clap::Args)]
#[command(after_help = example("tasks wait 3f2a9c1d 77c0e5b2"))]
pub struct Args {
    /// The tasks' ids, or their starts
    #[arg(required_unless_present = "idempotency_key")]
    task_ids: Vec<String>,
    /// Find a task by its key
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
    #[command(flatten)]
    end: EndFlags,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let Self { mut task_ids, idempotency_key, end } = self;
        if idempotency_key.is_some() {
            task_ids.extend(
                app.client
                    .call::<m::GetTask>(&TaskRef { task_id: None, idempotency_key })
                    .await?
                    .result
                    .task_id,
            );
        }
        app.wait_tasks(task_ids, &end).await
    }
}
