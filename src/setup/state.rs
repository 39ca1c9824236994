//! Whether a client is connected, as its files have it now.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::clients::McpClient;
use super::entry::Entry;
use super::error::Cause;
use super::files::read;
use super::launcher::server_script;
use super::{claude, codex};
use crate::home::{Home, absolute};
use crate::paths::real;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    NotConnected,
    Connected,
    /// Its entry starts another installation, reaches another home, or names a Node that is gone.
    Elsewhere,
    /// Its entry keeps a token where a sandboxed task can read it, or calls a port that may move.
    Unsafe,
    /// Another program has the entry's name.
    NameTaken,
    Unreadable,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Standing {
    client: McpClient,
    file: PathBuf,
    state: State,
    /// Why its file is unreadable.
    problem: Option<String>,
    can_allow: bool,
    /// It calls the tools without asking.
    is_allowed: bool,
}

/// `home` and `package_dir` are those of the installation that asks. It blocks.
pub fn standing(client: McpClient, home: &Home, package_dir: &Path) -> Standing {
    let file = client.file();
    let (state, problem) = match read(&file).and_then(|contents| client.entry(&contents.text)) {
        Ok(None) => (State::NotConnected, None),
        Ok(Some(entry)) => (state_of(&entry, home, package_dir), None),
        Err(Cause::Unparsed(why)) => (State::Unreadable, Some(why)),
        Err(cause) => (State::Unreadable, Some(cause.to_string())),
    };
    let is_allowed = is_allowed(client).unwrap_or(false);
    Standing { client, file, state, problem, can_allow: client.can_allow(), is_allowed }
}

fn state_of(entry: &Entry, home: &Home, package_dir: &Path) -> State {
    if entry.is_another_programs(home) {
        return State::NameTaken;
    }
    if entry.url.is_some() || entry.has_token {
        return State::Unsafe;
    }
    let is_same = |one: &Path, other: &Path| real(one).is_ok_and(|one| real(other).is_ok_and(|it| it == one));
    let Some(program) = entry.words.first().map(Path::new) else { return State::NotConnected };
    let script = server_script(package_dir);
    let starts_ours = entry.words.iter().any(|word| is_same(word.as_ref(), &script));
    let has_its_program = !program.is_absolute() || program.exists();
    let reaches_this_home = match &entry.dsh_home {
        Some(root) => is_same(&absolute(root.as_ref()), home.root()),
        None => home.is_found_by_default(),
    };
    if starts_ours && has_its_program && reaches_this_home { State::Connected } else { State::Elsewhere }
}

fn is_allowed(client: McpClient) -> Result<bool, Cause> {
    match client.rules_file() {
        Some(rules) => Ok(claude::missing_rule_parts(&read(&rules)?.text)?.is_empty()),
        None if client == McpClient::Codex => codex::allows_the_tools(&read(&client.file())?.text),
        None => Ok(false),
    }
}
