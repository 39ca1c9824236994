//! Who gets in, checked in the order in which the refusals are documented.

use std::net::IpAddr;

use hyper::header::{ALLOW, AUTHORIZATION, CONNECTION, HOST, ORIGIN, WWW_AUTHENTICATE};
use hyper::http::request::Parts;
use hyper::http::uri::Authority;
use hyper::{HeaderMap, Method, StatusCode};
use percent_encoding::percent_decode;

use super::server::Server;
use crate::api::{CLIENT_HEADER, Code, DIRECTORY_HEADER, PARENT_HEADER, PATH_HEADER, RpcError, RpcResult};
use crate::core::{Caller, Role};
use crate::doors::http::{self, BodyError, Peer, Request, Response, Standing, with_header};
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Rpc,
    Stream,
    Mcp,
    Health,
    Status,
}

impl Route {
    pub fn of(path: &str, base: &str) -> Option<Self> {
        match path.strip_prefix(base) {
            Some("" | "/") => Some(Self::Rpc),
            Some("/stream") => Some(Self::Stream),
            Some("/mcp") => Some(Self::Mcp),
            Some("/health") => Some(Self::Health),
            Some("/status") => Some(Self::Status),
            _ => (path == "/dsh-rpc/status").then_some(Self::Status),
        }
    }
}

/// A web page always gives itself away: by `Origin`, or after DNS rebinding by `Host`.
pub fn is_local<B>(request: &hyper::Request<B>, peer: IpAddr, allow_remote: bool) -> bool {
    let names_loopback = |host: &hyper::header::HeaderValue| {
        let Ok(authority) = Authority::try_from(host.as_bytes()) else { return false };
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost")
            || name.parse().is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback())
    };
    let headers = request.headers();
    let loopback = || peer.to_canonical().is_loopback() && headers.get_all(HOST).iter().all(names_loopback);
    !headers.contains_key(ORIGIN) && (allow_remote || loopback())
}

/// An error that belongs to no request.
pub fn failure(error: &RpcError) -> String {
    serde_json::json!({"jsonrpc": "2.0", "id": null, "error": error}).to_string()
}

pub fn refuse(status: StatusCode, error: &RpcError) -> Response {
    http::respond(status, http::JSON, http::whole(failure(error)))
}

/// Why a request has no caller.
pub enum Stranger {
    WrongToken,
    /// It has the main token, and may not use it for this reason.
    Barred(&'static str),
}

impl Server {
    /// Looking a caller's session up asks the host, which an unload may cut short.
    pub(super) async fn identify(
        &self,
        headers: &HeaderMap,
        standing: Standing,
    ) -> RpcResult<Result<Caller, Stranger>> {
        http::answered(&self.lifetime.shutdown, async { Ok(self.caller_of(headers, standing).await) }).await
    }

    async fn caller_of(&self, headers: &HeaderMap, standing: Standing) -> Result<Caller, Stranger> {
        let fallback = || headers.get("x-dsh-rpc-token").map(|value| value.as_bytes().trim_ascii());
        let offered = headers
            .get(AUTHORIZATION)
            .and_then(http::bearer)
            .or_else(fallback)
            .ok_or(Stranger::WrongToken)?;
        let said = |name| Some(percent_decode(headers.get(name)?.as_bytes()).decode_utf8_lossy());
        let token = String::from_utf8_lossy(offered);
        let proven_session = self.token.session_of(&token);
        let is_main_token = self.token.matches(offered);
        if is_main_token && let Some(objection) = standing.objection() {
            return Err(Stranger::Barred(objection));
        }
        let role = match proven_session.is_some() || is_main_token {
            true => Role::Main,
            false => Box::pin(self.service.identify(token.to_string())).await.ok_or(Stranger::WrongToken)?,
        };
        // A caller that only says which session it is of can gain nothing by that.
        let parent = match proven_session.map(Into::into).or_else(|| said(PARENT_HEADER)) {
            Some(session_id) => Some(Box::pin(self.service.parent(&session_id)).await),
            None => None,
        };
        let directory = said(DIRECTORY_HEADER).map(Into::into);
        let path = said(PATH_HEADER).map(Into::into);
        Ok(Caller { directory, path, parent, ..Caller::of(role) }.named(said(CLIENT_HEADER).as_deref()))
    }

    fn turn_away(&self, stranger: &Stranger) -> Response {
        match stranger {
            Stranger::WrongToken => {
                let error = Code::UNAUTHENTICATED
                    .error("missing or wrong token; send the bridge's as `Authorization: Bearer`");
                drop(self.stats.begin("(wrong token)").finish::<()>(Err(error.clone())));
                let refusal = refuse(StatusCode::UNAUTHORIZED, &error);
                with_header(refusal, WWW_AUTHENTICATE, "Bearer realm=\"dsh-rpc\"")
            }
            Stranger::Barred(objection) => {
                let error = Code::FORBIDDEN.error(*objection);
                drop(self.stats.begin("(barred caller)").finish::<()>(Err(error.clone())));
                refuse(StatusCode::FORBIDDEN, &error)
            }
        }
    }

    /// The caller, and the request's head and its body as text, or the response that refuses it.
    pub(super) async fn accept_post(
        &self,
        route: Route,
        request: Request,
        peer: Peer,
    ) -> Result<(Caller, Parts, String), Response> {
        let config = &self.config;
        if request.method() != Method::POST {
            let error = Code::INVALID_REQUEST.error("use POST");
            return Err(with_header(refuse(StatusCode::METHOD_NOT_ALLOWED, &error), ALLOW, "POST"));
        }
        if !is_local(&request, peer.address, config.allow_remote) {
            let error = Code::FORBIDDEN
                .error("loopback only, and never from a web page; avoid proxies, or set `allowRemote`");
            return Err(refuse(StatusCode::FORBIDDEN, &error));
        }
        let identified = self.identify(request.headers(), peer.standing).await;
        let caller = identified
            .map_err(|error| refuse(StatusCode::SERVICE_UNAVAILABLE, &error))?
            .map_err(|stranger| self.turn_away(&stranger))?;
        let code = |on_rpc| if route == Route::Stream { Code::BAD_PARAMS } else { on_rpc };
        let (head, body) = request.into_parts();
        let bytes = http::read_body(body, config.max_body_bytes).await.map_err(|cause| {
            let (status, error) = match cause {
                BodyError::TooLarge(limit) => {
                    let message = format!("{cause}; send less, attach a file, or raise `maxBodyBytes`");
                    (
                        StatusCode::PAYLOAD_TOO_LARGE,
                        code(Code::INVALID_REQUEST).error(message).over_limit(limit),
                    )
                }
                BodyError::Unreadable => {
                    (StatusCode::BAD_REQUEST, code(Code::INVALID_REQUEST).error(cause.to_string()))
                }
            };
            with_header(refuse(status, &error), CONNECTION, "close")
        })?;
        let not_text = |cause| {
            refuse(StatusCode::BAD_REQUEST, &code(Code::PARSE).error(format!("the request body {cause}")))
        };
        Ok((caller, head, text::decode(&bytes).map_err(not_text)?.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(peer: &str, header: (&str, &str), allow_remote: bool) -> bool {
        let request = hyper::Request::builder().header(header.0, header.1).body(()).unwrap();
        is_local(&request, peer.parse().unwrap(), allow_remote)
    }

    #[test]
    fn only_loopback_peers_that_name_loopback_are_local() {
        for (peer, host) in
            [("127.0.0.1", "LocalHost:1"), ("::1", "[::1]:1"), ("::ffff:127.0.0.1", "127.0.0.1")]
        {
            assert!(admits(peer, ("host", host), false), "{peer} {host}");
        }
        for (peer, host) in
            [("192.0.2.1", "localhost"), ("::1", "localhost.example"), ("::1", "127.0.0.1.example")]
        {
            assert!(!admits(peer, ("host", host), false), "{peer} {host}");
            assert!(admits(peer, ("host", host), true), "{peer} {host}");
        }
    }

    #[test]
    fn allow_remote_still_keeps_web_pages_out() {
        assert!(!admits("127.0.0.1", ("origin", "null"), true));
    }
}
