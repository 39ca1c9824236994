//! Codex's `config.toml`. It is edited here, since `codex mcp add` drops other servers' comments and keys.

use toml_edit::{DocumentMut, Item, Table, value};

use super::files::unparsed;
use super::launcher::{HTTP_KEYS, Launcher, SERVER, TARGET_KEYS};
use crate::mcp::LONG_WAIT_MS;

const CODEX_TIMEOUT_SECONDS: i64 = LONG_WAIT_MS as i64 / 1000 + 60;

pub fn with_server(existing: &str, launcher: &Launcher) -> Result<String, String> {
    fn section<'a>(parent: &'a mut Item, key: &str) -> Result<&'a mut Item, String> {
        let mut empty = Table::new();
        empty.set_implicit(true);
        let child = parent.as_table_like_mut().map(|parent| parent.entry(key).or_insert(empty.into()));
        child.filter(|child| child.is_table_like()).ok_or_else(|| unparsed(format!("`{key}` is not a table")))
    }
    let mut config: DocumentMut = existing.parse().map_err(unparsed)?;
    let server = section(section(config.as_item_mut(), "mcp_servers")?, SERVER)?;
    let remove = |table: &mut Item, key: &str| table.as_table_like_mut().and_then(|table| table.remove(key));
    for key in HTTP_KEYS {
        remove(server, key);
    }
    // Not `get_mut` on the item itself, which makes the key that it looks for.
    if let Some(env) = server.as_table_like_mut().and_then(|server| server.get_mut("env")) {
        for name in launcher.unset_variables() {
            remove(env, name);
        }
    }
    server["command"] = value(&launcher.command);
    server["args"] = value(launcher.args.iter().collect::<toml_edit::Array>());
    let limit =
        server.get("tool_timeout_sec").and_then(|it| it.as_float().or(it.as_integer().map(|it| it as f64)));
    if limit.is_none_or(|seconds| seconds < CODEX_TIMEOUT_SECONDS as f64) {
        server["tool_timeout_sec"] = value(CODEX_TIMEOUT_SECONDS);
    }
    for (name, text) in &launcher.env {
        section(server, "env")?[name] = value(text);
    }
    Ok(config.to_string())
}

/// What its entry starts or reaches. Empty if there is none.
pub fn target(existing: &str) -> Result<String, String> {
    let config: DocumentMut = existing.parse().map_err(unparsed)?;
    let value = |key| config.get("mcp_servers")?.get(SERVER)?.get(key).map(Item::to_string);
    Ok(TARGET_KEYS.into_iter().filter_map(value).collect())
}

/// `None` if it has no entry of ours.
pub fn without_server(existing: &str) -> Result<Option<String>, String> {
    let mut config: DocumentMut = existing.parse().map_err(unparsed)?;
    let servers = config.as_table_mut().get_mut("mcp_servers").and_then(Item::as_table_like_mut);
    let Some(removed) = servers.and_then(|servers| servers.remove(SERVER)) else { return Ok(None) };
    // Comments above the entry are the user's, and may be about something else.
    let above =
        removed.as_table().and_then(|table| table.decor().prefix()?.as_str()).filter(|it| it.contains('#'));
    Ok(Some(config.to_string() + above.unwrap_or_default()))
}
