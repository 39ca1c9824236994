//! Turns a caller's JSON into typed params, with errors that name the param.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{RpcError, RpcResult, bad_params};
use crate::text::first_chars;

pub type Object = Map<String, Value>;

const MOST_WARNINGS: usize = 32;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Warned<T> {
    #[serde(flatten)]
    pub result: T,
    /// Names the params that were ignored.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// Strings are trimmed, except the prompt itself. Null and blank mean absent.
pub fn parse<T: DeserializeOwned + JsonSchema>(mut params: Object) -> RpcResult<T> {
    params.retain(|name, value| match value {
        Value::Null => false,
        Value::String(text) if text.trim().is_empty() => false,
        Value::String(text) if name != "text" && name != "prompt" => {
            *text = text.trim().into();
            true
        }
        _ => true,
    });
    let params = Value::Object(params);
    T::deserialize(&params).map_err(|error| explain(&error, schemars::schema_for!(T).as_value(), &params))
}

/// serde knows what is wrong but, inside a flattened struct, not where. The schema knows where.
fn explain(error: &serde_json::Error, schema: &Value, params: &Value) -> RpcError {
    let what = error.to_string();
    let mut names = BTreeSet::new();
    if let Ok(validator) = jsonschema::validator_for(schema) {
        for violation in validator.iter_errors(params).take(MOST_WARNINGS) {
            names
                .extend(violation.instance_path().as_str().split('/').nth(1).map(|name| format!("`{name}`")));
        }
    }
    bad_params(match what.strip_prefix("missing field ") {
        Some(name) if names.is_empty() => format!("{name} is required"),
        _ if names.is_empty() => first_chars(&what, 400).into(),
        _ => format!("{}: {}", Vec::from_iter(names).join(", "), first_chars(&what, 400)),
    })
}

/// The names that `T` reads.
pub fn names<T: JsonSchema>() -> BTreeSet<String> {
    let schema = schemars::schema_for!(T);
    schema.get("properties").and_then(Value::as_object).into_iter().flat_map(Map::keys).cloned().collect()
}

pub fn warnings(params: &Object, known: &BTreeSet<String>) -> Vec<String> {
    let mut unknown = params.keys().filter(|name| !known.contains(*name));
    let named = unknown.by_ref().take(MOST_WARNINGS);
    let mut warnings: Vec<_> =
        named.map(|name| format!("unknown param `{}` was ignored", first_chars(name, 100))).collect();
    if let more @ 1.. = unknown.count() {
        warnings.push(format!("{more} more unknown params were ignored"));
    }
    warnings
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::{AskParams, HistoryParams};

    fn parsed<T: DeserializeOwned + JsonSchema>(params: Value) -> RpcResult<T> {
        parse(serde_json::from_value(params).unwrap())
    }

    #[test]
    fn only_the_prompt_keeps_its_whitespace() {
        let ask: AskParams =
            parsed(json!({"text": " hi\n", "model": " m ", "cwd": "", "mode": null})).unwrap();
        assert_eq!(ask.work.text, " hi\n");
        assert_eq!(ask.work.settings.model.as_deref(), Some("m"));
        assert_eq!(ask.place.location.cwd, None);
    }

    #[test]
    fn a_refusal_names_the_param() {
        for (name, value) in
            [("mode", json!("now")), ("cwd", json!(1)), ("timeoutMs", json!("5")), ("queue", json!("yes"))]
        {
            let error = parsed::<AskParams>(json!({"text": "hi", name: value})).unwrap_err();
            assert!(error.message.starts_with(&format!("`{name}`: ")), "{error}");
        }
        assert_eq!(parsed::<AskParams>(json!({"text": " "})).unwrap_err().message, "`text` is required");
    }

    #[test]
    fn a_limit_is_a_positive_integer() {
        for limit in [json!(0), json!(-1), json!(2.5), json!("5")] {
            assert!(parsed::<HistoryParams>(json!({"sessionId": "s", "limit": limit})).is_err());
        }
    }
}
