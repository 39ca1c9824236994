use crate::cli::prelude::*;

/// Run a task's check again, without the model
#[derive(clap::Args)]
#[command(after_help = example("tasks check 3f2a9c1d \"npm run lint\""))]
pub struct Args {
    /// The task's id, or the start of it
    task_id: String,
    /// Run this in place of the task's own check
    command: Option<String>,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let params = CheckParams { task_id: app.task_id(self.task_id).await?, command: self.command };
        app.console.spin("checking");
        let reply = app.client.call::<m::CheckTask>(&params).await;
        app.console.stop_spinning();
        let reply = reply?;
        let check = reply.result.check.clone().unwrap_or_default();
        if app.json {
            app.console.json(&reply)?;
        } else {
            app.console.lines(check.output.iter().filter(|output| !output.is_empty()))?;
            app.console.note(&reply.result.verdict_line().unwrap_or_default());
        }
        Ok(if check.is_accepted() { Exit::Success } else { Exit::Failure })
    }
}
