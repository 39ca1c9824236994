//! Schemas are mostly generated from JavaScript and Python, and say some things in ways that the
//! validator would refuse or misread.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::Value;

/// What a URI's fragment cannot hold, though generators write `#/definitions/Page<Note>`.
const NOT_IN_A_FRAGMENT: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'[')
    .add(b']')
    .add(b'{')
    .add(b'}')
    .add(b'|')
    .add(b'^')
    .add(b'`')
    .add(b'\\');
/// The keys of these are names, and their values are schemas.
const NAMED: [&str; 5] = ["properties", "$defs", "definitions", "dependentSchemas", "dependencies"];
const DATA: [&str; 4] = ["const", "enum", "default", "examples"];

pub fn for_the_validator(schema: &Value) -> Value {
    let keyword = |(name, value): (&String, &Value)| {
        let each = |all: &serde_json::Map<_, _>, rename: fn(&str) -> String| {
            all.iter().map(|(key, inner): (&String, _)| (rename(key), for_the_validator(inner))).collect()
        };
        let value = match (name.as_str(), value) {
            ("pattern", Value::String(text)) => pattern(text).into(),
            ("$ref", Value::String(text)) => utf8_percent_encode(text, NOT_IN_A_FRAGMENT).to_string().into(),
            ("patternProperties", Value::Object(all)) => each(all, pattern),
            (name, Value::Object(all)) if NAMED.contains(&name) => each(all, str::to_owned),
            (name, _) if DATA.contains(&name) => value.clone(),
            _ => for_the_validator(value),
        };
        (name.clone(), value)
    };
    match schema {
        Value::Object(keywords) => keywords.iter().map(keyword).collect(),
        Value::Array(items) => items.iter().map(for_the_validator).collect(),
        other => other.clone(),
    }
}

/// In JavaScript an unknown escape is its character, and so is a brace that counts nothing.
fn pattern(source: &str) -> String {
    let (mut out, mut rest, mut in_class) = (String::new(), source, false);
    while let Some(first) = rest.chars().next() {
        let second = rest[first.len_utf8()..].chars().next();
        let braced = rest.find('}').map_or("", |end| &rest[..=end]);
        let counts = |inside: &str| {
            inside.starts_with(|c: char| c.is_ascii_digit())
                && inside.bytes().all(|b| b.is_ascii_digit() || b == b',')
        };
        let (taken, written) = match (first, second) {
            ('\\', Some('p' | 'P' | 'u')) if rest[2..].starts_with('{') && !braced.is_empty() => {
                (braced.len(), braced.into())
            }
            ('\\', Some(c)) if c.is_ascii_digit() || "bBcdDfknrsStuvwWx".contains(c) => (2, rest[..2].into()),
            ('\\', Some(c)) if r"\^$.|?*+()[]{}-".contains(c) => (2, rest[..2].into()),
            ('\\', Some(c)) => (1 + c.len_utf8(), c.to_string()),
            ('[', _) if !in_class && rest.starts_with("[^]") => (3, r"[\s\S]".into()),
            ('[', Some(']')) if !in_class => (2, r"[^\s\S]".into()),
            ('{', _) if !in_class && braced.len() > 2 && counts(&braced[1..braced.len() - 1]) => {
                (braced.len(), braced.into())
            }
            ('{' | '}', _) if !in_class => (1, format!("\\{first}")),
            _ => {
                in_class = if in_class { first != ']' } else { first == '[' };
                (first.len_utf8(), first.to_string())
            }
        };
        out += &written;
        rest = &rest[taken..];
    }
    out
}
