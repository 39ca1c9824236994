//! What the settings panel shows.

use std::path::Path;

use serde::Serialize;

use super::as_person::AsPerson;
use crate::api::methods::{ListClients, Permissions};
use crate::api::{
    Loss, NamedClient, NoParams, PingResult, RpcResult, TaskListParams, TokenSource, is_untested_host,
};
use crate::config::Config;
use crate::core::policy::presets::{Presets, SANDBOXED};
use crate::doors::rpc::{Server, Status};
use crate::engine::TaskTally;
use crate::home::absolute;
use crate::host::Environment;
use crate::mcp::LONG_WAIT_MS;
use crate::shell::{AS_NODE, Shell};

/// Stands for a token that is in no file, which the panel must not show.
const YOUR_TOKEN: &str = "<your token>";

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
    commands: Commands,
    patch_row: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Commands {
    cli: String,
    example: String,
    setup: String,
    mcp_stdio: String,
    mcp_http: String,
}

pub async fn read(person: &AsPerson, server: &Server, config: &Config, environment: &Environment) -> Panel {
    Panel {
        status: server.status(),
        tasks: person.service.tally().await,
        read_problem: person.list(TaskListParams::default(), 1).await.err().map(|error| error.message),
        untested_host: environment.host_version.clone().filter(|version| is_untested_host(version)),
        lost: person.service.losses().await,
        commands: commands(person.service.ping(), config, environment),
        patch_row: config.patch_row(),
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Clients {
    items: Vec<NamedClient>,
    /// Those that a new one may be given.
    presets: Vec<String>,
    /// Those that it has unless the person chooses others.
    usual_presets: [&'static str; 2],
}

pub async fn clients(person: &AsPerson, config: &Config) -> RpcResult<Clients> {
    let catalog = person.call::<Permissions>(NoParams {}).await;
    let (options, default) = catalog.map(|it| (it.options, it.default_preset)).unwrap_or_default();
    let allowed = Presets { configured: config.allowed_permission_presets.clone(), default }.allowed();
    let presets =
        options.into_iter().map(|option| option.value).filter(|preset| allowed.contains(preset)).collect();
    Ok(Clients {
        items: person.call::<ListClients>(NoParams {}).await?.items,
        presets,
        usual_presets: SANDBOXED,
    })
}

/// Each reaches this host from a fresh shell, whichever others are running.
fn commands(PingResult { overview, state, .. }: PingResult, config: &Config, host: &Environment) -> Commands {
    let shell = Shell::NATIVE;
    let bin = |name: &str| host.package_dir.join("bin").join(name).to_string_lossy().into_owned();
    let is_in_file = matches!(state.token_source, TokenSource::File | TokenSource::Generated);
    let is_custom_home = absolute(&host.dsh_home) != absolute(Path::new("~/.dsh"));
    let variables = [
        ("DSH_HOME", is_custom_home.then(|| host.dsh_home.to_string_lossy().into_owned())),
        ("DSH_RPC_PROFILE", host.profile.clone()),
        ("DSH_RPC_TOKEN", (!is_in_file).then(|| YOUR_TOKEN.into())),
    ];
    let (mut exports, mut env) = (String::new(), Vec::new());
    for (name, value) in variables.into_iter().filter_map(|(name, value)| Some((name, value?))) {
        exports += &format!("{}; ", shell.export(name, &shell.quote(&value)));
        env.extend(["--env".to_owned(), format!("{name}={value}")]);
    }
    let runtime = &host.runtime;
    let node = if runtime.script.is_empty() && !runtime.is_electron {
        "node".into()
    } else {
        runtime.executable.to_string_lossy()
    };
    if runtime.is_electron && !host.has_other_node {
        env.extend(["--env".into(), format!("{AS_NODE}=1")]);
    }
    let env: Vec<_> = env.iter().map(String::as_str).collect();
    let cli = |words: &[&str]| {
        exports.clone()
            + &shell.script(&node, runtime.is_electron, &[&[bin("dsh-rpc.mjs").as_str()], words].concat())
    };
    let token = if is_in_file { shell.read_file(&state.token_path) } else { YOUR_TOKEN.into() };
    let server = [
        "--",
        if host.has_other_node { "node" } else { &node },
        &bin("dsh-rpc-mcp.mjs"),
        "--wait-ms",
        &LONG_WAIT_MS.to_string(),
        "--start",
    ];
    let url = format!("{}{}/mcp", overview.origin, config.path);
    let add = ["claude", "mcp", "add", "--scope", "user", "dsh"];
    // DSH's default preset may not be among the allowed ones.
    let allowed = config.allowed_permission_presets.iter().flatten();
    let preset = allowed
        .min_by_key(|preset| *preset != "read-only")
        .into_iter()
        .flat_map(|preset| ["--permission", preset]);
    let example: Vec<_> =
        ["ask"].into_iter().chain(preset).chain(["Describe this directory in one sentence"]).collect();
    Commands {
        cli: cli(&["ping"]),
        example: cli(&example),
        setup: cli(&["setup", "codex"]),
        mcp_stdio: shell.command(&[&add[..], &env, &server].concat()),
        mcp_http: format!(
            "{} --header \"Authorization: Bearer {token}\"",
            shell.command(&[&add[..], &["--transport", "http", &url]].concat())
        ),
    }
}
