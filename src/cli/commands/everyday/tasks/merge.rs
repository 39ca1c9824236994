use crate::cli::planning::PlanFlags;
use crate::cli::prelude::*;

/// Merge ended tasks into one checked change; an agent resolves conflicts
#[derive(clap::Args)]
#[command(after_help = example("tasks merge 3f2a9c1d 77c0e5b2"))]
pub struct Args {
    /// The tasks' ids, or their starts
    #[arg(required = true)]
    task_ids: Vec<String>,
    #[command(flatten)]
    plan: PlanFlags,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let step = |task_id: String| StepParams {
            id: Some(short_id(&task_id).into()),
            task_id: Some(task_id),
            ..StepParams::default()
        };
        app.run_plan(self.task_ids.into_iter().map(step).collect(), &self.plan).await
    }
}
