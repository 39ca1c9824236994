use std::num::NonZeroU64;
use std::time::{Duration, Instant};

use crate::api::flag_values::duration;
use crate::cli::prelude::*;
use crate::client::ClientError;

const LONGEST_PROBE: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(250);

/// Check that the bridge is up; needs no token
#[derive(clap::Args)]
#[command(after_help = example("health --wait 30s"))]
pub struct Args {
    /// Keep trying for this long
    #[arg(long, value_name = "TIME", value_parser = duration)]
    wait: Option<NonZeroU64>,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let wait = self.wait;
        let started = Instant::now();
        app.client.start_if_allowed().await?;
        let patience = wait.map(|ms| Duration::from_millis(ms.get()));
        let left = || patience.map(|patience| patience.saturating_sub(started.elapsed()));
        let (ok, body) = loop {
            match app.client.probe(left().map_or(LONGEST_PROBE, |left| left.min(LONGEST_PROBE))).await {
                Ok((true, body)) => break (true, body),
                Err(error @ ClientError::Setup(_)) => return Err(error.into()),
                _ if left().is_some_and(|left| left > PAUSE) => tokio::time::sleep(PAUSE).await,
                Ok(unhealthy) => break unhealthy,
                Err(ClientError::NoAddress(why)) => {
                    return Err(Failure(if wait.is_some() { Exit::Unreachable } else { Exit::Usage }, why));
                }
                Err(error) => return Err(error.into()),
            }
        };
        app.console.line(body)?;
        if ok && wait.is_some() {
            app.console.note(&format!("ready after {}ms", started.elapsed().as_millis()));
        }
        Ok(if ok { Exit::Success } else { Exit::Failure })
    }
}
