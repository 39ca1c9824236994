//! The one loop that waits for a task: it reads the task's stream to its result.

use hyper::StatusCode;
use serde::Serialize;
use serde_json::json;

use super::calls::{not_the_bridge, parse, result_of};
use super::discovery::Client;
use super::error::{ClientError, ClientResult};
use super::transport::Reply;
use crate::api::params::Warned;
use crate::api::{Code, ErrorKind, StreamLine, TurnResult};

impl Client {
    /// Starts or follows a task. `show` gets every line, and can end the wait with an error of its own.
    pub async fn wait_for_task<E>(
        &self,
        params: &impl Serialize,
        mut show: impl FnMut(&StreamLine) -> Result<(), E>,
    ) -> ClientResult<Result<Warned<TurnResult>, E>> {
        let params = json!(params);
        // A refusal is the first line, so nothing has been shown if another host has to be tried.
        let open = |target| async {
            let mut lines = Lines::of(self.post(target, "/stream", &params).await?).await?;
            match lines.next().await? {
                StreamLine::Error { error }
                    if error.error.code == Code::BUSY || error.error.is(ErrorKind::HostLeaving) =>
                {
                    Err(error.error.into())
                }
                first => Ok((first, lines)),
            }
        };
        let (mut line, mut lines) = self.with_the_right_host(open).await?;
        loop {
            match (show(&line), line) {
                (Err(stopped), _) => return Ok(Err(stopped)),
                (_, StreamLine::Result(reply)) => return Ok(Ok(*reply)),
                (_, StreamLine::Error { error }) => return Err(error.error.into()),
                _ => line = lines.next().await?,
            }
        }
    }
}

/// The lines of an NDJSON stream.
struct Lines {
    reply: Reply,
    buffer: Vec<u8>,
    /// This much of the buffer is known to hold no newline.
    scanned: usize,
}

impl Lines {
    async fn of(reply: Reply) -> ClientResult<Self> {
        match reply.status {
            StatusCode::OK => Ok(Self { reply, buffer: Vec::new(), scanned: 0 }),
            status => Err(result_of(reply).await.err().unwrap_or_else(|| not_the_bridge(status, b""))),
        }
    }

    /// A stream ends with a result or an error line, so running out of lines is a failure.
    async fn next(&mut self) -> ClientResult<StreamLine> {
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
