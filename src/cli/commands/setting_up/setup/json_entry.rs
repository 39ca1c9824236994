//! The clients that keep their servers in a JSON file. Only our entry changes: comments and layout stay.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};

use super::files::unparsed;
use super::launcher::{HTTP_KEYS, Launcher, SERVER, TARGET_KEYS};

/// The form that Cursor and most other clients read.
pub fn with_server(existing: &str, launcher: &Launcher) -> Result<String, String> {
    let fields = [("command", launcher.command.clone().into()), ("args", launcher.args.clone().into())];
    with_entry(existing, launcher, ["mcpServers", "env"], fields)
}

pub fn with_opencode_server(existing: &str, launcher: &Launcher) -> Result<String, String> {
    let command: Vec<_> = std::iter::once(&launcher.command).chain(&launcher.args).cloned().collect();
    with_entry(
        existing,
        launcher,
        ["mcp", "environment"],
        [("type", "local".into()), ("command", command.into())],
    )
}

/// What its entry starts or reaches. Empty if there is none.
pub fn target(existing: &str, servers: &str) -> Result<String, String> {
    let root = CstRootNode::parse(existing, &ParseOptions::default()).map_err(unparsed)?;
    let value =
        |key| Some(root.object_value()?.object_value(servers)?.object_value(SERVER)?.get(key)?.to_string());
    Ok(TARGET_KEYS.into_iter().filter_map(value).collect())
}

/// `None` if it has no entry of ours. With `is_our_section`, the section goes too if that leaves it empty.
pub fn without_server(existing: &str, servers: &str, is_our_section: bool) -> Result<Option<String>, String> {
    let root = CstRootNode::parse(existing, &ParseOptions::default()).map_err(unparsed)?;
    let section = root.object_value().and_then(|config| config.get(servers));
    let Some((section, listed)) = section.and_then(|it| Some((it.clone(), it.object_value()?))) else {
        return Ok(None);
    };
    let Some(entry) = listed.get(SERVER) else { return Ok(None) };
    entry.remove();
    if is_our_section && listed.properties().is_empty() {
        section.remove();
    }
    Ok(Some(root.to_string()))
}

fn with_entry(
    existing: &str,
    launcher: &Launcher,
    [servers, variables]: [&str; 2],
    fields: [(&str, CstInputValue); 2],
) -> Result<String, String> {
    let root = CstRootNode::parse(existing, &ParseOptions::default()).map_err(unparsed)?;
    let config = root.object_value_or_create().ok_or_else(|| unparsed("it is not an object"))?;
    let server = section(&section(&config, servers)?, SERVER)?;
    let http_keys = HTTP_KEYS.into_iter().filter(|key| fields.iter().all(|(kept, _)| kept != key));
    http_keys.filter_map(|key| server.get(key)).for_each(|stale| stale.remove());
    if let Some(env) = server.object_value(variables) {
        launcher.unset_variables().filter_map(|name| env.get(name)).for_each(|stale| stale.remove());
    }
    fields.into_iter().for_each(|(key, value)| set(&server, key, value));
    for (name, text) in &launcher.env {
        set(&section(&server, variables)?, name, text.clone().into());
    }
    Ok(root.to_string())
}

fn section(parent: &CstObject, key: &str) -> Result<CstObject, String> {
    parent.object_value_or_create(key).ok_or_else(|| unparsed(format!("`{key}` is not an object")))
}

fn set(object: &CstObject, key: &str, value: CstInputValue) {
    match object.get(key) {
        Some(old) => old.set_value(value),
        None => drop(object.append(key, value)),
    }
}
