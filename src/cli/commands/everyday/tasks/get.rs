use crate::cli::flags::AnswerFlags;
use crate::cli::output::progress::Progress;
use crate::cli::prelude::*;

/// Print a task's answer as it stands
#[derive(clap::Args)]
#[command(after_help = example("tasks get 3f2a9c1d --final"))]
pub struct Args {
    /// The task's id, or the start of it
    #[arg(required_unless_present = "idempotency_key")]
    task_id: Option<String>,
    /// Find the task by its key instead
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
    #[command(flatten)]
    answer: AnswerFlags,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let Self { mut task_id, idempotency_key, answer } = self;
        if let Some(given) = task_id {
            task_id = Some(app.task_id(given).await?);
        }
        let print = |result: TurnResult| app.report(&result.into(), &Progress::default(), answer);
        app.show::<m::GetTask>(TaskRef { task_id, idempotency_key }, print).await
    }
}
