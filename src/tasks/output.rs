//! Structured answers: asking for one, and checking what came back.

use jsonschema::Validator;
use serde_json::Value;

use crate::api::{RpcResult, bad_params};
use crate::text::{first_chars, parse_json};

const LARGEST_SCHEMA: usize = 64 << 10;
/// How many subschemas, nested how deep, may apply to one value. References can make a small schema
/// take exponential time, or overflow the stack, and that would be the user's DSH going down.
const MOST_SUBSCHEMAS: usize = 2000;
const DEEPEST_SUBSCHEMA: usize = 32;
const MOST_VIOLATIONS: usize = 20;

pub fn compile(schema: &Value) -> RpcResult<Validator> {
    if schema.to_string().len() > LARGEST_SCHEMA {
        let message = format!("`outputSchema` is over {} KiB; shorten it", LARGEST_SCHEMA >> 10);
        return Err(bad_params(message).over_limit(LARGEST_SCHEMA));
    }
    if !is_tractable(schema, schema) {
        return Err(bad_params(format!(
            "`outputSchema` applies over {MOST_SUBSCHEMAS} subschemas, or over {DEEPEST_SUBSCHEMA} in a row, to one value; look for a `$ref` that loops or fans out, or is not a plain pointer such as #/$defs/name"
        )));
    }
    jsonschema::validator_for(schema).map_err(|error| {
        let (place, cause) = (error.instance_path(), error.to_string());
        bad_params(format!(
            "`outputSchema` is not a usable JSON Schema at #{place}: {}",
            first_chars(&cause, 300)
        ))
    })
}

fn is_tractable(root: &Value, part: &Value) -> bool {
    match part {
        Value::Array(items) => items.iter().all(|item| is_tractable(root, item)),
        Value::Object(fields) => {
            fits(root, part, 0, &mut 0) && fields.values().all(|field| is_tractable(root, field))
        }
        _ => true,
    }
}

/// Counts the subschemas that apply to the same value as `schema` does.
fn fits(root: &Value, schema: &Value, depth: usize, count: &mut usize) -> bool {
    *count += 1;
    let resolve = |target: &str| root.pointer(target.strip_prefix('#').filter(|path| !path.contains('%'))?);
    let referred = schema["$ref"].as_str().map(resolve);
    // What cannot be followed here cannot be counted.
    let rebased =
        !std::ptr::eq(root, schema) && schema["$id"].is_string() && schema.to_string().contains("\"$ref\"");
    if referred == Some(None)
        || rebased
        || ["$dynamicRef", "$recursiveRef"].iter().any(|keyword| schema[keyword].is_string())
    {
        return false;
    }
    let single = ["not", "if", "then", "else"].into_iter().filter_map(|keyword| schema.get(keyword));
    let lists =
        ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    let dependent = ["dependentSchemas", "dependencies"]
        .into_iter()
        .filter_map(|keyword| schema[keyword].as_object())
        .flat_map(|schemas| schemas.values());
    let mut inner = referred.into_iter().flatten().chain(single).chain(lists).chain(dependent);
    *count <= MOST_SUBSCHEMAS
        && depth <= DEEPEST_SUBSCHEMA
        && inner.all(|inner| fits(root, inner, depth + 1, count))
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
    fn references_that_loop_or_multiply_are_refused_but_a_tree_is_fine() {
        let levels = |count: usize, level: fn(Value) -> Value| {
            let defs =
                (0..count).map(|n| (n.to_string(), level(json!({"$ref": format!("#/$defs/{}", n + 1)}))));
            json!({"items": {"$ref": "#/$defs/0"}, "$defs": Value::from_iter(defs.chain([(count.to_string(), json!({}))]))})
        };
        for schema in [
            json!({"$ref": "#"}),
            json!({"$anchor": "a", "$ref": "#a"}),
            levels(1500, |next| next),
            levels(15, |next| json!({"allOf": [next, next]})),
        ] {
            assert!(compile(&schema).unwrap_err().message.contains("loops or fans out"));
        }
        let tree = json!({"type": "array", "items": {"anyOf": [{"type": "integer"}, {"$ref": "#"}]}});
        assert!(check(&tree, &format!("{}1{}", "[".repeat(120), "]".repeat(120))).is_ok());
    }
}
