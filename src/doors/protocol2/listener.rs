//! Its port, and the guards in front of its routes.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;

use hyper::StatusCode;
use hyper::header::{AUTHORIZATION, HOST, ORIGIN};
use serde_json::json;

use super::discovery::{Greeting, Publication};
use super::routes::{Refusal, Routes};
use crate::api::Code;
use crate::config::Protocol2;
use crate::doors::http::{self, BodyError, Listener, Request, Response, Standing};
use crate::doors::rpc::Server;
use crate::engine::Service;
use crate::home::{Home, Token, absolute};
use crate::lifetime::Lifetime;

const LARGEST_BODY: usize = 64 << 10;
const MOST_CONNECTIONS: usize = 256;

struct Door {
    routes: Routes,
    /// Keeps the count of calls for every door.
    server: Arc<Server>,
    lifetime: Lifetime,
    token: Token,
    authority: String,
}

/// Listens, then publishes `bridge.json`. Blocks, and must be called inside the runtime.
pub fn open(
    service: &Arc<Service>,
    server: &Arc<Server>,
    config: &Protocol2,
    home: &Home,
    lifetime: &Lifetime,
    host_version: Option<&str>,
) -> io::Result<Publication> {
    let socket = http::bind(Ipv4Addr::LOCALHOST.into(), 0)?;
    let (address, secret, greeting) = (socket.local_addr()?, Token::generate()?, Greeting::new(host_version));
    let dir = config.discovery_dir.as_ref().map_or_else(|| home.dir().into(), |dir| absolute(dir.as_ref()));
    let publication = Publication::new(&dir, &greeting, address.port(), &secret)?;
    lifetime.workers.spawn(lifetime.shutdown.clone().run_until_cancelled_owned(publication.keep_up()));
    let (routes, token) = (Routes::new(service.clone(), greeting), Token::of(&secret));
    let door = Arc::new(Door {
        routes,
        server: server.clone(),
        lifetime: lifetime.clone(),
        token,
        authority: address.to_string(),
    });
    let overloaded = json!({"error": "too many connections are open; close some"}).to_string();
    let listener = Listener {
        socket,
        most_connections: MOST_CONNECTIONS,
        overloaded,
        lifetime: lifetime.clone(),
        home: home.clone(),
    };
    listener.serve(move |request, peer| door.clone().respond(request, peer.standing));
    Ok(publication)
}

fn code_of(status: StatusCode) -> Code {
    match status {
        StatusCode::UNAUTHORIZED => Code::UNAUTHENTICATED,
        StatusCode::FORBIDDEN => Code::FORBIDDEN,
        StatusCode::NOT_FOUND | StatusCode::GONE => Code::NOT_FOUND,
        StatusCode::CONFLICT => Code::BUSY,
        _ if status.is_client_error() => Code::INVALID_REQUEST,
        _ => Code::HOST,
    }
}

impl Door {
    async fn respond(self: Arc<Self>, request: Request, standing: Standing) -> Response {
        let tally = self.server.count("(protocol 2)");
        let handled =
            http::answered(&self.lifetime.shutdown, async { Ok(self.handle(request, standing).await) }).await;
        let handled = handled.map_err(Refusal::from).flatten();
        let _ =
            tally.finish(handled.as_ref().map(drop).map_err(|Refusal(status, _)| code_of(*status).error("")));
        handled.unwrap_or_else(|Refusal(status, error)| http::json(status, &json!({"error": error})))
    }

    async fn handle(&self, request: Request, standing: Standing) -> Result<Response, Refusal> {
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
        if let Some(objection) = standing.objection() {
            return Err(Refusal(StatusCode::FORBIDDEN, objection.into()));
        }
        let body = http::read_body(body, LARGEST_BODY).await.map_err(|error| match error {
            BodyError::TooLarge(_) => Refusal(StatusCode::PAYLOAD_TOO_LARGE, error.to_string()),
            BodyError::Unreadable => Refusal(StatusCode::BAD_REQUEST, error.to_string()),
        })?;
        self.routes.route(&head.method, head.uri.path(), &body).await
    }
}
