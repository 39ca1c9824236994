//! Prints a client's entry, or writes it.

use super::files::{read, save};
use super::launcher::{Launcher, SERVER};
use super::{claude, codex, json_entry};
use crate::cli::app::App;
use crate::cli::args::McpClient;
use crate::cli::exit::{Exit, Failure, Ran};
use crate::home::{absolute, env};
use crate::shell::{AS_NODE, Shell};

const ALLOWING: &str = "\
Claude Code asks before each call. To allow them all, add \"mcp__dsh\" to permissions.allow in its
settings.json, or with /permissions. `claude -p` needs --allowedTools mcp__dsh.";

const HOLDS_THE_APP: &str = "\
No Node was found, so this entry runs the desktop app's own executable. On Windows the app cannot
update while the client is open. To avoid that, install Node and run this again.";

impl App {
    pub(in crate::cli) fn setup(&self, client: McpClient, write: bool, may_start: bool) -> Ran {
        if let Some(name) = self.client.named.as_ref().filter(|_| !self.client.token_path(None).exists()) {
            let why =
                format!("there is no client named \"{name}\"; add it first, with `dsh-rpc clients add`");
            return Err(Failure(Exit::Failure, why));
        }
        let launcher = Launcher::new(self, matches!(client, McpClient::Claude | McpClient::Codex), may_start);
        if launcher.env.contains_key(AS_NODE) {
            self.console.note(HOLDS_THE_APP);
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
            // opencode merges this with an opencode.jsonc beside it, whose comments then stay untouched.
            McpClient::Opencode => in_dir("XDG_CONFIG_HOME", "~/.config", "opencode").join("opencode.json"),
            McpClient::Generic if write => {
                return Err(Failure(
                    Exit::Usage,
                    "this client's file is not known; leave --write out, and add the entry yourself".into(),
                ));
            }
            McpClient::Generic => {
                self.console.note("Add this to your client's list of MCP servers:");
                return self.console.line(entry()?.trim());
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
            self.console.line(format!(
                "registered \"{SERVER}\" in {}; restart the client to use it",
                file.display()
            ))?;
        } else if client == McpClient::Claude {
            self.console.note("Run this, or repeat this command with --write:");
            self.console
                .line(format!("claude {}", Shell::NATIVE.command(&claude::add_arguments(&launcher))))?;
        } else {
            self.console
                .note(&format!("Add this to {}, or repeat this command with --write:", file.display()));
            self.console.line(entry()?.trim())?;
        }
        if client == McpClient::Claude {
            self.console.note(ALLOWING);
        }
        Ok(Exit::Success)
    }
}
