//! Codex's `config.toml`. It is edited here, since `codex mcp add` drops other servers' comments and keys.

use toml_edit::{DocumentMut, Item, Table, value};

use super::entry::Entry;
use super::error::{Cause, unparsed};
use super::launcher::{HTTP_KEYS, Launcher, SERVER, TOKEN};
use crate::mcp::LONG_WAIT_MS;

const CODEX_TIMEOUT_SECONDS: i64 = LONG_WAIT_MS as i64 / 1000 + 60;
const APPROVAL_MODE: &str = "default_tools_approval_mode";
const WITHOUT_ASKING: &str = "approve";

/// Without `allow`, an approval mode that the entry has stays as it is.
pub fn with_server(existing: &str, launcher: &Launcher, allow: bool) -> Result<String, Cause> {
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
    if allow {
        server[APPROVAL_MODE] = value(WITHOUT_ASKING);
    }
    for (name, text) in &launcher.env {
        section(server, "env")?[name] = value(text);
    }
    Ok(config.to_string())
}

pub fn entry(existing: &str) -> Result<Option<Entry>, Cause> {
    let Some(server) = server_in(existing)? else { return Ok(None) };
    let text = |item: Option<&Item>| item?.as_str().map(String::from);
    let variable = |name| text(server.get("env")?.get(name));
    let args = server.get("args").and_then(Item::as_array).into_iter().flatten();
    let args = args.filter_map(|arg| arg.as_str().map(String::from));
    Ok(Some(Entry {
        words: text(server.get("command")).into_iter().chain(args).collect(),
        url: text(server.get("url")),
        dsh_home: variable("DSH_HOME"),
        has_token: variable(TOKEN).is_some(),
    }))
}

pub fn allows_the_tools(existing: &str) -> Result<bool, Cause> {
    let server = server_in(existing)?;
    Ok(server.is_some_and(|server| server.get(APPROVAL_MODE).and_then(Item::as_str) == Some(WITHOUT_ASKING)))
}

/// `None` if it has no such entry.
pub fn without_server(existing: &str) -> Result<Option<String>, Cause> {
    let mut config: DocumentMut = existing.parse().map_err(unparsed)?;
    let servers = config.as_table_mut().get_mut("mcp_servers").and_then(Item::as_table_like_mut);
    let Some(removed) = servers.and_then(|servers| servers.remove(SERVER)) else { return Ok(None) };
    // Comments above the entry are the user's, and may be about something else.
    let above =
        removed.as_table().and_then(|table| table.decor().prefix()?.as_str()).filter(|it| it.contains('#'));
    Ok(Some(config.to_string() + above.unwrap_or_default()))
}

fn server_in(existing: &str) -> Result<Option<Item>, Cause> {
    let config: DocumentMut = existing.parse().map_err(unparsed)?;
    Ok(config.get("mcp_servers").and_then(|servers| servers.get(SERVER)).cloned())
}

fn section<'a>(parent: &'a mut Item, key: &str) -> Result<&'a mut Item, Cause> {
    let mut empty = Table::new();
    empty.set_implicit(true);
    let child = parent.as_table_like_mut().map(|parent| parent.entry(key).or_insert(empty.into()));
    child.filter(|child| child.is_table_like()).ok_or_else(|| unparsed(format!("`{key}` is not a table")))
}
