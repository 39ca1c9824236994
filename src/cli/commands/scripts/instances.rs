use crate::cli::prelude::*;
use crate::home::{Endpoint, Home};

/// List the hosts that are running on this home
#[derive(clap::Args)]
#[command(after_help = example("instances"))]
pub struct Args {}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let live = Home::from_env().live_instances();
        let line = |it: &Endpoint| {
            let mark = if it.background { "  background" } else { "" };
            format!("{}  {}  {}{mark}", it.pid, it.profile.as_deref().unwrap_or("-"), it.url)
        };
        if app.json { app.console.json(&live) } else { app.console.lines(live.iter().map(line)) }
    }
}
