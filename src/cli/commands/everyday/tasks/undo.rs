use crate::cli::prelude::*;

/// Take an apply back, and keep your later edits
#[derive(clap::Args)]
#[command(after_help = example("tasks undo 3f2a9c1d"))]
pub struct Args {
    /// The task's id, or the start of it
    task_id: String,
    /// Undo even on another branch
    #[arg(long)]
    force: bool,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let task_id = app.task_id(self.task_id).await?;
        let print = |CheckoutResult { task_id, files, .. }| {
            let (count, id) = (files.len(), app.shown_id(&task_id));
            let note = format!(
                "took back the changes to {count} file(s); to have them again: dsh-rpc tasks apply {id}"
            );
            app.console.lines(files.iter()).inspect(|_| app.console.note(&note))
        };
        app.show::<m::UndoTask>(UndoParams { task_id, force: self.force }, print).await
    }
}
