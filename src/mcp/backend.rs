//! How the tools reach the bridge.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::memory::Memory;
use crate::api::methods::{Method, MethodId};
use crate::api::params::{Object, Warned};
use crate::api::{Code, RpcResult};
use crate::core::Caller;

/// Clients cut a call after as little as 60 s.
pub const DEFAULT_WAIT_MS: u64 = 50_000;
/// For clients whose own limit is longer, or can be set. A 20-minute task then takes two calls.
pub const LONG_WAIT_MS: u64 = 600_000;

pub type Context = rmcp::service::RequestContext<rmcp::RoleServer>;

/// The bridge's methods, however they are reached.
pub trait Backend: Send + Sync {
    /// The result is JSON.
    fn send<'a>(
        &'a self,
        caller: &'a Caller,
        method: MethodId,
        params: Object,
    ) -> BoxFuture<'a, RpcResult<String>>;
}

/// The bridge as one MCP client has it.
#[derive(Clone)]
pub struct Mcp {
    pub backend: Arc<dyn Backend>,
    pub caller: Caller,
    pub wait_ms: u64,
    pub(super) memory: Arc<Memory>,
}

impl Mcp {
    pub fn new(backend: Arc<dyn Backend>, caller: Caller, wait_ms: u64) -> Self {
        Self { backend, caller, wait_ms, memory: Arc::default() }
    }

    /// From 2026-07-28 on there is none, and a server can send its client no requests.
    pub(super) fn has_a_handshake(context: &Context) -> bool {
        context.protocol_version().is_none_or(|version| version.as_str() < "2026-07-28")
    }

    pub async fn call<M: Method>(&self, params: M::Params) -> RpcResult<M::Result> {
        Ok(self.call_with_warnings::<M>(params).await?.result)
    }

    pub async fn call_with_warnings<M: Method>(&self, params: M::Params) -> RpcResult<Warned<M::Result>> {
        let mismatch = |error: serde_json::Error| Code::INTERNAL.error(error.to_string());
        let params = serde_json::to_value(params).and_then(serde_json::from_value).map_err(mismatch)?;
        serde_json::from_str(&self.backend.send(&self.caller, M::ID, params).await?).map_err(mismatch)
    }
}
