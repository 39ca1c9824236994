//! MCP at `<path>/mcp`. It keeps no sessions, so a client's connection outlives a restart of DSH.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::StreamExt;
use http_body_util::{BodyExt, Full};
use hyper::header::HeaderValue;
use hyper::http::request::Parts;
use parking_lot::Mutex;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde::Deserialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::core::Caller;
use crate::doors::http::{self, Response};
use crate::mcp::{Backend, DEFAULT_WAIT_MS, Mcp};
use crate::text::replace_lone_surrogates;

/// Given out to tell one client's request ids from another's, and to carry its name from the
/// handshake to its later requests. Any value is accepted.
const CLIENT_LABEL: &str = "mcp-session-id";

type Waits = Arc<Mutex<HashMap<(HeaderValue, String), CancellationToken>>>;

pub struct HttpDoor {
    service: StreamableHttpService<Mcp, NeverSessionManager>,
    /// Before 2026-07-28 a client cancels a call in a second request, which rmcp matches to the
    /// first only within a session.
    waits: Waits,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Peek {
    method: String,
    id: Value,
    params: PeekParams,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct PeekParams {
    request_id: Value,
    client_info: ClientInfo,
    #[serde(rename = "_meta")]
    meta: PeekMeta,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PeekMeta {
    #[serde(rename = "io.modelcontextprotocol/clientInfo")]
    client_info: ClientInfo,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ClientInfo {
    name: String,
}

/// Lists a call as cancellable for as long as its response is open.
struct Listing(Waits, (HeaderValue, String));

impl Drop for Listing {
    fn drop(&mut self) {
        self.0.lock().remove(&self.1);
    }
}

impl HttpDoor {
    pub fn new(backend: Arc<dyn Backend>) -> Self {
        let mcp = Mcp::new(backend, Caller::default(), DEFAULT_WAIT_MS);
        // The listener's own guards have checked the host and the size by now.
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_sse_retry(None)
            .disable_allowed_hosts()
            .with_max_request_body_bytes(usize::MAX);
        Self {
            service: StreamableHttpService::new(move || Ok(mcp.clone()), Arc::default(), config),
            waits: Waits::default(),
        }
    }

    pub async fn handle(&self, caller: Caller, mut head: Parts, body: String) -> Response {
        let body = replace_lone_surrogates(&body).into_owned();
        let Peek { method, id, params } = serde_json::from_str(&body).unwrap_or_default();
        let label = head.headers.remove(CLIENT_LABEL);
        let carried = label.as_ref().and_then(|label| label.to_str().ok()?.split_once('.'));
        let carried = carried.map(|(_, name)| percent_decode_str(name).decode_utf8_lossy());
        let caller = caller
            .named(carried.as_deref())
            .named(Some(&params.meta.client_info.name))
            .named(Some(&params.client_info.name));
        let name =
            utf8_percent_encode(caller.name.as_deref().unwrap_or_default(), NON_ALPHANUMERIC).to_string();
        head.extensions.insert(Caller { is_elsewhere: true, ..caller });
        let cancelled = CancellationToken::new();
        let mut listing = None;
        match (method.as_str(), label) {
            ("tools/call", Some(label)) => {
                self.waits.lock().insert((label.clone(), id.to_string()), cancelled.clone());
                listing = Some(Listing(self.waits.clone(), (label, id.to_string())));
            }
            ("notifications/cancelled", Some(label)) => {
                self.waits.lock().get(&(label, params.request_id.to_string())).inspect(|wait| wait.cancel());
            }
            _ => {}
        }
        let request = hyper::Request::from_parts(head, Full::new(Bytes::from(body)));
        let Some(mut response) = cancelled.run_until_cancelled(self.service.handle(request)).await else {
            return http::respond(hyper::StatusCode::OK, "text/event-stream", http::whole(""));
        };
        if let ("initialize", Ok(label)) =
            (method.as_str(), HeaderValue::try_from(format!("{}.{name}", Uuid::new_v4())))
        {
            response.headers_mut().insert(CLIENT_LABEL, label);
        }
        // rmcp cancels a call whose response is dropped.
        let ended = async move {
            let _listed = listing;
            cancelled.cancelled().await;
        };
        response.map(|body| http::streamed(body.into_data_stream().map(|Ok(chunk)| chunk).take_until(ended)))
    }
}
