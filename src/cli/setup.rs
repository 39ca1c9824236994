//! `dsh-rpc setup`: registers the MCP server with Claude Code, Codex or Cursor.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::{Value, json};
use toml_edit::{DocumentMut, Item, Table, value};

use super::args::McpClient;
use super::{App, Exit, Failure, Ran};
use crate::home::{self, Home, absolute, env};
use crate::shell::Shell;
use crate::text::decode;

const SERVER: &str = "dsh";
/// For clients whose own limit is longer, or can be set. A 20-minute task then takes two calls.
const LONG_WAIT_MS: u32 = 600_000;
const CODEX_TIMEOUT_SECONDS: i64 = 660;

/// How a client starts the server.
struct Launcher {
    command: String,
    args: Vec<String>,
    /// Clients pass on little of their own environment.
    env: BTreeMap<&'static str, String>,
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
                McpClient::Claude => write_claude(&file, &launcher),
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
            McpClient::Claude => (
                "Run this".into(),
                Ok(Shell::NATIVE.command(&launcher.add_command("claude", &["--scope", "user"]))),
            ),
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
        let variables = [
            ("DSH_HOME", Home::custom_root().filter(|root| *root != absolute(Path::new("~/.dsh"))).map(text)),
            ("DSH_RPC_PROFILE", self.client.profile.clone().or_else(|| env("DSH_RPC_PROFILE"))),
            ("DSH_RPC_URL", self.client.url.clone()),
        ];
        let env = variables.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        Launcher { command: text(self.installation.node.clone()), args, env }
    }
}

impl Launcher {
    fn add_command(&self, program: &str, options: &[&str]) -> Vec<String> {
        let start = [program, "mcp", "add"]
            .into_iter()
            .chain(options.iter().copied())
            .chain([SERVER])
            .map(Into::into);
        let env = self.env.iter().flat_map(|(name, value)| ["--env".into(), format!("{name}={value}")]);
        start.chain(env).chain(["--".into(), self.command.clone()]).chain(self.args.clone()).collect()
    }
}

fn write_claude(file: &Path, launcher: &Launcher) -> Result<(), String> {
    // Parsed first, because Claude Code resets a file that it cannot read.
    if parse_object(&read(file)?)?["mcpServers"].get(SERVER).is_some() {
        run(&["claude", "mcp", "remove", "--scope", "user", SERVER].map(Into::into))?;
    }
    run(&launcher.add_command("claude", &["--scope", "user"]))
}

fn write_codex(file: &Path, launcher: &Launcher) -> Result<(), String> {
    // `codex mcp add` cannot set the time limit, and would wipe what the user added to our entry.
    if parse_toml(&read(file)?)?.get("mcp_servers").and_then(|servers| servers.get(SERVER)).is_none() {
        run(&launcher.add_command("codex", &[]))?;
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
    server["command"] = value(&launcher.command);
    server["args"] = value(launcher.args.iter().collect::<toml_edit::Array>());
    server["tool_timeout_sec"] = value(CODEX_TIMEOUT_SECONDS);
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

fn run(words: &[String]) -> Result<(), String> {
    let [name, args @ ..] = words else { return Ok(()) };
    // `which` also finds the `.cmd` shims that npm installs on Windows.
    let program = which::which(name)
        .map_err(|_| format!("`{name}` is not on PATH; install it, or run this without --write"))?;
    let output = std::process::Command::new(program)
        .args(args)
        .stdin(Stdio::null())
        .output()
        .map_err(|error| error.to_string())?;
    if output.status.success() {
        return Ok(());
    }
    Err(format!(
        "`{name}` failed: {}",
        String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).trim()
    ))
}
