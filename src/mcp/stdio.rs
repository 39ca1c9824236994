//! MCP on stdin and stdout. Nothing but protocol messages is written to stdout.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServiceExt};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc};

use super::backend::{Backend, Mcp};
use crate::api::methods::MethodId;
use crate::api::params::Object;
use crate::api::{Code, RpcError, RpcResult};
use crate::client::{Client, ClientError};
use crate::core::Caller;
use crate::stdio::Blocking;
use crate::text::{decode, parse_json};

const LONGEST_LINE: u64 = 16 << 20;

impl Backend for Client {
    fn send<'a>(
        &'a self,
        caller: &'a Caller,
        method: MethodId,
        params: Object,
    ) -> BoxFuture<'a, RpcResult<String>> {
        let call = async move {
            let client =
                Self { name: caller.name.clone(), directory: caller.directory.clone(), ..self.clone() };
            match client.call_by_name(method.name(), &params.into()).await {
                Ok(result) => Ok(result.get().to_owned()),
                Err(ClientError::Rpc(error)) => Err(error),
                Err(ClientError::Unreachable(why)) => Err(Code::HOST.error(format!(
                    "{why}. DSH may have the work all the same: use dsh_wait or dsh_tasks before you ask again"
                ))),
                Err(other) => Err(Code::HOST.error(other.to_string())),
            }
        };
        call.boxed()
    }
}

/// Serves until stdin closes, and for at most 5 s more.
pub async fn serve_stdio(client: Client, wait_ms: u64) -> Result<(), String> {
    let caller = Caller { directory: client.directory.clone(), ..Caller::default() };
    let mcp = Mcp::new(Arc::new(client), caller, wait_ms);
    let (sender, receiver) = mpsc::channel(16);
    let stdio = Stdio(Arc::new(Mutex::new(receiver)));
    std::thread::spawn(move || read_messages(&sender));
    loop {
        match mcp.clone().serve(stdio.clone()).await {
            Ok(running) => return running.waiting().await.map(drop).map_err(|error| error.to_string()),
            Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
            // A stray message before the handshake is no reason to stop serving.
            Err(error) => eprintln!("dsh-rpc-mcp: {error}"),
        }
    }
}

/// rmcp's own transport passes over a bad line in silence, which leaves its sender waiting.
#[derive(Clone)]
struct Stdio(Arc<Mutex<mpsc::Receiver<ClientJsonRpcMessage>>>);

/// Blocks.
fn write(message: impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(&message)?;
    line.push(b'\n');
    let _whole_lines = io::stdout().lock();
    let mut out = Blocking(io::stdout());
    out.write_all(&line).and_then(|()| out.flush())
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let write = || write(message);
        async { tokio::task::spawn_blocking(write).await? }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.0.lock().await.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn read_messages(messages: &mpsc::Sender<ClientJsonRpcMessage>) -> io::Result<()> {
    let mut stdin = BufReader::new(Blocking(io::stdin()));
    let mut in_long_line = false;
    loop {
        let mut line = Vec::new();
        if (&mut stdin).take(LONGEST_LINE).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        let is_cut = line.len() as u64 == LONGEST_LINE && !line.ends_with(b"\n");
        let parsed = match (std::mem::replace(&mut in_long_line, is_cut), is_cut) {
            (true, _) => continue,
            (false, true) => Err((
                Value::Null,
                Code::INVALID_REQUEST.error(format!("a message takes at most {LONGEST_LINE} bytes")),
            )),
            (false, false) if line.trim_ascii().is_empty() => continue,
            (false, false) => parse_message(&line),
        };
        match parsed {
            Ok(message) => messages.blocking_send(message).map_err(io::Error::other)?,
            Err((id, error)) => write(json!({"jsonrpc": "2.0", "id": id, "error": error}))?,
        }
    }
}

/// The message, or the id and the error to answer it with.
fn parse_message(line: &[u8]) -> Result<ClientJsonRpcMessage, (Value, RpcError)> {
    let not_json = |why: String| (Value::Null, Code::PARSE.error(why));
    let text = decode(line).map_err(|error| not_json(format!("the line {error}")))?;
    let value: Value =
        parse_json(&text).map_err(|error| not_json(format!("the line is not valid JSON: {error}")))?;
    let id = Some(&value["id"]).filter(|id| id.is_string() || id.is_number()).cloned().unwrap_or_default();
    ClientJsonRpcMessage::deserialize(&value)
        .map_err(|_| (id, Code::INVALID_REQUEST.error("this is not one JSON-RPC 2.0 message")))
}
