use crate::cli::flags::EndFlags;
use crate::cli::output::progress::Progress;
use crate::cli::output::results::exit_for;
use crate::cli::prelude::*;

/// Print a task's tool calls and answer as they come
#[derive(clap::Args)]
#[command(after_help = example("tasks follow 3f2a9c1d"))]
pub struct Args {
    /// The task's id, or the start of it
    task_id: String,
    /// Skip the logged events up to this one
    #[arg(long, value_name = "SEQ", allow_negative_numbers = true)]
    after: Option<i64>,
    #[command(flatten)]
    end: EndFlags,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let (task_id, after, end) = (app.task_id(self.task_id).await?, self.after, self.end);
        let streams = !app.json && !end.answer.final_only;
        let mut progress =
            Progress { streams, echoes: app.json, is_resumed: after.is_some(), ..Progress::default() };
        let wanted = if app.json { Wanted::default() } else { app.wanted(&progress) };
        let reply = app
            .watch(&FollowParams { task_id, after, wanted, patience: end.wait.patience() }, &mut progress)
            .await?;
        app.console.stop_spinning();
        app.report(&reply, &progress, end.answer)?;
        Ok(exit_for(&reply.result, end.unattended))
    }
}
