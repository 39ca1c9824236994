//! What a schema would cost to apply. References can make a small one take exponential time or
//! overflow the stack, and that would be the user's DSH going down.

use serde_json::Value;

/// How many subschemas, nested how deep, may apply to one value.
pub const MOST_SUBSCHEMAS: usize = 2000;
pub const DEEPEST_SUBSCHEMA: usize = 32;

/// Whether every part of the schema keeps to those two limits.
pub fn is_tractable(root: &Value, part: &Value) -> bool {
    match part {
        Value::Array(items) => items.iter().all(|item| is_tractable(root, item)),
        Value::Object(fields) => {
            fits(root, part, 0, &mut 0) && fields.values().all(|field| is_tractable(root, field))
        }
        _ => true,
    }
}

fn fits(root: &Value, schema: &Value, depth: usize, count: &mut usize) -> bool {
    *count += 1;
    // What cannot be followed here cannot be counted.
    let is_rebased =
        !std::ptr::eq(root, schema) && schema["$id"].is_string() && schema.to_string().contains("\"$ref\"");
    let is_dynamic = ["$dynamicRef", "$recursiveRef"].iter().any(|keyword| schema[keyword].is_string());
    let is_dangling = schema["$ref"].is_string() && referred(root, schema).is_none();
    !(is_rebased || is_dynamic || is_dangling)
        && *count <= MOST_SUBSCHEMAS
        && depth <= DEEPEST_SUBSCHEMA
        && for_the_same_value(root, schema).all(|inner| fits(root, inner, depth + 1, count))
}

/// Whether trying every subschema on every part of `value` takes at most `budget` steps. The
/// validator remembers its verdicts, but not its explanations, so that is what explaining can cost.
pub fn is_explainable(root: &Value, schema: &Value, value: &Value, budget: &mut usize) -> bool {
    let Some(left) = budget.checked_sub(1) else { return false };
    *budget = left;
    let mut apply =
        |inner: &Value, value: &Value| inner.is_null() || is_explainable(root, inner, value, budget);
    let parts_are = match value {
        Value::Object(fields) => fields.iter().all(|(name, field)| {
            let patterns = schema["patternProperties"].as_object().into_iter().flat_map(|all| all.values());
            let named = [
                &schema["properties"][name],
                &schema["additionalProperties"],
                &schema["unevaluatedProperties"],
            ];
            named.into_iter().chain(patterns).all(|inner| apply(inner, field))
                && apply(&schema["propertyNames"], &Value::Null)
        }),
        Value::Array(items) => items.iter().enumerate().all(|(at, item)| {
            let each =
                ["items", "additionalItems", "unevaluatedItems", "contains"].map(|keyword| &schema[keyword]);
            each.into_iter()
                .chain([&schema["items"][at], &schema["prefixItems"][at]])
                .all(|inner| apply(inner, item))
        }),
        _ => true,
    };
    parts_are && for_the_same_value(root, schema).all(|inner| apply(inner, value))
}

fn referred<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    root.pointer(
        &percent_encoding::percent_decode_str(schema["$ref"].as_str()?.strip_prefix('#')?)
            .decode_utf8()
            .ok()?,
    )
}

fn for_the_same_value<'a>(root: &'a Value, schema: &'a Value) -> impl Iterator<Item = &'a Value> {
    let single = ["not", "if", "then", "else"].into_iter().filter_map(|keyword| schema.get(keyword));
    let lists =
        ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    let dependent =
        ["dependentSchemas", "dependencies"].into_iter().filter_map(|keyword| schema[keyword].as_object());
    referred(root, schema)
        .into_iter()
        .chain(single)
        .chain(lists)
        .chain(dependent.flat_map(|all| all.values()))
}
