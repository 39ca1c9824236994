//! What the settings panel shows.

use std::path::Path;

use serde::Serialize;

use super::as_person::AsPerson;
use crate::api::{Loss, TaskListParams, TokenSource, is_untested_host};
use crate::config::Config;
use crate::doors::rpc::{Server, Status};
use crate::engine::TaskTally;
use crate::home::absolute;
use crate::host::Environment;
use crate::shell::Shell;

/// The status, and what only a browser that is logged in to DSH may see.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Panel {
    #[serde(flatten)]
    status: Status,
    #[serde(flatten)]
    tasks: TaskTally,
    /// Why the tasks cannot be read. Their counts then mean nothing.
    read_problem: Option<String>,
    untested_host: Option<String>,
    lost: Vec<Loss>,
    /// The keys of the configuration that mean nothing, and are probably mistyped.
    unknown_keys: Vec<String>,
    commands: Commands,
    patch_row: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Commands {
    cli: String,
    example: String,
    setup: String,
}

pub async fn read(person: &AsPerson, server: &Server, config: &Config, environment: &Environment) -> Panel {
    Panel {
        status: server.status(),
        tasks: person.service.tally().await,
        read_problem: person.list(TaskListParams::default(), 1).await.err().map(|error| error.message),
        untested_host: environment.host_version.clone().filter(|version| is_untested_host(version)),
        lost: person.service.losses().await,
        unknown_keys: config.unknown_keys.clone(),
        commands: commands(person.service.ping().state.token_source, config, environment),
        patch_row: config.patch_row(),
    }
}

/// Each reaches this host from a fresh shell, whichever others are running.
fn commands(token_source: TokenSource, config: &Config, host: &Environment) -> Commands {
    let shell = Shell::NATIVE;
    let mut preamble = Vec::new();
    if absolute(&host.dsh_home) != absolute(Path::new("~/.dsh")) {
        preamble.push(shell.export("DSH_HOME", &shell.quote(&host.dsh_home.to_string_lossy())));
    }
    if let Some(profile) = &host.profile {
        preamble.push(shell.export("DSH_RPC_PROFILE", &shell.quote(profile)));
    }
    if !matches!(token_source, TokenSource::File | TokenSource::Generated) {
        preamble.push(asking_for_the_token(shell).into());
    }
    let runtime = &host.runtime;
    let node = if runtime.script.is_empty() && !runtime.is_electron {
        "node".into()
    } else {
        runtime.executable.to_string_lossy()
    };
    let script = host.package_dir.join("bin").join("dsh-rpc.mjs").to_string_lossy().into_owned();
    let cli = |words: &[&str]| {
        let command = shell.script(&node, runtime.is_electron, &[&[script.as_str()], words].concat());
        [preamble.as_slice(), &[command]].concat().join("; ")
    };
    // DSH's default preset may not be among the allowed ones.
    let allowed = config.allowed_permission_presets.iter().flatten();
    let preset = allowed
        .min_by_key(|preset| *preset != "read-only")
        .into_iter()
        .flat_map(|preset| ["--permission", preset]);
    let example: Vec<_> =
        ["ask"].into_iter().chain(preset).chain(["Describe this directory in one sentence"]).collect();
    Commands { cli: cli(&["ping"]), example: cli(&example), setup: cli(&["setup", "generic"]) }
}

/// A token in the command itself would stay in the shell's history, which a sandboxed task can read.
fn asking_for_the_token(shell: Shell) -> &'static str {
    match shell {
        Shell::Sh => "printf 'Token: ' >&2; read -r DSH_RPC_TOKEN; export DSH_RPC_TOKEN",
        Shell::Powershell => "$env:DSH_RPC_TOKEN = Read-Host 'Token'",
    }
}
