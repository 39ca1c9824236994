//! Prints a client's entry, or writes it.

use super::files::{read, save};
use super::launcher::{Launcher, SERVER};
use super::{claude, codex, json_entry};
use crate::cli::prelude::*;
use crate::home::{absolute, env};
use crate::shell::{AS_NODE, Shell};

const ALLOWING: &str = "\
Claude Code asks before each call. To allow them all, add \"mcp__dsh\" to permissions.allow in its
settings.json, or with /permissions. `claude -p` needs --allowedTools mcp__dsh.";

const HOLDS_THE_APP: &str = "\
No Node was found, so this entry runs the desktop app's own executable. On Windows the app cannot
update while the client is open. To avoid that, install Node and run this again.";

/// Connect Claude Code, Codex, Cursor or another MCP client
#[derive(clap::Args)]
#[command(after_help = example("setup claude --write"))]
pub struct Args {
    /// The program that is to delegate to DSH
    #[arg(value_name = "CLIENT")]
    client: McpClient,
    /// Change the client's configuration, instead of printing what to add
    #[arg(long)]
    write: bool,
    /// Do not let the client start DSH in the background when it is closed
    #[arg(long)]
    no_start: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum McpClient {
    Claude,
    Codex,
    Cursor,
    Opencode,
    #[value(alias = "other")]
    Generic,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let (client, write, may_start) = (self.client, self.write, !self.no_start);
        if let Some(name) = app.client.named.as_ref().filter(|_| !app.client.token_path(None).exists()) {
            let why =
                format!("there is no client named \"{name}\"; add it first, with `dsh-rpc clients add`");
            return Err(Failure(Exit::Failure, why));
        }
        let launcher = Launcher::new(app, matches!(client, McpClient::Claude | McpClient::Codex), may_start);
        if launcher.env.contains_key(AS_NODE) {
            app.console.note(HOLDS_THE_APP);
        }
        let in_dir = |variable, default, file| {
            absolute(env(variable).as_deref().unwrap_or(default).as_ref()).join(file)
        };
        let with_server = match client {
            McpClient::Codex => codex::with_server,
            McpClient::Opencode => json_entry::with_opencode_server,
            _ => json_entry::with_server,
        };
        let entry = || with_server("", &launcher).map_err(|why| Failure(Exit::Failure, why));
        let file = match client {
            McpClient::Claude => in_dir("CLAUDE_CONFIG_DIR", "~", ".claude.json"),
            McpClient::Codex => in_dir("CODEX_HOME", "~/.codex", "config.toml"),
            McpClient::Cursor => absolute("~/.cursor/mcp.json".as_ref()),
            McpClient::Opencode => {
                let plain = in_dir("XDG_CONFIG_HOME", "~/.config", "opencode").join("opencode.json");
                Some(plain.with_extension("jsonc"))
                    .filter(|it| it.exists() && !plain.exists())
                    .unwrap_or(plain)
            }
            McpClient::Generic if write => {
                return Err(Failure(
                    Exit::Usage,
                    "this client's file is not known; leave --write out, and add the entry yourself".into(),
                ));
            }
            McpClient::Generic => {
                app.console.note("Add this to your client's list of MCP servers:");
                return app.console.line(entry()?.trim());
            }
        };
        if write {
            match client {
                McpClient::Claude => claude::write(&file, launcher),
                _ => read(&file)
                    .and_then(|text| with_server(&text, &launcher))
                    .and_then(|text| save(&file, &text)),
            }
            .map_err(|why| Failure(Exit::Failure, format!("cannot set up {}: {why}", file.display())))?;
            app.console.line(format!(
                "registered \"{SERVER}\" in {}; restart the client to use it",
                file.display()
            ))?;
        } else if client == McpClient::Claude {
            app.console.note("Run this, or repeat this command with --write:");
            app.console
                .line(format!("claude {}", Shell::NATIVE.command(&claude::add_arguments(&launcher))))?;
        } else {
            app.console
                .note(&format!("Add this to {}, or repeat this command with --write:", file.display()));
            app.console.line(entry()?.trim())?;
        }
        if client == McpClient::Claude {
            app.console.note(ALLOWING);
        }
        Ok(Exit::Success)
    }
}
