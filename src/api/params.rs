//! Turns a caller's JSON into typed params, with errors that name the param.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::dialects::are_synonyms;
use super::wait_options::WaitOptions;
use super::{RpcError, RpcResult, bad_params};
use crate::text::first_chars;

pub type Object = Map<String, Value>;

const MOST_WARNINGS: usize = 32;
/// The one number for which 0 is a choice, and so no filler.
const TAKES_ZERO: &str = "checkRounds";

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Warned<T> {
    #[serde(flatten)]
    pub result: T,
    /// What a caller would not expect, such as an ignored param, or work that fell to DSH's own directory.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl<T> Warned<T> {
    pub fn after(self, earlier: Vec<String>) -> Self {
        Self { warnings: [earlier, self.warnings].concat(), ..self }
    }
}

impl<T> From<T> for Warned<T> {
    fn from(result: T) -> Self {
        Self { result, warnings: Vec::new() }
    }
}

/// Who wrote the params.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Author {
    Program,
    /// A person, or a script of theirs, may write any value as a string.
    Person,
    /// A model may write any value as a string, and fill what it does not use with `0` or `{}`.
    Model,
}

/// The params that a type reads, each with its JSON type if it has just one. This is the one place
/// where input is read leniently.
pub struct Shape(BTreeMap<String, Option<String>>);

impl Shape {
    pub fn of<T: JsonSchema>() -> Self {
        let schema = schemars::schema_for!(T);
        let properties = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
        let kind = |it: &Value| it["type"].as_str().or(it["type"][0].as_str()).map(Into::into);
        Self(properties.map(|(name, property)| (name.clone(), kind(property))).collect())
    }

    /// Gives each param its own name and type. Returns the names that were changed, as (given, own).
    pub fn adapt(&self, params: &mut Object, author: Author) -> RpcResult<Vec<(String, String)>> {
        let foreign =
            params.keys().filter(|name| !self.0.contains_key(*name) && name.len() < 40).take(MOST_WARNINGS);
        let own = |name: &String| self.0.keys().find(|own| are_synonyms(own, name)).cloned();
        let renamed: Vec<_> = foreign.filter_map(|name| Some((name.clone(), own(name)?))).collect();
        for (given, own) in &renamed {
            let value = params.shift_remove(given).filter(|value| !is_blank(value));
            match (params.get(own).filter(|value| !is_blank(value)), value) {
                (Some(first), Some(second)) if *first != second => {
                    return Err(bad_params(format!("`{given}` is another name for `{own}`; pass only one")));
                }
                (_, value) => params.extend(value.map(|value| (own.clone(), value))),
            }
        }
        for (name, value) in params.iter_mut() {
            if let Some(kind) = self.0.get(name) {
                let author =
                    if author == Author::Model && name.replace('_', "").eq_ignore_ascii_case(TAKES_ZERO) {
                        Author::Person
                    } else {
                        author
                    };
                *value = conform(value.take(), kind.as_deref(), author);
            }
        }
        Ok(renamed)
    }

    pub fn unknown<'a>(&self, params: &'a Object) -> impl Iterator<Item = &'a String> {
        params.keys().filter(|name| !self.0.contains_key(*name))
    }

    pub fn warnings(&self, params: &Object) -> Vec<String> {
        let mut unknown = self.unknown(params);
        let named = unknown.by_ref().take(MOST_WARNINGS);
        let mut warnings: Vec<_> =
            named.map(|name| format!("unknown param `{}` was ignored", first_chars(name, 100))).collect();
        if let more @ 1.. = unknown.count() {
            warnings.push(format!("{more} more unknown params were ignored"));
        }
        warnings.extend(params.get("timeoutMs").and_then(Value::as_f64).and_then(WaitOptions::warning_about));
        warnings
    }
}

fn conform(value: Value, kind: Option<&str>, author: Author) -> Value {
    let is_filler = |value: &Value| match value {
        Value::Array(items) => items.iter().all(|item| is_blank(item) || *item == Value::from(Object::new())),
        Value::Object(fields) => fields.is_empty(),
        other => other.as_f64() == Some(0.0),
    };
    match (value, kind, author) {
        (value, _, Author::Model) if is_filler(&value) => Value::Null,
        (Value::String(text), Some(kind), Author::Model | Author::Person) if kind != "string" => {
            match crate::text::parse_json(&text) {
                Ok(Value::String(_)) | Err(_) if kind == "array" && !text.trim().is_empty() => {
                    vec![text].into()
                }
                Ok(Value::String(_)) | Err(_) => text.into(),
                Ok(parsed) => conform(parsed, Some(kind), author),
            }
        }
        (Value::Number(number), Some("string"), Author::Model | Author::Person) => number.to_string().into(),
        // JSON Schema counts 20000.0 as an integer, and serde does not.
        (Value::Number(number), Some("integer") | None, _) => match number.as_f64() {
            Some(whole) if number.is_f64() && whole.fract() == 0.0 && whole.abs() < 9e15 => {
                (whole as i64).into()
            }
            _ => number.into(),
        },
        (value, ..) => value,
    }
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
}

/// Strings are trimmed, except the prompt itself. Null and blank mean absent.
pub fn parse<T: DeserializeOwned + JsonSchema>(mut params: Object) -> RpcResult<T> {
    params.retain(|name, value| match value {
        value if is_blank(value) => false,
        Value::String(text) if name != "text" && name != "prompt" => {
            *text = text.trim().into();
            true
        }
        _ => true,
    });
    if params.contains_key("reviewOf") {
        params.entry("text").or_insert("".into());
    }
    let params = Value::Object(params);
    T::deserialize(&params).map_err(|error| explain(&error, schemars::schema_for!(T).as_value(), &params))
}

/// `own`, with each field that it leaves out taken from `defaults`.
pub fn with_defaults<T: Serialize + DeserializeOwned + Clone>(own: &T, defaults: &T) -> T {
    let mut merged = serde_json::json!(defaults);
    if let (Value::Object(merged), Value::Object(own)) = (&mut merged, serde_json::json!(own)) {
        merged.extend(own.into_iter().filter(|(_, value)| !value.is_null()));
    }
    T::deserialize(merged).unwrap_or_else(|_| own.clone())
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

    fn adapted(params: Value, author: Author) -> RpcResult<Value> {
        let mut params = serde_json::from_value(params).unwrap();
        Shape::of::<AskParams>().adapt(&mut params, author).map(|_| params.into())
    }

    #[test]
    fn another_doors_name_is_honoured_unless_it_contradicts() {
        let given =
            json!({"prompt": "hi", "permission": "read-only", "max_tokens": 5.0, "deny-approvals": true});
        let own =
            json!({"text": "hi", "permissionPreset": "read-only", "maxTokens": 5, "denyApprovals": true});
        assert_eq!(adapted(given, Author::Program).unwrap(), own);
        assert!(adapted(json!({"permission": "a", "permissionPreset": "b"}), Author::Program).is_err());
    }

    #[test]
    fn a_models_values_are_read_by_their_type() {
        let given = json!({"text": "0", "queue": "true", "maxTokens": "7.0", "maxDurationMs": "0", "title": 5, "attachments": [""]});
        let read = json!({"text": "0", "queue": true, "maxTokens": 7, "maxDurationMs": null, "title": "5", "attachments": null});
        assert_eq!(adapted(given, Author::Model).unwrap(), read);
    }

    #[test]
    fn a_limit_is_a_positive_integer() {
        for limit in [json!(0), json!(-1), json!(2.5), json!("5")] {
            assert!(parsed::<HistoryParams>(json!({"sessionId": "s", "limit": limit})).is_err());
        }
    }
}
