//! Puts the method table into words.

use schemars::generate::SchemaSettings;
use serde_json::Value;

use super::methods::MethodId;
use super::{Discovery, Identity, MethodDescription, Transport};

pub struct Property<'a> {
    pub name: &'a str,
    pub schema: &'a Value,
    pub required: bool,
}

pub fn properties(object: &Value) -> impl Iterator<Item = Property<'_>> {
    let required =
        |name: &str| object["required"].as_array().is_some_and(|names| names.contains(&name.into()));
    let fields = object["properties"].as_object().into_iter().flatten();
    fields.map(move |(name, schema)| Property { name, schema, required: required(name) })
}

/// A schema as a one-line TypeScript type.
pub fn type_of(schema: &Value) -> String {
    let union = |parts: &[Value], show: &dyn Fn(&Value) -> String| {
        parts.iter().map(show).collect::<Vec<_>>().join(" | ")
    };
    let named = schema["$ref"].as_str().and_then(|path| path.rsplit('/').next());
    if let Some(constant) = schema.get("const") {
        return constant.to_string();
    }
    if let Some(values) = schema["enum"].as_array() {
        return union(values, &Value::to_string);
    }
    if let Some(options) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
        return union(options, &type_of);
    }
    let of_kind = |kind: &Value| match kind.as_str() {
        Some("integer") => "number".into(),
        Some("array") => format!("Array<{}>", type_of(&schema["items"])),
        Some("object") => object_type(schema),
        other => other.unwrap_or("unknown").into(),
    };
    match (named, &schema["type"]) {
        (Some(name), Value::Null) => name.into(),
        (Some(name), kind) => format!("({name} & {})", of_kind(kind)),
        (None, Value::Array(kinds)) => union(kinds, &of_kind),
        (None, kind) => of_kind(kind),
    }
}

fn object_type(schema: &Value) -> String {
    let mut fields: Vec<_> = properties(schema).map(|property| property.declaration()).collect();
    fields.extend(index_signature(schema));
    if fields.is_empty() { "Record<string, never>".into() } else { format!("{{ {} }}", fields.join("; ")) }
}

pub fn index_signature(object: &Value) -> Option<String> {
    let rest = object.get("additionalProperties").filter(|rest| **rest != false)?;
    Some(format!("[key: string]: {}", type_of(rest)))
}

impl Property<'_> {
    fn mark(&self) -> &'static str {
        if self.required { "" } else { "?" }
    }

    pub fn declaration(&self) -> String {
        format!("{}{}: {}", self.name, self.mark(), type_of(self.schema))
    }

    fn in_words(&self) -> String {
        let need = if self.required { "required" } else { "optional" };
        let meaning = self.schema["description"].as_str().unwrap_or_default();
        format!("{}, {need}. {meaning}", type_of(self.schema).replace(" | null", "")).trim_end().into()
    }
}

pub fn discover(path: &str) -> Discovery {
    let inlined = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let mut params = inlined.clone().into_generator();
    let mut results = inlined.for_serialize().into_generator();
    let methods = MethodId::ALL.iter().map(|method| {
        let result = method.result_schema(&mut results);
        let fields: Vec<_> =
            properties(result.as_value()).map(|p| format!("{}{}", p.name, p.mark())).collect();
        MethodDescription {
            name: method.name().into(),
            summary: method.summary().into(),
            params: properties(method.params_schema(&mut params).as_value())
                .map(|param| (param.name.into(), param.in_words()))
                .collect(),
            returns: format!("{{{}}}", fields.join(", ")),
        }
    });
    Discovery {
        identity: Identity::ours(),
        transport: Transport {
            rpc: format!("POST {path}"),
            stream: format!("POST {path}/stream"),
            health: format!("GET {path}/health"),
            auth: "Authorization: Bearer <token>, or X-DSH-RPC-Token".into(),
        },
        methods: methods.collect(),
    }
}
