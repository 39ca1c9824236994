use crate::cli::flags::EndFlags;
use crate::cli::prelude::*;

/// Bring your files into a task's copy; its agent resolves conflicts
#[derive(clap::Args)]
#[command(after_help = example("tasks rebase 3f2a9c1d"))]
pub struct Args {
    /// The task's id, or the start of it
    task_id: String,
    #[command(flatten)]
    end: EndFlags,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let task_id = app.task_id(self.task_id).await?;
        let params = RebaseParams { task_id, wait: Some(false), ..RebaseParams::default() };
        let reply = app.client.call::<m::RebaseTask>(&params).await?;
        if let Some(follow_up) = reply.result.task_id.clone().filter(|id| *id != params.task_id) {
            app.console.note("your changes and the task's collide, so its agent is resolving that");
            return app.wait_tasks(vec![follow_up], &self.end).await;
        }
        let id = app.shown_id(&params.task_id);
        app.console.note(&format!("rebased without conflicts; next: dsh-rpc tasks apply {id}"));
        if app.json { app.console.json(&reply) } else { Ok(Exit::Success) }
    }
}
