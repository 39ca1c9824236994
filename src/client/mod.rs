//! Reaches a running bridge over loopback HTTP, for the CLI and the stdio MCP server.

mod discovery;
mod transport;

use std::time::Duration;

use hyper::StatusCode;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub use discovery::Client;
pub use transport::Reply;

use crate::api::methods::Method;
use crate::api::params::Warned;
use crate::api::{Code, RpcError, StreamLine};
use crate::config::DEFAULT_TIMEOUT_MS;
use crate::text::first_chars;

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error(transparent)]
    Rpc(#[from] RpcError),
    /// There is no usable address or token.
    #[error("{0}")]
    Setup(String),
    /// Nothing has ever published an address in this home.
    #[error("{0}")]
    NoAddress(String),
    /// The request was not sent.
    #[error("{0}")]
    Refused(String),
    /// The request may have arrived.
    #[error("{0}")]
    Unreachable(String),
}

pub type ClientResult<T> = Result<T, ClientError>;

/// How long to wait for a reply: a waiting call's own timeout and a margin, or else two minutes.
pub fn budget(method: &str, params: &Value) -> Duration {
    let waits = ["ask", ".wait"].iter().any(|suffix| method.ends_with(suffix));
    let own = params["timeoutMs"].as_f64().map_or(DEFAULT_TIMEOUT_MS, |ms| ms.clamp(1e3, 3.6e6) as u64);
    Duration::from_millis(if waits { own + 30_000 } else { 120_000 })
}

pub async fn within<T>(budget: Duration, call: impl Future<Output = ClientResult<T>>) -> ClientResult<T> {
    let expired =
        |_| ClientError::Unreachable(format!("the bridge did not reply within {} ms", budget.as_millis()));
    tokio::time::timeout(budget, call).await.map_err(expired)?
}

#[derive(Deserialize)]
struct Envelope {
    result: Option<Box<RawValue>>,
    error: Option<RpcError>,
}

impl Client {
    pub async fn call<M: Method>(&self, params: &M::Params) -> ClientResult<Warned<M::Result>> {
        parse(self.call_by_name(M::ID.name(), &json!(params)).await?.get().as_bytes())
    }

    pub async fn call_by_name(&self, method: &str, params: &Value) -> ClientResult<Box<RawValue>> {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        within(budget(method, params), async { result_of(self.post("", &request).await?).await }).await
    }

    pub async fn stream(&self, params: &impl Serialize) -> ClientResult<Lines> {
        let reply = self.post("/stream", &json!(params)).await?;
        if reply.status != StatusCode::OK {
            let status = reply.status;
            return Err(result_of(reply).await.err().unwrap_or_else(|| not_the_bridge(status, b"")));
        }
        Ok(Lines { reply, buffer: Vec::new(), scanned: 0 })
    }

    /// Only a refused connection is tried again, once, and only if the published address has
    /// changed. After any other failure the prompt may have arrived.
    async fn post(&self, route: &str, body: &Value) -> ClientResult<Reply> {
        let send = async |target: &discovery::Target| {
            let url = format!("{}{route}", target.url);
            transport::send(&url, Some((&self.token(target)?, body.to_string()))).await
        };
        let mut target = self.target()?;
        let mut reply = send(&target).await;
        if matches!(reply, Err(ClientError::Refused(_)))
            && let Some(again) = self.target().ok().filter(|again| again.url != target.url)
        {
            target = again;
            reply = send(&target).await;
        }
        reply.map_err(|error| target.explain(error))
    }
}

async fn result_of(reply: Reply) -> ClientResult<Box<RawValue>> {
    let status = reply.status;
    let body = reply.bytes().await?;
    match serde_json::from_slice(&body) {
        Ok(Envelope { error: Some(error), .. }) => Err(error.into()),
        Ok(Envelope { result: Some(result), .. }) => Ok(result),
        _ => Err(not_the_bridge(status, &body)),
    }
}

fn not_the_bridge(status: StatusCode, body: &[u8]) -> ClientError {
    let code = match status {
        StatusCode::UNAUTHORIZED => Code::UNAUTHENTICATED,
        StatusCode::FORBIDDEN => Code::FORBIDDEN,
        _ => Code::HOST,
    };
    let body = String::from_utf8_lossy(body);
    let message = format!(
        "HTTP {status} is no JSON-RPC reply; the bridge is not mounted at this URL. {}",
        first_chars(&body, 200)
    );
    code.error(message.trim_end()).into()
}

fn parse<T: DeserializeOwned>(json: &[u8]) -> ClientResult<T> {
    let mismatch = |error| {
        format!("cannot read the bridge's reply ({error}); restart DSH if the plugin was just upgraded")
    };
    serde_json::from_slice(json).map_err(|error| Code::HOST.error(mismatch(error)).into())
}

/// The lines of an NDJSON stream.
pub struct Lines {
    reply: Reply,
    buffer: Vec<u8>,
    /// This much of the buffer is known to hold no newline.
    scanned: usize,
}

impl Lines {
    /// A stream ends with a result or an error line, so running out of lines is a failure.
    pub async fn next(&mut self) -> ClientResult<StreamLine> {
        loop {
            if let Some(end) = self.buffer[self.scanned..].iter().position(|byte| *byte == b'\n') {
                let end = std::mem::take(&mut self.scanned) + end;
                return parse(self.buffer.drain(..=end).as_slice());
            }
            self.scanned = self.buffer.len();
            let cut = || ClientError::Unreachable("the stream ended before its result".into());
            self.buffer.extend(self.reply.chunk().await?.ok_or_else(cut)?);
        }
    }
}
