//! Reading requests and building responses.

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{FutureExt, Stream, StreamExt};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::StatusCode;
use hyper::body::{Body as _, Frame, Incoming};
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderName, HeaderValue};
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use crate::api::{Code, RpcError, RpcResult};

pub type Body = UnsyncBoxBody<Bytes, Infallible>;
pub type Request = hyper::Request<Incoming>;
pub type Response = hyper::Response<Body>;

pub const JSON: &str = "application/json; charset=utf-8";
/// For the headers of a request, and again for its body.
pub const READ_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BodyError {
    #[error("the request body is over the limit of {0} bytes")]
    TooLarge(usize),
    #[error("the request body broke off, or took over {} s to arrive", READ_TIMEOUT.as_secs())]
    Unreadable,
}

/// A sender that is cut off in mid-body sees only a broken pipe, and not the refusal. So this much is read and dropped.
const MOST_DROPPED: usize = 1 << 30;

pub async fn read_body(mut body: Incoming, limit: usize) -> Result<Vec<u8>, BodyError> {
    let most = limit.saturating_add(MOST_DROPPED);
    let reading = async {
        let (mut bytes, mut size) = (Vec::new(), 0);
        while size <= most
            && let Some(frame) = body.frame().await
        {
            let data = frame.map_err(|_| BodyError::Unreadable)?.into_data().unwrap_or_default();
            size += data.len();
            if body.size_hint().lower().saturating_add(size as u64) > most as u64 {
                return Err(BodyError::TooLarge(limit));
            }
            if size <= limit {
                bytes.extend_from_slice(&data);
            }
        }
        if size > limit { Err(BodyError::TooLarge(limit)) } else { Ok(bytes) }
    };
    tokio::time::timeout(READ_TIMEOUT, reading).await.unwrap_or(Err(BodyError::Unreadable))
}

pub fn whole(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).boxed_unsync()
}

pub fn streamed(chunks: impl Stream<Item = Bytes> + Send + 'static) -> Body {
    StreamBody::new(chunks.map(|chunk| Ok(Frame::data(chunk)))).boxed_unsync()
}

pub fn respond(status: StatusCode, content_type: &'static str, body: Body) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    with_header(with_header(response, CONTENT_TYPE, content_type), CACHE_CONTROL, "no-store")
}

pub fn json(status: StatusCode, value: &impl Serialize) -> Response {
    respond(status, JSON, whole(serde_json::to_vec(value).unwrap_or_default()))
}

pub fn with_header(mut response: Response, name: HeaderName, value: &'static str) -> Response {
    response.headers_mut().insert(name, HeaderValue::from_static(value));
    response
}

/// The token of an `Authorization: Bearer` header.
pub fn bearer(header: &HeaderValue) -> Option<&[u8]> {
    let (scheme, token) = header.as_bytes().split_at_checked("Bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"Bearer ").then(|| token.trim_ascii())
}

/// Makes sure that a call ends in a reply: a panic or an unload costs it an error and no more.
pub async fn answered<T>(
    shutdown: &CancellationToken,
    call: impl Future<Output = RpcResult<T>>,
) -> RpcResult<T> {
    tokio::select! {
        // The call first, since its own account of an unload names its task.
        biased;
        result = AssertUnwindSafe(call).catch_unwind() => result.unwrap_or_else(|_| {
            tracing::error!("a call panicked");
            Err(Code::INTERNAL.error("the bridge failed while serving this call; please report it"))
        }),
        () = shutdown.cancelled() => Err(RpcError::unloading()),
    }
}
