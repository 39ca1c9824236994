use crate::cli::prelude::*;

/// Merge an isolated task's changes into your files
#[derive(clap::Args)]
#[command(after_help = example("tasks apply 3f2a9c1d"))]
pub struct Args {
    /// The task's id, or the start of it
    task_id: String,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let task_id = app.task_id(self.task_id).await?;
        let print = |CheckoutResult { files, .. }| {
            let note = match files.len() {
                0 => "there was nothing new to apply".into(),
                count => format!("applied the changes to {count} file(s); nothing is staged or committed"),
            };
            app.console.lines(files.iter()).inspect(|_| app.console.note(&note))
        };
        app.show::<m::ApplyTask>(CheckoutParams { task_id }, print).await
    }
}
