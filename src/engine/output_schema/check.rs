use jsonschema::Validator;
use serde_json::Value;

use super::cost::{DEEPEST_SUBSCHEMA, MOST_SUBSCHEMAS, is_explainable, is_tractable};
use super::javascript::for_the_validator;
use crate::api::{RpcResult, bad_params};
use crate::text::{first_chars, parse_json};

const LARGEST_SCHEMA: usize = 64 << 10;
/// A result that holds the output must itself stay under the 128 levels that JSON parsers take.
const DEEPEST_OUTPUT: usize = 120;
/// Each step can leave an error in memory.
const MOST_STEPS_TO_EXPLAIN: usize = 100_000;
/// For the deepest output under the deepest schema. Only what is used takes memory.
const STACK_BYTES: usize = 64 << 20;
const TYPES: &str = "object, array, string, number, integer, boolean and null";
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
    jsonschema::validator_for(&for_the_validator(schema)).map_err(|error| {
        let place = error.instance_path();
        let cause = match place.as_str().ends_with("/type") {
            true => format!("{} is no type; the types are {TYPES}, in lower case", error.instance()),
            false => error.to_string(),
        };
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

/// The value, or the violations and the prompt that asks for a better answer. Blocks.
pub fn check_or_correct(schema: &Value, message: &str) -> Result<Value, (Vec<String>, String)> {
    let checked = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, || check(schema, message));
        thread.ok()?.join().ok()
    });
    let checked = checked.unwrap_or_else(|| Err(vec!["the message could not be checked".into()]));
    checked.map_err(|violations| with_a_correction(violations, schema))
}

pub fn with_a_correction(mut violations: Vec<String>, schema: &Value) -> (Vec<String>, String) {
    violations.truncate(MOST_VIOLATIONS);
    let listed = violations.join("\n- ");
    (violations, format!("Your last message was not accepted:\n- {listed}\n\n{}", instruction(schema)))
}

/// The message as a value that satisfies `schema`, or what is wrong with it.
fn check(schema: &Value, message: &str) -> Result<Value, Vec<String>> {
    let validator = compile(schema).map_err(|error| vec![error.message])?;
    let value = parse_json(message).or_else(|error| {
        let blocks = || fenced(message).into_iter().rev().filter_map(|block| parse_json::<Value>(block).ok());
        let satisfying = blocks().find(|value| depth(value) <= DEEPEST_OUTPUT && validator.is_valid(value));
        satisfying
            .or_else(|| blocks().next())
            .ok_or_else(|| vec![format!("the message is not JSON: {error}")])
    })?;
    if depth(&value) > DEEPEST_OUTPUT {
        return Err(vec![format!("#: the value is nested more than {DEEPEST_OUTPUT} deep")]);
    }
    if validator.is_valid(&value) {
        return Ok(value);
    }
    if !is_explainable(schema, schema, &value, &mut { MOST_STEPS_TO_EXPLAIN }) {
        return Err(vec![
            "#: some part of the value does not satisfy the schema; check each part against it".into(),
        ]);
    }
    let describe = |violation: jsonschema::ValidationError| {
        format!("#{}: {}", violation.instance_path(), first_chars(&violation.to_string(), 300))
    };
    Err(validator.iter_errors(&value).take(MOST_VIOLATIONS).map(describe).collect())
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// What might be the inside of a code fence, less its language tag. The first is all that lies between
/// the outermost two, for a value that holds a fence itself.
fn fenced(message: &str) -> Vec<&str> {
    let outermost = message.split_once("```").and_then(|(_, rest)| Some(rest.rsplit_once("```")?.0));
    let mut between: Vec<_> = message.split("```").skip(1).collect();
    between.pop();
    let untagged = |inside| str::trim_start_matches(inside, '`');
    let untagged =
        outermost.into_iter().chain(between).map(untagged).map(|inside| match inside.split_once('\n') {
            Some((tag, code))
                if tag.starts_with(char::is_alphabetic)
                    && tag.trim().chars().all(char::is_alphanumeric)
                    && !code.trim().is_empty() =>
            {
                code
            }
            _ => inside.strip_prefix("json").or(inside.strip_prefix("JSON")).unwrap_or(inside),
        });
    untagged.collect()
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
    fn the_last_block_that_satisfies_the_schema_is_the_answer() {
        let message = "```ts\nlet n\n```\n```json\n{\"n\":1}\n```\n````json\n{\"n\":2}\n````\n```\n[]\n```";
        assert_eq!(check(&json!({"type": "object"}), message), Ok(json!({"n": 2})));
    }

    #[test]
    fn a_reference_may_name_a_generic_type() {
        for target in ["#/definitions/Page%3C笔记%3E", "#/definitions/Page<笔记>"] {
            let schema = json!({"$ref": target, "definitions": {"Page<笔记>": {"type": "array"}}});
            assert!(check(&schema, "[]").is_ok() && check(&schema, "1").is_err());
        }
    }

    /// Node gives each of these verdicts.
    #[test]
    fn a_pattern_matches_as_in_javascript() {
        for (pattern, yes, no) in [
            (r"^\<p\>", "<p>", "p"),
            (r"^\A\z\h\e\/\:\_\字", "Azhe/:_字", "z"),
            (r"^{a}x{2}{{$", "{a}xx{{", "{a}x{2}{{"),
            (r"^[^]a[\<\>]$", "\na>", "a>"),
            (r"^[[a]\d\.\u4f60$", "[1.你", "[١.你"),
            (r"^(?!a)\w{1,2}$", "bb", "ab"),
        ] {
            let verdict = |text: &str| check(&json!({"pattern": pattern}), &json!(text).to_string());
            assert!(verdict(yes).is_ok() && verdict(no).is_err(), "{pattern} {:?}", verdict(yes));
            let keys = json!({"patternProperties": {pattern: {}}, "additionalProperties": false});
            assert!(check(&keys, &json!({yes: 1}).to_string()).is_ok(), "{pattern}");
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

    /// Each would take 2^100 steps or more without the limits, so it passes by coming back at all.
    #[test]
    fn every_way_to_reach_a_value_twice_is_judged_at_any_depth() {
        let node = json!({"$ref": "#"});
        let object = json!({"properties": {"a": node}});
        let long_way = (0..28).fold(object.clone(), |inner, _| json!({"allOf": [inner]}));
        for (mut schema, open, close) in [
            (
                json!({"oneOf": [object, {"type": "object", "properties": {"a": node}, "required": ["b"]}]}),
                "{\"a\":",
                "}",
            ),
            (json!({"anyOf": [object, object]}), "{\"a\":", "}"),
            (json!({"allOf": [object, object]}), "{\"a\":", "}"),
            (json!({"if": object, "then": object, "else": object}), "{\"a\":", "}"),
            (json!({"not": {"not": object}, "properties": {"a": node}}), "{\"a\":", "}"),
            (json!({"patternProperties": {"a": node, "^a": node}}), "{\"a\":", "}"),
            (json!({"dependentSchemas": {"a": object}, "additionalProperties": node}), "{\"a\":", "}"),
            (json!({"anyOf": [object, object], "unevaluatedProperties": node}), "{\"a\":", "}"),
            (json!({"allOf": [object], "unevaluatedProperties": false}), "{\"a\":", "}"),
            (json!({"anyOf": [long_way, long_way]}), "{\"a\":", "}"),
            (json!({"items": node, "contains": node}), "[", "]"),
            (json!({"anyOf": [{"items": node}, {"contains": node}], "unevaluatedItems": node}), "[", "]"),
        ] {
            schema["type"] = json!(["object", "array", "number"]);
            let judge =
                |leaf| check_or_correct(&schema, &format!("{}{leaf}{}", open.repeat(120), close.repeat(120)));
            assert!(judge("\"wrong\"").is_err(), "{schema}");
            assert!(judge("{}").is_err_and(|(violations, _)| violations[0].contains("nested")));
            let right = check_or_correct(&schema, &format!("{}1{}", open.repeat(120), close.repeat(120)));
            assert!(right.is_ok(), "{schema}");
        }
    }
}
