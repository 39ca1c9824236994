use crate::cli::prelude::*;

/// Delete an isolated task's copy, with its changes
#[derive(clap::Args)]
#[command(after_help = example("tasks discard 3f2a9c1d"))]
pub struct Args {
    /// The task's id, or the start of it
    task_id: String,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let task_id = app.task_id(self.task_id).await?;
        let print = |result: CheckoutResult| {
            app.console.line(format!("discarded the copy of {}", app.shown_id(&result.task_id)))
        };
        app.show::<m::DiscardTask>(CheckoutParams { task_id }, print).await
    }
}
