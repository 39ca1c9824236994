//! Prints a client's entry, writes it, or takes it away.

use std::path::Path;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use crate::cli::prelude::*;
use crate::home::{self, Home, env};
use crate::setup::{self, Launcher, McpClient, Node, Reach, SetupError};
use crate::shell::{AS_NODE, Shell};

const GENERIC: &str = "generic";

const ALLOWING: &str = "\
Claude Code asks before each call. To allow them all, pass --write --allow, which adds \"mcp__dsh\" to
permissions.allow in its settings.json. Otherwise `claude -p` needs --allowedTools mcp__dsh.";

const HOLDS_THE_APP: &str = "\
No Node was found, so this entry runs the desktop app's own executable. On Windows the app cannot
update while the client is open. To avoid that, install Node and run this again.";

/// Connect Claude Code, Codex, Cursor or another MCP client
#[derive(clap::Args)]
#[command(after_help = example("setup claude --write"))]
pub struct Args {
    /// The program that is to delegate to DSH
    #[arg(value_name = "CLIENT", value_parser = client_parser())]
    client: Choice,
    /// Change the client's configuration, instead of printing what to add
    #[arg(long)]
    write: bool,
    /// Also let Claude Code or Codex call the tools without asking each time
    #[arg(long)]
    allow: bool,
    /// Take away all that --write added
    #[arg(long, conflicts_with_all = ["no_start", "allow"])]
    remove: bool,
    /// Do not let the client start DSH in the background when it is closed
    #[arg(long)]
    no_start: bool,
}

/// `None` is any other client, whose entry can only be printed.
#[derive(Clone, Copy)]
struct Choice(Option<McpClient>);

fn client_parser() -> impl TypedValueParser<Value = Choice> {
    let known = McpClient::ALL.map(|client| PossibleValue::new(client.name()));
    let names = known.into_iter().chain([PossibleValue::new(GENERIC).alias("other")]);
    PossibleValuesParser::new(names)
        .map(|name| Choice(McpClient::ALL.into_iter().find(|client| client.name() == name)))
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let Choice(client) = self.client;
        let home = Home::from_env();
        if client.is_none() && (self.write || self.remove) {
            let why = "this client's file is not known; leave --write and --remove out, and edit it yourself";
            return Err(Failure(Exit::Usage, why.into()));
        }
        if self.allow && !client.is_some_and(McpClient::can_allow) {
            let why =
                "--allow is for claude and codex; leave it out, and allow the tools in the client itself";
            return Err(Failure(Exit::Usage, why.into()));
        }
        if let Some(client) = client
            && self.remove
        {
            return app.console.lines(setup::disconnect(client, &home).map_err(failed)?.iter());
        }
        if let Some(name) = &app.client.named
            && !app.client.token_path(None).exists()
        {
            let why =
                format!("there is no client named \"{name}\"; add it first, with `dsh-rpc clients add`");
            return Err(Failure(Exit::Failure, why));
        }

        let token = match app.client.named {
            Some(_) => None,
            None => app.client.token.clone().or_else(|| env("DSH_RPC_TOKEN")),
        };
        let token_file = setup::token_file(&home, client.map_or(GENERIC, McpClient::name));
        let launcher = self.launcher(app, token.as_ref().map(|_| token_file.as_path()));
        match client {
            Some(client) if self.write => {
                let done = setup::connect(client, &home, &launcher, self.allow).map_err(failed)?;
                app.console.lines(done.iter())?
            }
            _ => self.print(app, &launcher)?,
        };
        if let Some(token) = token {
            keep_token(app, &token_file, &token, self.write)?;
        }
        if client == Some(McpClient::Claude) && !(self.write && self.allow) {
            app.console.note(ALLOWING);
        }
        Ok(Exit::Success)
    }

    fn launcher(&self, app: &App, token_file: Option<&Path>) -> Launcher {
        let running_in = &app.installation.node;
        let node = if env(AS_NODE).is_some() { Node::for_app(running_in) } else { Node::at(running_in) };
        if node.is_an_app {
            app.console.note(HOLDS_THE_APP);
        }
        let reach = Reach {
            dsh_home: Home::custom_root(),
            profile: app.client.profile.clone().or_else(|| env("DSH_RPC_PROFILE")),
            url: app.client.url.clone(),
            named_client: app.client.named.clone(),
            token_file: token_file.map(Into::into),
            may_start: !self.no_start,
        };
        let may_wait_long = self.client.0.is_some_and(McpClient::may_wait_long);
        Launcher::new(&node, &app.installation.package_dir, reach, may_wait_long)
    }

    fn print(&self, app: &App, launcher: &Launcher) -> Ran {
        let Choice(client) = self.client;
        if client == Some(McpClient::Claude) {
            app.console.note("Run this, or repeat this command with --write, which also installs a skill:");
            let arguments = setup::claude_arguments(launcher);
            return app.console.line(format!("claude {}", Shell::NATIVE.command(&arguments)));
        }
        app.console.note(&match client.map(McpClient::file) {
            Some(file) => format!("Add this to {}, or repeat this command with --write:", file.display()),
            None => "Add this to your client's list of MCP servers:".into(),
        });
        // Most other clients read the same form as Cursor.
        let entry = client.unwrap_or(McpClient::Cursor).with_server("", launcher, self.allow);
        app.console.line(entry.map_err(|cause| Failure(Exit::Failure, cause.to_string()))?.trim())
    }
}

fn keep_token(app: &App, file: &Path, token: &str, may_replace: bool) -> Ran<()> {
    // An entry that is in use may read it.
    if !may_replace && home::read_token_file(file).is_ok_and(|kept| kept != token) {
        let note = format!(
            "The entry reads its token from {}, which holds another. Delete that file and run this again to replace it.",
            file.display()
        );
        app.console.note(&note);
        return Ok(());
    }
    setup::keep_token(file, token).map_err(failed)?;
    app.console.note(&format!("The entry reads your token from {}.", file.display()));
    Ok(())
}

fn failed(error: SetupError) -> Failure {
    Failure(Exit::Failure, error.to_string())
}
