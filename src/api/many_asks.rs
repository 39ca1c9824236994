//! The one way of validating many asks before any is sent: for a batch, MCP's `tasks` and a plan.

use std::collections::HashMap;

use super::{AskParams, RpcError, RpcResult};

/// Each ask that `validate` refuses, by its place. Asks that differ only in their words are validated once.
pub async fn refusals_among<F>(asks: &[AskParams], validate: impl Fn(usize) -> F) -> Vec<(usize, RpcError)>
where
    F: Future<Output = RpcResult<()>>,
{
    let mut known = HashMap::<String, RpcResult<()>>::new();
    let mut refusals = Vec::new();
    for (at, ask) in asks.iter().enumerate() {
        let kind = kind_of(ask);
        let validated = match known.get(&kind) {
            Some(validated) => validated.clone(),
            None => validate(at).await,
        };
        refusals.extend(validated.clone().err().map(|error| (at, error)));
        known.insert(kind, validated);
    }
    refusals
}

fn kind_of(ask: &AskParams) -> String {
    let mut kind = ask.clone();
    // A key is held against the words that it was first used with.
    if kind.idempotency_key.is_none() {
        kind.work.text.clear();
        kind.work.title = None;
    }
    serde_json::json!(kind).to_string()
}
