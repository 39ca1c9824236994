//! Gets a request to the host that can take it, starting one if need be.

use std::time::{Duration, Instant};

use super::discovery::{Client, Target};
use super::error::{ClientError, ClientResult};
use super::starting::{self, LOOK_EVERY};
use crate::api::{Code, ErrorKind, RpcError};
use crate::home::{Home, env};

/// How long a request waits for a background host to exit, and free its sessions.
const LONGEST_HANDOVER: Duration = Duration::from_secs(15);
/// An exiting host can hold its sessions for a moment after its record has gone.
const LONGEST_RELEASE: Duration = Duration::from_secs(2);

impl Client {
    /// Whether no host of this home could take a request now. A given URL may be any other home's.
    pub fn finds_dsh_closed(&self) -> bool {
        self.given_url().is_none() && self.candidates(&Home::from_env()).is_empty()
    }

    pub async fn start_host(&self) -> ClientResult<()> {
        let is_served = || !self.finds_dsh_closed();
        match &self.relay {
            _ if is_served() => Ok(()),
            Some(relay) => relay.start_host(self.chosen_profile(), is_served).await,
            None => starting::start(&Home::from_env(), self.chosen_profile(), is_served).await,
        }
    }

    pub async fn start_if_allowed(&self) -> ClientResult<()> {
        let is_allowed =
            self.start || env("DSH_RPC_START").is_some_and(|it| ["1", "true"].contains(&it.as_str()));
        if is_allowed { self.start_host().await } else { Ok(()) }
    }

    /// Only what cannot have run is tried again.
    pub(super) async fn with_the_right_host<T, F>(&self, attempt: impl Fn(Target) -> F) -> ClientResult<T>
    where
        F: Future<Output = ClientResult<T>>,
    {
        let (mut deadline, mut released_by) = (None, None);
        loop {
            self.start_if_allowed().await?;
            let (result, met_background_host) = self.try_each_host(&attempt).await?;
            let is_in_handover = match &result {
                Err(ClientError::Rpc(error)) if error.is(ErrorKind::HostLeaving) => true,
                Err(ClientError::Refused(_)) => met_background_host && self.given_url().is_none(),
                result => {
                    is_elsewhere(result) && Home::from_env().live_instances().iter().any(|it| it.leaving)
                }
            };
            let now = Instant::now();
            if is_in_handover {
                released_by = None;
            }
            let may_be_released = is_elsewhere(&result)
                && self.given_url().is_none()
                && now < *released_by.get_or_insert(now + LONGEST_RELEASE);
            if !(is_in_handover || may_be_released) || now > *deadline.get_or_insert(now + LONGEST_HANDOVER) {
                return result;
            }
            tokio::time::sleep(LOOK_EVERY * 10).await;
        }
    }

    /// A refused connection is tried once more if the published address has changed, and a request for
    /// a session or a task that another host holds goes to that host. Also says whether it chose a live background one.
    async fn try_each_host<T, F>(
        &self,
        attempt: impl Fn(Target) -> F,
    ) -> ClientResult<(ClientResult<T>, bool)>
    where
        F: Future<Output = ClientResult<T>>,
    {
        let mut target = self.target()?;
        let is_background =
            target.endpoint.as_ref().is_some_and(|it| it.background) && target.check_is_live().is_ok();
        let mut result = attempt(target.clone()).await;
        if matches!(result, Err(ClientError::Refused(_)))
            && let Some(again) = self.target().ok().filter(|again| again.url != target.url)
        {
            target = again;
            result = attempt(target.clone()).await;
        }
        for other in is_elsewhere(&result).then(|| self.other_targets(&target)).into_iter().flatten() {
            match attempt(other).await {
                Err(
                    ClientError::Refused(_) | ClientError::Rpc(RpcError { code: Code::UNAUTHENTICATED, .. }),
                ) => {}
                there if is_elsewhere(&there) => {}
                there => return Ok((there, is_background)),
            }
        }
        Ok((result.map_err(|error| target.explain(error)), is_background))
    }
}

fn is_elsewhere<T>(result: &ClientResult<T>) -> bool {
    matches!(result, Err(ClientError::Rpc(error)) if matches!(error.kind(), Some(ErrorKind::SessionWriterHeld | ErrorKind::TaskOtherInstance)))
}
