//! `dsh-rpc setup`: registers the MCP server with Claude Code, Codex or Cursor.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::{Value, json};
use toml_edit::{DocumentMut, Item, Table, value};

use super::app::App;
use super::args::McpClient;
use super::exit::{Exit, Failure, Ran};
use crate::doors::mcp::LONG_WAIT_MS;
use crate::home::{self, Home, absolute, env};
use crate::shell::Shell;
use crate::text::decode;

const SERVER: &str = "dsh";
const CODEX_TIMEOUT_SECONDS: i64 = LONG_WAIT_MS as i64 / 1000 + 60;
/// These say which DSH to reach, so one that an earlier setup left behind must go.
const VARIABLES: [&str; 3] = ["DSH_HOME", "DSH_RPC_PROFILE", "DSH_RPC_URL"];
/// Left from an entry for the HTTP server, these would make a client refuse the command or ignore it.
const HTTP_KEYS: [&str; 6] =
    ["type", "url", "headers", "http_headers", "env_http_headers", "bearer_token_env_var"];

/// How a client starts the server.
struct Launcher {
    command: String,
    args: Vec<String>,
    /// Clients pass on little of their own environment.
    env: BTreeMap<String, String>,
}

impl App {
    pub(super) fn setup(&self, client: McpClient, write: bool) -> Ran {
        let launcher = self.launcher(client);
        let in_dir = |variable, default, file| {
            absolute(env(variable).as_deref().unwrap_or(default).as_ref()).join(file)
        };
        let file = match client {
            McpClient::Claude => in_dir("CLAUDE_CONFIG_DIR", "~", ".claude.json"),
            McpClient::Codex => in_dir("CODEX_HOME", "~/.codex", "config.toml"),
            McpClient::Cursor => absolute(Path::new("~/.cursor/mcp.json")),
        };
        if write {
            match client {
                McpClient::Claude => write_claude(&file, launcher),
                McpClient::Codex => write_codex(&file, &launcher),
                McpClient::Cursor => read(&file)
                    .and_then(|text| cursor_config(&text, &launcher))
                    .and_then(|it| save(&file, &it)),
            }
            .map_err(|why| Failure(Exit::Failure, format!("cannot set up {}: {why}", file.display())))?;
            return self.console.line(format!(
                "registered \"{SERVER}\" in {}; restart the client to use it",
                file.display()
            ));
        }
        let add_to_file = format!("Add this to {}", file.display());
        let (how, text) = match client {
            McpClient::Claude => {
                let arguments = Shell::NATIVE.command(&launcher.add_arguments(&["--scope", "user"]));
                ("Run this".into(), Ok(format!("claude {arguments}")))
            }
            McpClient::Codex => (add_to_file, codex_config("", &launcher)),
            McpClient::Cursor => (add_to_file, cursor_config("", &launcher)),
        };
        self.console.note(&format!("{how}, or repeat this command with --write:"));
        self.console.line(text.map_err(|why| Failure(Exit::Failure, why))?.trim())
    }

    fn launcher(&self, client: McpClient) -> Launcher {
        let text = |path: PathBuf| path.to_string_lossy().into_owned();
        let mut args = vec![text(self.installation.package_dir.join("bin").join("dsh-rpc-mcp.mjs"))];
        if !matches!(client, McpClient::Cursor) {
            args.extend(["--wait-ms".into(), LONG_WAIT_MS.to_string()]);
        }
        let values = [
            Home::custom_root().filter(|root| *root != absolute(Path::new("~/.dsh"))).map(text),
            self.client.profile.clone().or_else(|| env("DSH_RPC_PROFILE")),
            self.client.url.clone(),
        ];
        let env = VARIABLES
            .into_iter()
            .zip(values)
            .filter_map(|(name, value)| Some((name.into(), value?)))
            .collect();
        Launcher { command: text(self.installation.node.clone()), args, env }
    }
}

impl Launcher {
    fn unset_variables(&self) -> impl Iterator<Item = &str> {
        VARIABLES.into_iter().filter(|name| !self.env.contains_key(*name))
    }

    fn add_arguments(&self, options: &[&str]) -> Vec<String> {
        let start = ["mcp", "add"].into_iter().chain(options.iter().copied()).chain([SERVER]).map(Into::into);
        let env = self.env.iter().flat_map(|(name, value)| ["--env".into(), format!("{name}={value}")]);
        start.chain(env).chain(["--".into(), self.command.clone()]).chain(self.args.clone()).collect()
    }
}

fn write_claude(file: &Path, mut launcher: Launcher) -> Result<(), String> {
    // Parsed first, because Claude Code resets a file that it cannot read.
    let text = read(file)?;
    let config = parse_object(&text)?;
    let claude =
        Program::find("claude").ok_or("`claude` is not on PATH; install it, or run this without --write")?;
    if std::fs::read(file).is_ok_and(|bytes| bytes != text.as_bytes()) {
        // It cannot read UTF-16 either.
        save(file, &text)?;
    }
    if let Some(old) = config["mcpServers"].get(SERVER) {
        let theirs = old["env"]
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, _)| !VARIABLES.contains(&name.as_str()));
        launcher.env.extend(theirs.filter_map(|(name, text)| Some((name.clone(), text.as_str()?.into()))));
        // Its `add` refuses a name that is taken.
        claude.run(&["mcp", "remove", "--scope", "user", SERVER].map(Into::into))?;
    }
    claude.run(&launcher.add_arguments(&["--scope", "user"]))
}

fn write_codex(file: &Path, launcher: &Launcher) -> Result<(), String> {
    let text = read(file)?;
    // Tried first, so that a file that cannot take the entry is left as it is.
    codex_config(&text, launcher)?;
    // `codex mcp add` would wipe what the user added to our entry, and cannot set the time limit.
    // The Codex app and editor extension read the same file, and put no command on PATH.
    let is_new = parse_toml(&text)?.get("mcp_servers").and_then(|servers| servers.get(SERVER)).is_none();
    if let Some(codex) = Program::find("codex").filter(|_| is_new) {
        save(file, &text)?;
        codex.run(&launcher.add_arguments(&[]))?;
    }
    save(file, &codex_config(&read(file)?, launcher)?)
}

fn codex_config(existing: &str, launcher: &Launcher) -> Result<String, String> {
    fn section<'a>(parent: &'a mut Item, key: &str) -> Result<&'a mut Item, String> {
        let mut empty = Table::new();
        empty.set_implicit(true);
        let child = parent.as_table_like_mut().map(|parent| parent.entry(key).or_insert(empty.into()));
        child.filter(|child| child.is_table_like()).ok_or_else(|| unparsed(format!("`{key}` is not a table")))
    }
    let mut config = parse_toml(existing)?;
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

fn cursor_config(existing: &str, launcher: &Launcher) -> Result<String, String> {
    fn section<'a>(parent: &'a mut Value, key: &str) -> Result<&'a mut Value, String> {
        let child = parent.as_object_mut().map(|parent| parent.entry(key).or_insert(json!({})));
        child.filter(|child| child.is_object()).ok_or_else(|| unparsed(format!("`{key}` is not an object")))
    }
    let mut config = parse_object(existing)?;
    let server = section(section(&mut config, "mcpServers")?, SERVER)?;
    let remove =
        |object: &mut Value, key: &str| object.as_object_mut().and_then(|object| object.shift_remove(key));
    for key in HTTP_KEYS {
        remove(server, key);
    }
    if let Some(env) = server.get_mut("env") {
        for name in launcher.unset_variables() {
            remove(env, name);
        }
    }
    server["command"] = json!(launcher.command);
    server["args"] = json!(launcher.args);
    for (name, text) in &launcher.env {
        section(server, "env")?[name] = json!(text);
    }
    Ok(format!("{config:#}\n"))
}

fn unparsed(why: impl ToString) -> String {
    format!(
        "it was left untouched, because it cannot be parsed: {}. Mend it, or edit it by hand",
        why.to_string().trim()
    )
}

fn parse_object(text: &str) -> Result<Value, String> {
    serde_json::from_str(if text.trim().is_empty() { "{}" } else { text })
        .map(Value::Object)
        .map_err(unparsed)
}

fn parse_toml(text: &str) -> Result<DocumentMut, String> {
    text.parse().map_err(unparsed)
}

fn read(file: &Path) -> Result<String, String> {
    match std::fs::read(file) {
        Ok(bytes) => Ok(decode(&bytes).map_err(|error| unparsed(format!("it {error}")))?.into()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(error.to_string()),
    }
}

/// Writes through a link, as dotfile managers need, and keeps the file's permissions.
fn save(file: &Path, text: &str) -> Result<(), String> {
    let file = dunce::canonicalize(file).unwrap_or_else(|_| file.into());
    let permissions = file.metadata().map(|old| old.permissions());
    let restore = |()| permissions.map_or(Ok(()), |old| std::fs::set_permissions(&file, old));
    home::publish(&file, text.as_bytes()).and_then(restore).map_err(|error| error.to_string())
}

/// A client's own command.
struct Program(PathBuf);

impl Program {
    fn find(name: &str) -> Option<Self> {
        // `which` also finds the `.cmd` shims that npm installs on Windows.
        which::which(name).ok().map(Self)
    }

    fn run(&self, args: &[String]) -> Result<(), String> {
        let failed = |why: &str| format!("{} failed: {}", self.0.display(), why.trim());
        let output = std::process::Command::new(&self.0)
            .args(args)
            .stdin(Stdio::null())
            .output()
            .map_err(|error| failed(&error.to_string()))?;
        if output.status.success() {
            return Ok(());
        }
        Err(failed(&String::from_utf8_lossy(&[output.stderr, output.stdout].concat())))
    }
}
