use crate::cli::output::progress::in_words;
use crate::cli::prelude::*;

/// List the approvals and questions that tasks are waiting for
#[derive(clap::Args)]
#[command(after_help = example("pending"))]
pub struct Args {
    /// Only this task's
    task_id: Option<String>,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let mut task_id = self.task_id;
        if let Some(given) = task_id {
            task_id = Some(app.task_id(given).await?);
        }
        let line = |item: TaskPending| {
            if app.console.width().is_some() {
                return in_words(&item.pending, &format!("task {}", short_id(&item.task_id)));
            }
            item.pending.hint.iter().for_each(|hint| app.console.note(hint));
            format!("{}  {}", item.task_id, item.pending)
        };
        app.show::<m::ListPending>(PendingParams { task_id }, |all| {
            app.console.lines(all.pending.into_iter().map(line))
        })
        .await
    }
}
