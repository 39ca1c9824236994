//! Structured answers: asking for one, and checking what came back.

use jsonschema::Validator;
use serde_json::Value;

use crate::api::{RpcResult, bad_params};
use crate::text::{first_chars, parse_json};

const LARGEST_SCHEMA: usize = 64 << 10;
const MOST_VIOLATIONS: usize = 20;

pub fn compile(schema: &Value) -> RpcResult<Validator> {
    if schema.to_string().len() > LARGEST_SCHEMA {
        let message = format!("`outputSchema` is over {} KiB; shorten it", LARGEST_SCHEMA >> 10);
        return Err(bad_params(message).over_limit(LARGEST_SCHEMA));
    }
    jsonschema::validator_for(schema).map_err(|error| {
        let (place, cause) = (error.instance_path(), error.to_string());
        bad_params(format!(
            "`outputSchema` is not a usable JSON Schema at #{place}: {}",
            first_chars(&cause, 300)
        ))
    })
}

pub fn instruction(schema: &Value) -> String {
    format!(
        "Your final message must be one JSON value, and nothing else, that satisfies this JSON Schema:\n{schema}"
    )
}

pub fn correction(schema: &Value, violations: &[String]) -> String {
    format!("Your last message was not accepted:\n- {}\n\n{}", violations.join("\n- "), instruction(schema))
}

/// The message as a value that satisfies `schema`, or what is wrong with it.
pub fn check(schema: &Value, message: &str) -> Result<Value, Vec<String>> {
    let validator = compile(schema).map_err(|error| vec![error.message])?;
    let parsed = parse_json(message).or_else(|error| fenced(message).map_or(Err(error), parse_json));
    let value = parsed.map_err(|error| vec![format!("the message is not JSON: {error}")])?;
    let describe = |violation: jsonschema::ValidationError| {
        format!("#{}: {}", violation.instance_path(), first_chars(&violation.to_string(), 300))
    };
    let violations: Vec<_> = validator.iter_errors(&value).take(MOST_VIOLATIONS).map(describe).collect();
    if violations.is_empty() { Ok(value) } else { Err(violations) }
}

/// What lies between the first and the last code fence, less the language tag.
fn fenced(message: &str) -> Option<&str> {
    let (inside, _) = message.split_once("```")?.1.rsplit_once("```")?;
    let tagged = inside.get(..4).is_some_and(|tag| tag.eq_ignore_ascii_case("json"));
    Some(if tagged { &inside[4..] } else { inside })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_code_fence_is_fine() {
        let schema = json!({"type": "object"});
        for message in
            [r#"{"a":"```"}"#, "```json\r\n{\"a\":\"```\"}\r\n```", "Here:\n```\n{\"a\":\"```\"}\n```\nDone."]
        {
            assert_eq!(check(&schema, message), Ok(json!({"a": "```"})), "{message}");
        }
    }

    #[test]
    fn violations_say_where() {
        let schema = json!({"properties": {"n": {"type": "integer"}}});
        assert_eq!(check(&schema, r#"{"n":"1"}"#), Err(vec![r#"#/n: "1" is not of type "integer""#.into()]));
    }

    #[test]
    fn a_schema_reaches_nothing_outside_itself() {
        let dir = tempfile::tempdir().unwrap();
        let other = dir.path().join("other.json");
        std::fs::write(&other, "{}").unwrap();
        assert!(compile(&json!({"$ref": format!("file://{}", other.display())})).is_err());
    }

    #[test]
    fn a_schema_that_refers_to_itself_does_not_overflow_the_stack() {
        let mutual = json!({"$ref": "#/$defs/a", "$defs": {"a": {"allOf": [{"$ref": "#/$defs/b"}]}, "b": {"$ref": "#/$defs/a"}}});
        for schema in [json!({"$ref": "#"}), mutual] {
            assert_eq!(check(&schema, "1"), Ok(json!(1)));
        }
    }
}
