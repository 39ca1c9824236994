//! The clients that keep their servers in a JSON file.

use serde_json::{Value, json};

use super::files::{parse_object, unparsed};
use super::launcher::{HTTP_KEYS, Launcher, SERVER};

/// The form that Cursor and most other clients read.
pub fn with_server(existing: &str, launcher: &Launcher) -> Result<String, String> {
    let fields = [("command", json!(launcher.command)), ("args", json!(launcher.args))];
    with_entry(existing, launcher, ["mcpServers", "env"], fields)
}

pub fn with_opencode_server(existing: &str, launcher: &Launcher) -> Result<String, String> {
    let command: Value = std::iter::once(&launcher.command).chain(&launcher.args).cloned().collect();
    with_entry(existing, launcher, ["mcp", "environment"], [("type", json!("local")), ("command", command)])
}

fn with_entry(
    existing: &str,
    launcher: &Launcher,
    [servers, variables]: [&str; 2],
    fields: [(&str, Value); 2],
) -> Result<String, String> {
    fn section<'a>(parent: &'a mut Value, key: &str) -> Result<&'a mut Value, String> {
        let child = parent.as_object_mut().map(|parent| parent.entry(key).or_insert(json!({})));
        child.filter(|child| child.is_object()).ok_or_else(|| unparsed(format!("`{key}` is not an object")))
    }
    let mut config = parse_object(existing)?;
    let server = section(section(&mut config, servers)?, SERVER)?;
    let remove =
        |object: &mut Value, key: &str| object.as_object_mut().and_then(|object| object.shift_remove(key));
    for key in HTTP_KEYS.into_iter().filter(|key| fields.iter().all(|(kept, _)| kept != key)) {
        remove(server, key);
    }
    if let Some(env) = server.get_mut(variables) {
        for name in launcher.unset_variables() {
            remove(env, name);
        }
    }
    fields.into_iter().for_each(|(key, value)| server[key] = value);
    for (name, text) in &launcher.env {
        section(server, variables)?[name] = json!(text);
    }
    Ok(format!("{config:#}\n"))
}
