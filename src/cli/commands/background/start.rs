use crate::cli::prelude::*;
use crate::client::Client;

/// Start DSH in the background, unless it is running
#[derive(clap::Args)]
#[command(after_help = example("start"))]
pub struct Args {
    /// Start it as a child of this process, and print nothing
    #[arg(long, hide = true)]
    here: bool,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        if self.here {
            Client { relay: None, ..app.client.clone() }.start_host().await?;
            return Ok(Exit::Success);
        }
        let was_closed = app.client.finds_dsh_closed();
        app.client.start_host().await?;
        let print = |ping: PingResult| {
            let place = if ping.host.background { " in the background" } else { "" };
            let state = if was_closed { "now" } else { "already" };
            app.console.line(format!("DSH is {state} running{place}, with pid {}", ping.overview.pid))
        };
        app.show::<m::Ping>(NoParams {}, print).await
    }
}
