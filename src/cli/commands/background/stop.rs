use std::time::Duration;

use crate::cli::prelude::*;
use crate::home::Home;

/// End the DSH that runs in the background
#[derive(clap::Args)]
#[command(after_help = example("stop"))]
pub struct Args {
    /// Even while tasks are running, which interrupts them
    #[arg(long)]
    force: bool,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let Some((host, client)) = app.client.background_host() else {
            let own = if Home::from_env().has_users_own_host() { "; your own DSH is left alone" } else { "" };
            return app.console.line(format!("no DSH is running in the background{own}"));
        };
        if !host.leaving {
            client.call::<m::StopHost>(&StopParams { force: self.force }).await?;
        }
        let gone = async {
            while Home::from_env().is_live(&host) {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };
        let stuck =
            |_| Failure(Exit::Failure, format!("DSH has not exited; end the process {} yourself", host.pid));
        tokio::time::timeout(Duration::from_secs(30), gone).await.map_err(stuck)?;
        app.console.line(format!("stopped the background DSH with pid {}", host.pid))
    }
}
