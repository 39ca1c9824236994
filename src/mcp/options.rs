//! A task's options as arguments of a tool, where names are in snake_case.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use crate::api::TaskOptions;
use crate::api::dialects::spelled_with;
use crate::api::params::{Author, Object, Shape};

/// Flattened into a tool's arguments, it gets all that the tool does not know, and refuses the rest.
pub struct OptionArgs(pub TaskOptions);

impl<'de> Deserialize<'de> for OptionArgs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (mut given, shape) = (Object::deserialize(deserializer)?, Shape::of::<TaskOptions>());
        shape.adapt(&mut given, Author::Program).map_err(D::Error::custom)?;
        if let Some(unknown) = shape.unknown(&given).next() {
            return Err(D::Error::custom(format!("unknown field `{unknown}`")));
        }
        given.entry("until").or_insert(json!("settled"));
        TaskOptions::deserialize(Value::Object(given)).map(Self).map_err(D::Error::custom)
    }
}

impl JsonSchema for OptionArgs {
    fn schema_name() -> Cow<'static, str> {
        "OptionArgs".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = TaskOptions::json_schema(generator);
        schema.remove("description");
        if let Some(Value::Object(properties)) = schema.get_mut("properties") {
            // Several clients refuse an argument that has no type.
            properties["outputSchema"]["type"] = json!("object");
            *properties = std::mem::take(properties)
                .into_iter()
                .map(|(name, it)| (spelled_with('_', &name), it))
                .collect();
        }
        schema
    }
}
