use crate::cli::prelude::*;

/// Print the address of a window on the background DSH
#[derive(clap::Args)]
#[command(after_help = example("window"))]
pub struct Args {}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let none = || {
            Failure(Exit::Failure, "no DSH is running in the background; use your own DSH's window".into())
        };
        let window =
            app.client.background_host().ok_or_else(none)?.1.call::<m::OpenWindow>(&NoParams {}).await?;
        if app.json { app.console.json(&window) } else { app.console.line(window.result.url) }
    }
}
