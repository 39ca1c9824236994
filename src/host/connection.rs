//! Makes typed calls to the host adapter.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use tokio_util::sync::CancellationToken;

use super::calls::Call;
use super::error::{HostError, Thrown};
use super::switchboard::Switchboard;
use crate::text::parse_json;

/// Carries calls to the host adapter, in the order in which they are made.
pub trait Adapter: Send + Sync {
    /// Sends the call at once. The future gives the adapter's reply, and may be dropped.
    fn send(&self, op: &'static str, args: String) -> BoxFuture<'static, Result<String, HostError>>;
}

#[derive(Clone)]
pub struct Host {
    adapter: Arc<dyn Adapter>,
    pub(super) switchboard: Arc<Switchboard>,
    /// How long one call may take.
    timeout: Duration,
    shutdown: CancellationToken,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Reply<T> {
    Ok(T),
    Error(Thrown),
}

impl Host {
    /// No call is answered once `shutdown` is cancelled, so whoever waits for one must also watch that.
    pub fn new(
        adapter: Arc<dyn Adapter>,
        switchboard: Arc<Switchboard>,
        timeout: Duration,
        shutdown: CancellationToken,
    ) -> Self {
        Self { adapter, switchboard, timeout, shutdown }
    }

    /// Sends `call` at once, whether or not the reply is awaited.
    pub fn call<C: Call>(&self, call: &C) -> BoxFuture<'static, Result<C::Reply, HostError>> {
        self.send(C::OP, serde_json::to_string(call))
    }

    /// The same host, for a call that takes this much longer by design.
    pub fn allowing(&self, longer: Duration) -> Self {
        Self { timeout: self.timeout.saturating_add(longer), ..self.clone() }
    }

    /// The same host, for a caller that knows what a reply means once the unload has begun.
    pub fn answering_during_an_unload(&self) -> Self {
        Self { shutdown: CancellationToken::new(), ..self.clone() }
    }

    /// For a call of which only success or failure matters.
    pub fn run<C: Call>(&self, call: &C) -> BoxFuture<'static, Result<(), HostError>> {
        let reply = self.send::<IgnoredAny>(C::OP, serde_json::to_string(call));
        Box::pin(async { reply.await.map(drop) })
    }

    /// For a call whose effect shows in the session's log, so that its reply says nothing new.
    pub fn tell<C: Call>(&self, call: &C) {
        drop(self.call(call));
    }

    fn send<T: DeserializeOwned>(
        &self,
        op: &'static str,
        args: serde_json::Result<String>,
    ) -> BoxFuture<'static, Result<T, HostError>> {
        let sent = args.map(|args| self.adapter.send(op, args));
        let (timeout, shutdown) = (self.timeout, self.shutdown.clone());
        Box::pin(async move {
            let malformed = |error: serde_json::Error| HostError::Malformed(op, error.to_string());
            let reply = tokio::time::timeout(timeout, sent.map_err(malformed)?).await;
            if shutdown.is_cancelled() {
                // A closing adapter fails every call, which would be taken for a fact about the host.
                std::future::pending::<()>().await;
            }
            match parse_json(&reply.map_err(|_| HostError::Silent(op))??).map_err(malformed)? {
                Reply::Ok(value) => Ok(value),
                Reply::Error(thrown) => Err(HostError::Thrown(thrown)),
            }
        })
    }
}
