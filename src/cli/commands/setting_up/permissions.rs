use crate::cli::prelude::*;

/// List permission presets
#[derive(clap::Args)]
#[command(after_help = example("permissions"))]
pub struct Args {}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        app.show::<m::Permissions>(NoParams {}, |it| app.console.lines(it.lines("\n    "))).await
    }
}
