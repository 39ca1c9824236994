//! Protocol 2: the polling interface for desktop apps. It has its own port and token, and no
//! state of its own.

mod discovery;
mod routes;
mod snapshot;

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;

use hyper::StatusCode;
use hyper::header::{AUTHORIZATION, HOST, ORIGIN};
use serde_json::json;

pub use discovery::Publication;

use crate::api::{Code, RpcError};
use crate::home::Token;
use crate::http::{self, BodyError, Listener, Request, Response};
use crate::tasks::Engine;
use discovery::Greeting;

const LARGEST_BODY: usize = 64 << 10;
const MOST_CONNECTIONS: usize = 256;

struct Door {
    engine: Arc<Engine>,
    greeting: Greeting,
    token: Token,
    authority: String,
    /// Held from the check that nothing is active until the new task is recorded.
    entrance: tokio::sync::Mutex<()>,
}

struct Refusal(StatusCode, String);

impl From<RpcError> for Refusal {
    fn from(error: RpcError) -> Self {
        let status = match error.code {
            _ if error.kind() == Some("task/not-resolvable") => StatusCode::CONFLICT,
            Code::BAD_PARAMS => StatusCode::BAD_REQUEST,
            Code::FORBIDDEN => StatusCode::FORBIDDEN,
            Code::NOT_FOUND => StatusCode::NOT_FOUND,
            Code::BUSY => StatusCode::CONFLICT,
            Code::INTERNAL => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self(status, error.message)
    }
}

/// Listens, then publishes `bridge.json`. Blocks, and must be called inside the runtime.
pub fn open(engine: &Arc<Engine>, host_version: Option<&str>) -> io::Result<Publication> {
    let socket = http::bind(Ipv4Addr::LOCALHOST.into(), 0)?;
    let (address, secret) = (socket.local_addr()?, Token::generate()?);
    let door = Arc::new(Door {
        engine: engine.clone(),
        greeting: Greeting::new(host_version),
        token: Token::of(&secret),
        authority: address.to_string(),
        entrance: tokio::sync::Mutex::default(),
    });
    let custom_dir =
        engine.config.protocol2.discovery_dir.as_ref().map(|dir| crate::home::absolute(dir.as_ref()));
    let publication = Publication::new(
        custom_dir.as_deref().unwrap_or(engine.home.dir()),
        &door.greeting,
        address.port(),
        secret,
    )?;
    let listener = Listener {
        socket,
        most_connections: MOST_CONNECTIONS,
        overloaded: json!({"error": "too many connections are open; close some"}).to_string(),
        shutdown: engine.shutdown.clone(),
        workers: engine.workers.clone(),
    };
    listener.serve(move |request, _| door.clone().respond(request));
    Ok(publication)
}

impl Door {
    async fn respond(self: Arc<Self>, request: Request) -> Response {
        let handled = http::answered(&self.engine.shutdown, async { Ok(self.handle(request).await) }).await;
        let handled = handled.map_err(Refusal::from).flatten();
        handled.unwrap_or_else(|Refusal(status, error)| http::json(status, &json!({"error": error})))
    }

    async fn handle(self: &Arc<Self>, request: Request) -> Result<Response, Refusal> {
        let (head, body) = request.into_parts();
        let only = |name| match head.headers.get_all(name).iter().collect::<Vec<_>>()[..] {
            [value] => Some(value),
            _ => None,
        };
        if only(HOST).is_none_or(|host| *host != self.authority) || head.headers.contains_key(ORIGIN) {
            let why = format!("`Host` must be exactly {}, and there must be no `Origin`", self.authority);
            return Err(Refusal(StatusCode::FORBIDDEN, why));
        }
        if !only(AUTHORIZATION).and_then(http::bearer).is_some_and(|token| self.token.matches(token)) {
            return Err(Refusal(
                StatusCode::UNAUTHORIZED,
                "missing or wrong token; read bridge.json again".into(),
            ));
        }
        let body = http::read_body(body, LARGEST_BODY).await.map_err(|error| match error {
            BodyError::TooLarge(_) => Refusal(StatusCode::PAYLOAD_TOO_LARGE, error.to_string()),
            BodyError::Unreadable => Refusal(StatusCode::BAD_REQUEST, error.to_string()),
        })?;
        self.route(&head.method, head.uri.path(), &body).await
    }
}
