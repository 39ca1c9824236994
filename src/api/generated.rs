//! Writes the OpenRPC document and the TypeScript types, and fails when the committed ones are stale.

use std::fmt::Write;

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::describe::{index_signature, properties, type_of};
use super::methods::MethodId;
use super::{FollowParams, PLUGIN, PROTOCOL, StreamAskParams, StreamLine};

fn generators() -> (SchemaGenerator, SchemaGenerator) {
    let settings = SchemaSettings::draft07().with(|s| s.definitions_path = "/components/schemas".into());
    let params = settings.clone().with(|settings| settings.inline_subschemas = true);
    (params.into_generator(), settings.for_serialize().into_generator())
}

fn openrpc() -> String {
    let (mut params, mut results) = generators();
    let describe = |method: &MethodId| {
        let params: Vec<_> = properties(method.params_schema(&mut params).as_value())
            .map(|param| json!({"name": param.name, "required": param.required, "schema": param.schema}))
            .collect();
        json!({
            "name": method.name(),
            "summary": method.summary(),
            "paramStructure": "by-name",
            "params": params,
            "result": {"name": "result", "schema": method.result_schema(&mut results)},
        })
    };
    let methods: Vec<_> = MethodId::ALL.iter().map(describe).collect();
    let document = json!({
        "openrpc": "1.3.2",
        "info": {"title": PLUGIN, "version": PROTOCOL},
        "methods": methods,
        "components": {"schemas": results.definitions()},
    });
    format!("{document:#}\n")
}

fn comment(schema: &Value, indent: &str) -> String {
    let line = |text: &str| format!("{indent}/** {} */\n", text.replace('\n', " "));
    schema["description"].as_str().map(line).unwrap_or_default()
}

fn declaration(name: &str, schema: &Value) -> String {
    let mut text = comment(schema, "");
    if schema.get("properties").is_none() {
        return text + &format!("export type {name} = {};\n\n", type_of(schema));
    }
    writeln!(text, "export interface {name} {{").unwrap();
    for property in properties(schema) {
        writeln!(text, "{}  {};", comment(property.schema, "  "), property.declaration()).unwrap();
    }
    text.extend(index_signature(schema).map(|rest| format!("  {rest};\n")));
    text + "}\n\n"
}

fn typescript() -> String {
    let (mut params, mut results) = generators();
    let mut text = String::from("// Generated from the method table by `npm run generate`. Do not edit.\n\n");
    let mut table = String::from("export interface Methods {\n");
    for method in MethodId::ALL {
        text += &declaration(&format!("{method:?}Params"), method.params_schema(&mut params).as_value());
        let result = type_of(method.result_schema(&mut results).as_value());
        for name in [method.name()].iter().chain(method.aliases()) {
            writeln!(table, "  /** {} */", method.summary()).unwrap();
            writeln!(table, "  \"{name}\": {{ params: {method:?}Params; result: {result} }};").unwrap();
        }
    }
    text += &declaration("StreamAskParams", params.subschema_for::<StreamAskParams>().as_value());
    text += &declaration("FollowParams", params.subschema_for::<FollowParams>().as_value());
    results.subschema_for::<StreamLine>();
    text.extend(results.definitions().iter().map(|(name, schema)| declaration(name, schema)));
    text + &table + "}\n"
}

#[test]
fn committed_files_match_the_method_table() {
    for (path, fresh) in [("docs/openrpc.json", openrpc()), ("types/api.d.mts", typescript())] {
        if std::env::var_os("UPDATE_GENERATED").is_some() {
            std::fs::write(path, &fresh).unwrap();
        }
        let committed = std::fs::read_to_string(path).unwrap_or_default();
        let difference = committed.lines().zip(fresh.lines()).find(|(old, new)| old != new);
        assert!(committed == fresh, "{path} is stale; run `npm run generate`. First change: {difference:?}");
    }
}
