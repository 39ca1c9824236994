//! DSH as the rest of the crate sees it: typed calls going out, typed notices coming in.
//!
//! `lib/host.mjs` is the other end of both.

pub mod calls;
mod environment;
mod error;
mod events;
mod feed;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::value::RawValue;

pub use environment::Environment;
pub use error::HostError;
pub use events::*;
pub use feed::{Batch, Feed, Switchboard};

use crate::text::parse_json;
use calls::Call;

/// How long one call may take. Loading a long session or taking in 20 images needs seconds.
const PATIENCE: Duration = Duration::from_secs(60);

/// Carries calls to the host adapter, in the order in which they are made.
pub trait Adapter: Send + Sync {
    /// Sends the call at once. The future gives the adapter's reply, and may be dropped.
    fn send(&self, op: &'static str, args: String) -> BoxFuture<'static, Result<String, HostError>>;
}

#[derive(Clone)]
pub struct Host {
    adapter: Arc<dyn Adapter>,
    switchboard: Arc<Switchboard>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Reply {
    Ok(Box<RawValue>),
    Error(error::Thrown),
}

impl Host {
    pub fn new(adapter: Arc<dyn Adapter>, switchboard: Arc<Switchboard>) -> Self {
        Self { adapter, switchboard }
    }

    /// Sends `call` at once, whether or not the reply is awaited.
    pub fn call<C: Call>(
        &self,
        call: &C,
    ) -> impl Future<Output = Result<C::Reply, HostError>> + Send + use<C> {
        let sent = serde_json::to_string(call).map(|args| self.adapter.send(C::OP, args));
        async move {
            let malformed = |error: serde_json::Error| HostError::Malformed(C::OP, error.to_string());
            let reply = tokio::time::timeout(PATIENCE, sent.map_err(malformed)?).await;
            match parse_json(&reply.map_err(|_| HostError::Silent(C::OP))??).map_err(malformed)? {
                Reply::Ok(value) => serde_json::from_str(value.get()).map_err(malformed),
                Reply::Error(thrown) => Err(HostError::Thrown(thrown)),
            }
        }
    }

    /// For a call whose effect shows in the session's log, so that its reply says nothing new.
    pub fn tell<C: Call>(&self, call: &C) {
        drop(self.call(call));
    }
}
