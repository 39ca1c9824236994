//! One call and its reply.

use std::time::Duration;

use hyper::StatusCode;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::discovery::{Client, Target};
use super::error::{ClientError, ClientResult};
use super::transport::{self, Post, Reply};
use crate::api::methods::{Method, MethodId};
use crate::api::params::Warned;
use crate::api::{CLIENT_HEADER, Code, DIRECTORY_HEADER, PARENT_HEADER, PATH_HEADER, RpcError};
use crate::core::{Caller, Credential, Role};
use crate::home::{Home, env};
use crate::queries::offline;
use crate::text::first_chars;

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
        if let Some(result) = self.serve_offline(method, params).await {
            return result;
        }
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let call = |target| async { result_of(self.post(target, "", &request).await?).await };
        self.with_the_right_host(call).await
    }

    /// Whether the health route, which needs no token, answered with success, and its body.
    pub async fn probe(&self, patience: Duration) -> ClientResult<(bool, String)> {
        let request = async {
            let target = self.target()?;
            target.check_is_live().map_err(|error| target.explain(error))?;
            let url = format!("{}/health", target.url);
            let reply = transport::send(&url, None).await.map_err(|error| target.explain(error))?;
            Ok((reply.status.is_success(), String::from_utf8_lossy(&reply.bytes().await?).into_owned()))
        };
        let expired = |_| {
            ClientError::Unreachable(format!("the bridge did not reply within {} ms", patience.as_millis()))
        };
        tokio::time::timeout(patience, request).await.map_err(expired)?
    }

    async fn serve_offline(&self, method: &str, params: &Value) -> Option<ClientResult<Box<RawValue>>> {
        let (method, params) = (MethodId::find(method)?.0, params.as_object()?);
        if !offline::METHODS.contains(&method) || self.given_url().is_some() {
            return None;
        }
        let home = Home::from_env();
        // A host of any profile may be running the task.
        if home.live_instances().iter().any(|host| !host.leaving) {
            return None;
        }
        let token = self.token(None).ok().filter(|token| Home::is_client_token(token));
        let role =
            match token.as_ref().and_then(|token| Some((home.client_with_token(token)?, token.clone()))) {
                Some((client, token)) => Role::Named(Credential { client, token }.into()),
                None if token.is_some() || self.named.is_some() => return None,
                None => Role::Main,
            };
        let result = offline::serve(&home, &Caller::of(role), method, params.clone()).await?;
        Some(result.map_err(Into::into).and_then(|json| parse(json.as_bytes())))
    }

    pub(super) async fn post(&self, target: Target, route: &str, body: &Value) -> ClientResult<Reply> {
        target.check_is_live()?;
        let said = [
            (CLIENT_HEADER, &self.name),
            (DIRECTORY_HEADER, &self.directory),
            (PATH_HEADER, &env("PATH")),
            (PARENT_HEADER, &env("DSH_SESSION_ID")),
        ];
        let headers = said.into_iter().filter_map(|(name, text)| Some((name, text.clone()?))).collect();
        let post = Post { token: self.token(Some(&target))?, headers, body: body.to_string() };
        transport::send(&format!("{}{route}", target.url), Some(post)).await
    }
}

pub(super) async fn result_of(reply: Reply) -> ClientResult<Box<RawValue>> {
    let status = reply.status;
    let body = reply.bytes().await?;
    match serde_json::from_slice(&body) {
        Ok(Envelope { error: Some(error), .. }) => Err(error.into()),
        Ok(Envelope { result: Some(result), .. }) => Ok(result),
        _ => Err(not_the_bridge(status, &body)),
    }
}

pub(super) fn not_the_bridge(status: StatusCode, body: &[u8]) -> ClientError {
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

pub(super) fn parse<T: DeserializeOwned>(json: &[u8]) -> ClientResult<T> {
    let mismatch = |error| {
        format!("cannot read the bridge's reply ({error}); restart DSH if the plugin was just upgraded")
    };
    serde_json::from_slice(json).map_err(|error| Code::HOST.error(mismatch(error)).into())
}
