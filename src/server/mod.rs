//! The main listener and its routes: JSON-RPC, the stream, MCP, health and status.

mod dispatch;
mod envelope;
mod guards;
mod stats;
mod status;
mod stream;

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;

use hyper::header::ALLOW;
use hyper::{Method, StatusCode};
use serde_json::json;
use tokio::net::TcpListener;

use crate::api::{Code, Identity, TokenSource};
use crate::clock::now_ms;
use crate::home::Token;
use crate::host::Environment;
use crate::http::{self, Listener, Request, Response};
use crate::mcp;
use crate::tasks::Engine;
use guards::Route;

/// Room for short calls, on top of one connection for each call that may wait.
const SPARE_CONNECTIONS: usize = 1024;

pub struct Credentials {
    pub token: Token,
    pub source: TokenSource,
    pub path: PathBuf,
}

pub struct Server {
    engine: Arc<Engine>,
    environment: Environment,
    credentials: Credentials,
    origin: String,
    activated_at: i64,
    stats: stats::Stats,
    param_names: dispatch::ParamNames,
}

impl Server {
    pub fn new(
        engine: Arc<Engine>,
        environment: Environment,
        credentials: Credentials,
        origin: String,
    ) -> Arc<Self> {
        let (stats, param_names) = (stats::Stats::new(engine.config.log_requests), Default::default());
        Arc::new(Self {
            engine,
            environment,
            credentials,
            origin,
            activated_at: now_ms(),
            stats,
            param_names,
        })
    }

    pub fn listen(self: &Arc<Self>, socket: TcpListener) {
        let most_connections = self.engine.config.max_sessions.saturating_add(SPARE_CONNECTIONS);
        let busy = Code::BUSY.error("too many connections are open; close some, or raise `maxSessions`");
        let listener = Listener {
            socket,
            most_connections,
            overloaded: envelope::failure(&busy.over_limit(most_connections)),
            shutdown: self.engine.shutdown.clone(),
            workers: self.engine.workers.clone(),
        };
        let mcp = Arc::new(mcp::HttpDoor::new(Arc::new(self.clone())));
        let server = self.clone();
        listener.serve(move |request, peer| server.clone().route(mcp.clone(), request, peer));
    }

    async fn route(self: Arc<Self>, mcp: Arc<mcp::HttpDoor>, request: Request, peer: IpAddr) -> Response {
        let Some(route) = Route::of(request.uri().path(), &self.engine.config.path) else {
            return refusal(StatusCode::NOT_FOUND, "no such route; endpoint.json has the URL");
        };
        if let Route::Health | Route::Status = route {
            return self.report(route, &request, peer);
        }
        let (head, body) = match self.accept_post(route, request, peer).await {
            Ok(accepted) => accepted,
            Err(refusal) => return refusal,
        };
        if route == Route::Mcp {
            return Box::pin(mcp.handle(head, body)).await;
        }
        // The headers would pin the connection's first read buffer for the whole of a long wait.
        drop(head);
        if route == Route::Stream {
            stream::respond(self, &body)
        } else {
            envelope::respond(self, body).await
        }
    }

    fn report(&self, route: Route, request: &Request, peer: IpAddr) -> Response {
        if ![Method::GET, Method::HEAD].contains(request.method()) {
            return http::with_header(refusal(StatusCode::METHOD_NOT_ALLOWED, "use GET"), ALLOW, "GET");
        }
        if !guards::is_local(request, peer, route == Route::Health && self.engine.config.allow_remote) {
            return refusal(StatusCode::FORBIDDEN, "loopback only");
        }
        if route == Route::Status {
            return http::json(StatusCode::OK, &self.status());
        }
        let Identity { plugin, version, protocol } = Identity::ours();
        let authenticated = self.is_authenticated(request);
        let health = json!({"ok": true, "plugin": plugin, "version": version, "protocol": protocol, "authenticated": authenticated});
        http::json(StatusCode::OK, &health)
    }
}

fn refusal(status: StatusCode, error: &str) -> Response {
    http::json(status, &json!({"ok": false, "error": error}))
}
