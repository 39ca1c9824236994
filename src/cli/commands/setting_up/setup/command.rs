//! Prints a client's entry, writes it, or takes it away.

use std::path::{Path, PathBuf};

use super::clients::McpClient;
use super::launcher::{Launcher, SERVER};
use super::made::Made;
use super::{claude, skill};
use crate::cli::prelude::*;
use crate::home::{self, Home, env};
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
    /// Take away the entry and the skill that --write added
    #[arg(long, conflicts_with = "no_start")]
    remove: bool,
    /// Do not let the client start DSH in the background when it is closed
    #[arg(long)]
    no_start: bool,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let (client, file) = (self.client, self.client.file());
        let unknown = || {
            Failure(
                Exit::Usage,
                "this client's file is not known; leave --write and --remove out, and edit it yourself"
                    .into(),
            )
        };
        if self.remove {
            return remove(app, client, &file.ok_or_else(unknown)?);
        }
        if let Some(name) = app.client.named.as_ref().filter(|_| !app.client.token_path(None).exists()) {
            let why =
                format!("there is no client named \"{name}\"; add it first, with `dsh-rpc clients add`");
            return Err(Failure(Exit::Failure, why));
        }
        let token = app.client.token.clone().or_else(|| env("DSH_RPC_TOKEN"));
        let token = token.filter(|_| app.client.named.is_none());
        let token_file = token.as_ref().map(|_| token_file_of(client));
        let launcher = Launcher::new(
            app,
            matches!(client, McpClient::Claude | McpClient::Codex),
            !self.no_start,
            token_file,
        );
        if launcher.env.contains_key(AS_NODE) {
            app.console.note(HOLDS_THE_APP);
        }
        if self.write {
            write(app, client, &file.ok_or_else(unknown)?, launcher)?;
        } else if client == McpClient::Claude {
            app.console.note("Run this, or repeat this command with --write, which also installs a skill:");
            app.console
                .line(format!("claude {}", Shell::NATIVE.command(&claude::add_arguments(&launcher))))?;
        } else {
            app.console.note(&match file {
                Some(file) => format!("Add this to {}, or repeat this command with --write:", file.display()),
                None => "Add this to your client's list of MCP servers:".into(),
            });
            app.console
                .line(client.with_server("", &launcher).map_err(|why| Failure(Exit::Failure, why))?.trim())?;
        }
        if let Some(token) = token {
            keep_token(app, client, &token, self.write)?;
        }
        if client == McpClient::Claude {
            app.console.note(ALLOWING);
        }
        Ok(Exit::Success)
    }
}

/// A client passes on no token of yours, and a sandboxed task can read its configuration. So the token
/// goes where the bridge's own secrets are.
fn keep_token(app: &App, client: McpClient, token: &str, may_replace: bool) -> Ran<()> {
    let file = token_file_of(client);
    // An entry that is in use may read it.
    if !may_replace && home::read_token_file(&file).is_ok_and(|kept| kept != token) {
        let note = format!(
            "The entry reads its token from {}, which holds another. Delete that file and run this again to replace it.",
            file.display()
        );
        app.console.note(&note);
        return Ok(());
    }
    home::publish(&file, token.as_bytes()).map_err(|error| cannot("write", &file)(error.to_string()))?;
    app.console.note(&format!("The entry reads your token from {}.", file.display()));
    Ok(())
}

fn token_file_of(client: McpClient) -> PathBuf {
    Home::from_env().dir().join(format!("token-for-{client:?}").to_lowercase())
}

fn write(app: &App, client: McpClient, file: &Path, launcher: Launcher) -> Ran {
    let mut made = Made::load();
    client.register(file, launcher, &mut made).map_err(cannot("set up", file))?;
    let skill_file = client.skill_file();
    skill_file.iter().for_each(|file| made.note_missing(file));
    made.save();
    app.console
        .line(format!("registered \"{SERVER}\" in {}; restart the client to use it", file.display()))?;
    match skill_file {
        Some(file) => app.console.line(skill::install(&file).map_err(cannot("write", &file))?),
        None => Ok(Exit::Success),
    }
}

fn remove(app: &App, client: McpClient, file: &Path) -> Ran {
    let mut made = Made::load();
    let was_there = client.unregister(file, &mut made).map_err(cannot("change", file))?;
    made.remove_empty_folders_of(file);
    let _ = std::fs::remove_file(token_file_of(client));
    app.console.line(match was_there {
        true => format!("removed \"{SERVER}\" from {}", file.display()),
        false => format!("{} has no \"{SERVER}\" of this plugin's to remove", file.display()),
    })?;
    if let Some(file) = client.skill_file() {
        app.console.lines(skill::remove(&file).map_err(cannot("remove", &file))?.iter())?;
        made.take(&file);
        made.remove_empty_folders_of(&file);
    }
    made.save();
    Ok(Exit::Success)
}

fn cannot(act: &str, file: &Path) -> impl FnOnce(String) -> Failure {
    move |why| Failure(Exit::Failure, format!("cannot {act} {}: {why}", file.display()))
}
