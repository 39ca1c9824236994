//! From a request's path to the route that serves it.

use std::sync::Arc;

use hyper::header::ALLOW;
use hyper::{Method, StatusCode};
use serde_json::json;
use tokio::net::TcpListener;

use super::guards::{self, Route};
use super::server::Server;
use super::{envelope, stream};
use crate::api::{Code, Identity};
use crate::doors::http::{self, Listener, Peer, Request, Response};
use crate::doors::mcp::HttpDoor;
use crate::home::Home;

/// Room for short calls, on top of one connection for each call that may wait.
const SPARE_CONNECTIONS: usize = 1024;

pub fn listen(server: &Arc<Server>, socket: TcpListener, home: &Home) {
    let most_connections = server.config.max_sessions.saturating_add(SPARE_CONNECTIONS);
    let busy = Code::BUSY.error("too many connections are open; close some, or raise `maxSessions`");
    let overloaded = guards::failure(&busy.over_limit(most_connections));
    let listener = Listener {
        socket,
        most_connections,
        overloaded,
        lifetime: server.lifetime.clone(),
        home: home.clone(),
    };
    let (server, mcp) = (server.clone(), Arc::new(HttpDoor::new(server.clone())));
    listener.serve(move |request, peer| route(server.clone(), mcp.clone(), request, peer));
}

/// The steps that do not wait long are boxed, so that a request that does keeps no room for them.
async fn route(server: Arc<Server>, mcp: Arc<HttpDoor>, request: Request, peer: Peer) -> Response {
    let Some(route) = Route::of(request.uri().path(), &server.config.path) else {
        return refusal(StatusCode::NOT_FOUND, "no such route; endpoint.json has the URL");
    };
    if let Route::Health | Route::Status = route {
        return Box::pin(report(&server, route, request, peer)).await;
    }
    let (caller, head, body) = match Box::pin(server.accept_post(route, request, peer)).await {
        Ok(accepted) => accepted,
        Err(refusal) => return refusal,
    };
    if route == Route::Mcp {
        return Box::pin(mcp.handle(caller, head, body)).await;
    }
    // The headers would pin the connection's first read buffer for the whole of a long wait.
    drop(head);
    if route == Route::Stream {
        stream::respond(server, caller, &body)
    } else {
        envelope::respond(server, caller, body).await
    }
}

async fn report(server: &Server, route: Route, request: Request, peer: Peer) -> Response {
    if ![Method::GET, Method::HEAD].contains(request.method()) {
        return http::with_header(refusal(StatusCode::METHOD_NOT_ALLOWED, "use GET"), ALLOW, "GET");
    }
    if !guards::is_local(&request, peer.address, route == Route::Health && server.config.allow_remote) {
        return refusal(StatusCode::FORBIDDEN, "loopback only");
    }
    if route == Route::Status {
        return http::json(StatusCode::OK, &server.status());
    }
    let Identity { plugin, version, protocol } = Identity::ours();
    let authenticated = matches!(server.identify(request.headers(), peer.standing).await, Ok(Ok(_)));
    let health = json!({"ok": true, "plugin": plugin, "version": version, "protocol": protocol, "authenticated": authenticated});
    http::json(StatusCode::OK, &health)
}

fn refusal(status: StatusCode, error: &str) -> Response {
    http::json(status, &json!({"ok": false, "error": error}))
}
