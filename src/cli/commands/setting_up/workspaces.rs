use crate::cli::prelude::*;

/// List workspaces
#[derive(clap::Args)]
#[command(after_help = example("workspaces"))]
pub struct Args {}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        app.show::<m::ListWorkspaces>(NoParams {}, |list| app.console.lines(list.items)).await
    }
}
