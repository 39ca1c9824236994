use crate::api::flag_values::by_name;
use crate::cli::prelude::*;

/// Record your verdict on an interrupted or unknown task
#[derive(clap::Args)]
#[command(after_help = example("tasks resolve 3f2a9c1d --status aborted"))]
pub struct Args {
    /// The task's id, or the start of it
    task_id: String,
    /// completed, aborted or error
    #[arg(long, value_parser = by_name::<Verdict>)]
    status: Verdict,
    /// What you found, for whoever reads the task later
    #[arg(long)]
    note: Option<String>,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let params = TaskResolveParams {
            task_id: app.task_id(self.task_id).await?,
            status: self.status,
            note: self.note,
        };
        app.show::<m::ResolveTask>(params, |task| app.print_status(task)).await
    }
}
