//! The NDJSON route: start a task or follow one, a line at a time.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hyper::StatusCode;
use hyper::header::HeaderName;
use serde::Serialize;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::envelope::HEARTBEAT;
use super::guards::refuse;
use super::server::Server;
use crate::api::dialects::are_synonyms;
use crate::api::params::{Object, Warned};
use crate::api::{Frame, RpcResult, StreamLine, TurnResult, VERSION, bad_params};
use crate::core::Caller;
use crate::doors::http::{self, Response};
use crate::engine::{Follower, Subscription};
use crate::text::parse_json;

/// A reader that takes nothing for this long is dropped.
const STALL: Duration = Duration::from_secs(30);
const CHUNKS_IN_FLIGHT: usize = 16;

pub fn respond(server: Arc<Server>, caller: Caller, body: &str) -> Response {
    let params = match parse_json(if body.trim().is_empty() { "{}" } else { body }) {
        Ok(params) => params,
        Err(error) => {
            return refuse(
                StatusCode::BAD_REQUEST,
                &bad_params(format!("the body must be a JSON object of params: {error}")),
            );
        }
    };
    let (chunks, mut body) = mpsc::channel(CHUNKS_IN_FLIGHT);
    server.lifetime.workers.clone().spawn(async move {
        // Set aside now, so that even a reader who has stopped finds out why its stream ended.
        let Ok(last_line) = chunks.reserve().await else { return };
        let result = tokio::select! {
            result = run(&server, &caller, params, &chunks) => result,
            () = chunks.closed() => return,
        };
        last_line.send(line(&match result {
            Ok(result) => StreamLine::<()>::Result(Box::new(result)),
            Err(error) => StreamLine::Error { error: error.into() },
        }));
    });
    let body = http::streamed(futures_util::stream::poll_fn(move |context| body.poll_recv(context)));
    let response = http::respond(StatusCode::OK, "application/x-ndjson; charset=utf-8", body);
    http::with_header(response, HeaderName::from_static("x-dsh-rpc-version"), VERSION)
}

async fn run(
    server: &Server,
    caller: &Caller,
    params: Object,
    chunks: &mpsc::Sender<Bytes>,
) -> RpcResult<Warned<TurnResult>> {
    let follows = params.iter().any(|(name, id)| are_synonyms(name, "taskId") && !id.is_null());
    let tally =
        server.stats.begin(if follows { "dsh.tasks.wait (stream)" } else { "dsh.sessions.ask (stream)" });
    let call = async { relay(server.service.subscribe(caller, follows, params)?, chunks).await };
    tally.finish(http::answered(&server.lifetime.shutdown, Box::pin(call)).await)
}

/// The call and the writing run side by side, so a slow reader never delays the freeing of a slot.
async fn relay(
    Subscription { follower, result }: Subscription<'_>,
    chunks: &mpsc::Sender<Bytes>,
) -> RpcResult<Warned<TurnResult>> {
    let call_ended = CancellationToken::new();
    let call = async {
        let _signal_the_end = call_ended.clone().drop_guard();
        Ok(result.await)
    };
    tokio::try_join!(call, pump(follower, chunks, &call_ended))?.0
}

async fn pump(
    mut follower: Follower,
    chunks: &mpsc::Sender<Bytes>,
    call_ended: &CancellationToken,
) -> RpcResult<()> {
    loop {
        let written = follower.cursor();
        let item = match call_ended.run_until_cancelled(timeout(HEARTBEAT, follower.recv())).await {
            Some(item) => item.ok(),
            None => match follower.try_recv() {
                Some(item) => Some(item),
                None => return Ok(()),
            },
        };
        let mut chunk = Vec::new();
        match item {
            Some(item) => {
                let item = item.map_err(|_| follower.too_slow(written))?;
                follower.lines(item, |next| chunk.extend(line(&next))).await?;
            }
            None => chunk.extend(line(&StreamLine::<()>::Progress { frame: Frame::Heartbeat, own: false })),
        }
        if !chunk.is_empty() && chunks.send_timeout(chunk.into(), STALL).await.is_err() {
            return Err(follower.too_slow(written));
        }
    }
}

fn line(value: &impl Serialize) -> Bytes {
    let mut line = serde_json::to_vec(value).unwrap_or_default();
    line.push(b'\n');
    line.into()
}
