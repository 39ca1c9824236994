//! What the routes share: the service behind them, the token, and the count of calls.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use super::stats::Stats;
use crate::api::methods::MethodId;
use crate::api::params::Object;
use crate::api::{Code, RpcError, RpcResult};
use crate::clock::now_ms;
use crate::config::Config;
use crate::core::Caller;
use crate::doors::http;
use crate::engine::Service;
use crate::home::Token;
use crate::lifetime::Lifetime;
use crate::mcp;
use crate::text::first_chars;

pub struct Server {
    pub(super) service: Arc<Service>,
    pub(super) config: Arc<Config>,
    pub(super) lifetime: Lifetime,
    pub(super) token: Token,
    pub(super) activated_at: i64,
    pub(super) stats: Stats,
}

impl Server {
    pub fn new(service: Arc<Service>, config: Arc<Config>, lifetime: Lifetime, token: Token) -> Arc<Self> {
        Arc::new(Self {
            stats: Stats::new(config.log_requests),
            service,
            config,
            lifetime,
            token,
            activated_at: now_ms(),
        })
    }

    /// Runs and counts one call. The result is JSON.
    pub(super) async fn call(
        &self,
        caller: &Caller,
        name: &str,
        params: RpcResult<Object>,
    ) -> RpcResult<String> {
        let method = MethodId::find(name);
        let tally = self.stats.begin(method.map_or("(unknown)", |(_, as_sent)| as_sent));
        let call = async {
            // Lets the tests of a debug build show, inside a real host, that a panic costs one reply.
            debug_assert!(name != "debug.panic");
            self.service.call(caller, method.ok_or_else(|| unknown_method(name))?.0, params?).await
        };
        let never = method.is_some_and(|(id, _)| id.must_finish()).then(CancellationToken::new);
        tally.finish(http::answered(never.as_ref().unwrap_or(&self.lifetime.shutdown), call).await)
    }
}

fn unknown_method(name: &str) -> RpcError {
    let mut available: Vec<_> = MethodId::ALL.iter().map(|method| method.name().to_owned()).collect();
    available.sort();
    let message =
        format!("unknown method: {}; `dsh.discover` describes the ones there are", first_chars(name, 100));
    Code::UNKNOWN_METHOD.error(message).with(|data| data.available = Some(available))
}

impl mcp::Backend for Server {
    fn send<'a>(
        &'a self,
        caller: &'a Caller,
        method: MethodId,
        params: Object,
    ) -> BoxFuture<'a, RpcResult<String>> {
        self.call(caller, method.name(), Ok(params)).boxed()
    }
}
