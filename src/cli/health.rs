//! `dsh-rpc health`

use std::num::NonZeroU64;
use std::time::{Duration, Instant};

use super::app::App;
use super::exit::{Exit, Failure, Ran};
use crate::client::{ClientError, ClientResult, within};

const LONGEST_PROBE: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(250);

impl App {
    pub(super) async fn health(&self, wait: Option<NonZeroU64>) -> Ran {
        let started = Instant::now();
        self.client.start_if_allowed().await?;
        let patience = wait.map(|ms| Duration::from_millis(ms.get()));
        let left = || patience.map(|patience| patience.saturating_sub(started.elapsed()));
        let (ok, body) = loop {
            match self.probe(left().map_or(LONGEST_PROBE, |left| left.min(LONGEST_PROBE))).await {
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
        self.console.line(body)?;
        if ok && wait.is_some() {
            self.console.note(&format!("ready after {}ms", started.elapsed().as_millis()));
        }
        Ok(if ok { Exit::Success } else { Exit::Failure })
    }

    /// Whether the route answered with success, and its body.
    pub(super) async fn probe(&self, patience: Duration) -> ClientResult<(bool, String)> {
        let request = async {
            let reply = self.client.health().await?;
            Ok((reply.status.is_success(), String::from_utf8_lossy(&reply.bytes().await?).into_owned()))
        };
        within(patience, request).await
    }
}
