//! JSON-RPC 2.0 over one HTTP request.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::stream;
use hyper::StatusCode;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::guards::refuse;
use super::server::Server;
use crate::api::params::Object;
use crate::api::{Code, RpcResult, bad_params};
use crate::core::Caller;
use crate::doors::http::{self, Response};
use crate::text::parse_json;

/// Node's `fetch` gives up after 300 s of silence.
pub const HEARTBEAT: Duration = Duration::from_secs(20);
const LONGEST_BATCH: usize = 1000;
const LARGEST_BATCH_REPLY: usize = 64 << 20;

struct Call {
    /// `None` for a notification.
    id: Option<Value>,
    method: String,
    params: RpcResult<Object>,
}

struct Envelope {
    calls: Vec<RpcResult<Call>>,
    is_batch: bool,
}

impl Call {
    fn parse(request: Value) -> RpcResult<Self> {
        let invalid = |why: &str| Err(Code::INVALID_REQUEST.error(why));
        let Value::Object(mut request) = request else { return invalid("a request must be a JSON object") };
        if request.get("jsonrpc").is_some_and(|version| version != "2.0") {
            return invalid("`jsonrpc` must be \"2.0\"");
        }
        let method = match request.remove("method") {
            Some(Value::String(method)) if !method.is_empty() => method,
            _ => return invalid("`method` must be a non-empty string"),
        };
        let id = request.remove("id");
        if !matches!(id, None | Some(Value::String(_) | Value::Number(_) | Value::Null)) {
            return invalid("`id` must be a string, a number or null");
        }
        let params = match request.remove("params") {
            None => Ok(Object::new()),
            Some(Value::Object(params)) => Ok(params),
            Some(Value::Array(mut list)) => match (list.pop(), list.is_empty()) {
                (None, _) => Ok(Object::new()),
                (Some(Value::Object(params)), true) => Ok(params),
                _ => Err(bad_params("params go by name: pass an object, or an array that holds one")),
            },
            Some(_) => return invalid("`params` must be an object or an array"),
        };
        Ok(Self { id, method, params })
    }
}

impl Envelope {
    fn parse(body: &str) -> RpcResult<Self> {
        match parse_json(body)
            .map_err(|error| Code::PARSE.error(format!("the body is not valid JSON: {error}")))?
        {
            Value::Array(batch) if batch.is_empty() => {
                Err(Code::INVALID_REQUEST.error("a batch must not be empty"))
            }
            Value::Array(batch) if batch.len() > LONGEST_BATCH => {
                let message = format!("a batch takes at most {LONGEST_BATCH} requests; split it");
                Err(Code::INVALID_REQUEST.error(message).over_limit(LONGEST_BATCH))
            }
            Value::Array(batch) => {
                Ok(Self { calls: batch.into_iter().map(Call::parse).collect(), is_batch: true })
            }
            single => Ok(Self { calls: vec![Call::parse(single)], is_batch: false }),
        }
    }

    fn has_reply(&self) -> bool {
        self.calls.iter().any(|call| !matches!(call, Ok(Call { id: None, .. })))
    }

    async fn run(self, server: Arc<Server>, caller: Caller) -> String {
        let mut replies = String::new();
        for call in self.calls {
            let (id, result) = match call {
                Err(invalid) => (Some(Value::Null), Err(invalid)),
                Ok(call) if replies.len() > LARGEST_BATCH_REPLY => {
                    let error = Code::INVALID_REQUEST
                        .error("not run, because the batch's reply is full; send it again alone");
                    (call.id, Err(error.over_limit(LARGEST_BATCH_REPLY)))
                }
                Ok(Call { id, method, params }) => (id, server.call(&caller, &method, params).await),
            };
            if let Some(id) = id {
                match reply(&id, result) {
                    first if replies.is_empty() => replies = first,
                    next => replies.extend([",", &next]),
                }
            }
        }
        if self.is_batch { format!("[{replies}]") } else { replies }
    }
}

/// `result` is JSON already. It is wrapped where it lies, since an answer may be megabytes long.
fn reply(id: &Value, result: RpcResult<String>) -> String {
    match result {
        Ok(mut result) => {
            result.insert_str(0, &format!(r#"{{"jsonrpc":"2.0","id":{id},"result":"#));
            result + "}"
        }
        Err(error) => json!({"jsonrpc": "2.0", "id": id, "error": error}).to_string(),
    }
}

pub async fn respond(server: Arc<Server>, caller: Caller, body: String) -> Response {
    let envelope = match Envelope::parse(&body) {
        Ok(envelope) => envelope,
        Err(error) => return refuse(StatusCode::BAD_REQUEST, &error),
    };
    drop(body);
    if envelope.has_reply() {
        return http::respond(
            StatusCode::OK,
            http::JSON,
            with_heartbeats(Box::pin(envelope.run(server, caller))).await,
        );
    }
    Box::pin(envelope.run(server, caller)).await;
    http::respond(StatusCode::NO_CONTENT, http::JSON, http::whole(""))
}

/// A slow reply is preceded by newlines, which JSON allows. The body owns the call, so a
/// disconnect drops it.
async fn with_heartbeats(mut call: BoxFuture<'static, String>) -> http::Body {
    if let Ok(reply) = timeout(HEARTBEAT, &mut call).await {
        return http::whole(reply);
    }
    let rest = stream::unfold(Some(call), async |call| {
        let mut call = call?;
        Some(match timeout(HEARTBEAT, &mut call).await {
            Ok(reply) => (Bytes::from(reply), None),
            Err(_) => (Bytes::from("\n"), Some(call)),
        })
    });
    http::streamed(stream::StreamExt::chain(stream::iter([Bytes::from("\n")]), rest))
}

#[cfg(test)]
mod tests {
    use http_body_util::BodyExt;
    use proptest::prelude::*;
    use tokio::time::{Instant, sleep};

    use super::*;
    use crate::api::{AskParams, params};

    #[tokio::test(start_paused = true)]
    async fn a_reply_that_takes_ten_minutes_is_never_silent_for_long() {
        let call = async {
            sleep(Duration::from_secs(610)).await;
            "{}".to_owned()
        };
        let mut heard = Instant::now();
        let mut body = with_heartbeats(Box::pin(call)).await;
        let mut received = Vec::new();
        while let Some(frame) = body.frame().await {
            assert!(heard.elapsed() <= HEARTBEAT);
            heard = Instant::now();
            received.extend(frame.unwrap().into_data().unwrap());
        }
        assert_eq!(received, format!("{}{{}}", "\n".repeat(30)).as_bytes());
    }

    #[test]
    fn nesting_past_the_limit_is_a_parse_error() {
        let error = Envelope::parse(&"[".repeat(100_000)).err().unwrap();
        assert_eq!(error.code, Code::PARSE);
        assert!(error.message.contains("recursion limit"));
    }

    fn any_json() -> impl Strategy<Value = Value> {
        let word = prop_oneof![
            "(jsonrpc|id|method|params|text|mode|queue|cwd|timeoutMs|attachments|path|maxTokens|until|wait|2\\.0|steer)",
            ".{0,6}"
        ]
        .boxed();
        let leaf = prop_oneof![
            Just(Value::Null),
            any::<bool>().prop_map(Value::from),
            any::<i64>().prop_map(Value::from),
            any::<f64>().prop_map(Value::from),
            word.clone().prop_map(Value::from)
        ];
        leaf.prop_recursive(4, 40, 6, move |inner| {
            let object =
                prop::collection::vec((word.clone(), inner.clone()), 0..6).prop_map(Value::from_iter);
            prop_oneof![1 => prop::collection::vec(inner, 0..4).prop_map(Value::from), 3 => object]
        })
    }

    proptest! {
        #[test]
        fn any_body_is_read_or_refused_with_a_documented_code(
            json in any_json(), cut in any::<prop::sample::Index>(), noise in r#"[\\ud8"{\[0你]{0,7}"#
        ) {
            let whole = json.to_string();
            let at = whole.floor_char_boundary(cut.index(whole.len()));
            for body in [format!("{}{noise}{}", &whole[..at], &whole[at..]), json!({"method": "ask", "params": json}).to_string(), whole] {
                let calls = Envelope::parse(&body).map_or_else(|error| vec![Err(error)], |envelope| envelope.calls);
                for error in calls.into_iter().filter_map(|call| call.and_then(|c| params::parse::<AskParams>(c.params?)).err()) {
                    prop_assert!([Code::PARSE, Code::INVALID_REQUEST, Code::BAD_PARAMS].contains(&error.code));
                    prop_assert!(!error.message.is_empty() && error.message.len() < 4000);
                }
            }
        }
    }
}
