//! From arguments to an exit code.

use clap::error::{ContextKind, ErrorKind};
use clap::{Command, CommandFactory, FromArgMatches};

use super::app::{App, Installation};
use super::args::{Cli, McpCli};
use super::exit::{Exit, Failure, Ran};
use super::output::console::Console;
use super::{argument_order, help};
use crate::client::Client;

pub fn run(args: Vec<String>, installation: Installation) -> u8 {
    let console = Console::new("dsh-rpc");
    let root = help::command();
    let args = argument_order::command_first(&root, args);
    let Cli { command, client, json, verbose } = match parse(&console, root, args) {
        Ok(cli) => cli,
        Err(exit) => return exit.code(),
    };
    let app = App {
        client: Client {
            name: Some("cli".into()),
            directory: current_directory(),
            relay: Some(installation.relay()),
            ..client
        },
        console: console.into(),
        command_line: help::command,
        json,
        verbose,
        installation,
    };
    let Some(command) = command else {
        return app
            .console
            .finish(app.console.line(help::command().render_help().to_string().trim_end()))
            .code();
    };
    block_on(&app.console, async {
        tokio::select! {
            // First, so that it is listening before the command says anything.
            biased;
            Ok(()) = tokio::signal::ctrl_c() => Err(app.console.interrupted()),
            Some(()) = terminated() => Err(app.console.interrupted()),
            ran = command.run(&app) => ran,
        }
    })
}

pub fn run_mcp(args: Vec<String>, installation: Installation) -> u8 {
    let console = Console::new("dsh-rpc-mcp");
    match parse(&console, McpCli::command(), args) {
        Ok(McpCli { client, wait_ms }) => block_on(&console, async {
            let client =
                Client { directory: current_directory(), relay: Some(installation.relay()), ..client };
            crate::mcp::serve_stdio(client, wait_ms).await.map_err(|why| Failure(Exit::Failure, why))?;
            Ok(Exit::Success)
        }),
        Err(exit) => exit.code(),
    }
}

fn current_directory() -> Option<String> {
    std::env::current_dir().ok()?.into_os_string().into_string().ok()
}

/// A calling agent's shell tool sends this at its time limit.
async fn terminated() -> Option<()> {
    #[cfg(unix)]
    return tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()).ok()?.recv().await;
    #[cfg(windows)]
    tokio::signal::windows::ctrl_break().ok()?.recv().await
}

fn parse<P: FromArgMatches>(console: &Console, command: Command, args: Vec<String>) -> Result<P, Exit> {
    let matches = command.try_get_matches_from(std::iter::once(console.program.to_owned()).chain(args));
    matches.and_then(|matches| P::from_arg_matches(&matches)).map_err(|error| {
        let text = error.to_string();
        let text = text.trim_end();
        let usage = |why: &str| Err(Failure(Exit::Usage, why.into()));
        console.finish(match (error.kind(), tip_for(&error)) {
            _ if !error.use_stderr() => console.line(text),
            (_, Some(tip)) => usage(&tip),
            (ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand, _) => {
                console.note(text);
                Ok(Exit::Usage)
            }
            _ => usage(text.strip_prefix("error: ").unwrap_or(text)),
        })
    })
}

/// For a command that is one of `tasks`, or a prompt without `ask`.
fn tip_for(error: &clap::Error) -> Option<String> {
    let word =
        error.get(ContextKind::InvalidSubcommand).filter(|_| error.kind() == ErrorKind::InvalidSubcommand)?;
    let word = word.to_string();
    let tip = if Cli::command().find_subcommand("tasks")?.find_subcommand(&word).is_some() {
        format!("dsh-rpc tasks {word}")
    } else if word.contains(' ') || !word.is_ascii() {
        "dsh-rpc ask \"…\"".into()
    } else {
        return None;
    };
    Some(format!("unrecognized subcommand '{word}'; did you mean: {tip}"))
}

fn block_on(console: &Console, program: impl Future<Output = Ran>) -> u8 {
    let ran = tokio::runtime::Builder::new_current_thread().enable_all().build().map(|runtime| {
        let ran = runtime.block_on(program);
        // Waiting would hang on a thread that is still reading stdin.
        runtime.shutdown_background();
        ran
    });
    console.finish(ran.unwrap_or_else(|error| Err(Failure(Exit::Failure, error.to_string())))).code()
}
