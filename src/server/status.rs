//! What the bridge reports about itself. Only `diagnose` needs the JS thread.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use super::Server;
use super::stats::Calls;
use crate::api::{ActiveRun, Diagnosis, Identity, Overview, PingResult, RunState, StateFiles, TokenSource};
use crate::clock::{iso, since};
use crate::home::absolute;
use crate::host::calls::ProbeSandbox;
use crate::mcp::LONG_WAIT_MS;
use crate::shell::Shell;

/// Needs no token to read, so it holds no token, session id, prompt or argument.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    #[serde(flatten)]
    overview: Overview,
    path: String,
    started_at: String,
    served_for_ms: u64,
    endpoint_path: String,
    active_runs: Vec<AnonymousRun>,
    calls: Calls,
    routes: Routes,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AnonymousRun {
    run: String,
    prompt: bool,
    state: RunState,
    age_ms: u64,
    has_session: bool,
}

#[derive(Serialize)]
struct Routes {
    rpc: String,
    stream: String,
    health: String,
    status: String,
    mcp: String,
}

/// The status, and what only a browser that is logged in to DSH may see.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Panel {
    #[serde(flatten)]
    status: Status,
    task_counts: BTreeMap<String, u32>,
    tasks_waiting: usize,
    ledger_problem: Option<String>,
    commands: Commands,
    patch_row: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Commands {
    cli: String,
    mcp_stdio: String,
    mcp_http: String,
}

impl Server {
    fn overview(&self) -> Overview {
        Overview {
            ok: true,
            identity: Identity::ours(),
            origin: self.origin.clone(),
            pid: self.engine.owner.pid,
            node: self.environment.node.clone(),
            token_source: self.credentials.source,
            config: self.engine.config.public(),
        }
    }

    pub(super) fn ping(&self) -> PingResult {
        PingResult {
            overview: self.overview(),
            uptime_ms: since(self.environment.process_started_at),
            state: StateFiles {
                token_source: self.credentials.source,
                token_path: self.credentials.path.to_string_lossy().into(),
                endpoint_path: self.engine.home.endpoint_path().to_string_lossy().into(),
            },
            active_runs: self.engine.active_runs(),
        }
    }

    pub(super) async fn diagnose(&self) -> Diagnosis {
        Diagnosis {
            host_version: self.environment.host_version.clone(),
            ledger_problem: self.engine.ledger.problem().map(|problem| problem.to_string()),
            sandbox_problem: self
                .engine
                .host
                .call(&ProbeSandbox)
                .await
                .err()
                .map(|problem| problem.to_string()),
            unknown_config_keys: self.engine.config.unknown_keys.clone(),
            log_path: self.engine.home.log_path().to_string_lossy().into(),
        }
    }

    pub(super) fn status(&self) -> Status {
        let path = &self.engine.config.path;
        let anonymous = |run: ActiveRun| AnonymousRun {
            run: run.run_id.chars().take(8).collect(),
            prompt: run.prompt,
            state: run.state,
            age_ms: run.age_ms,
            has_session: run.session_id.is_some(),
        };
        let [stream, health, status, mcp] =
            ["stream", "health", "status", "mcp"].map(|route| format!("{path}/{route}"));
        Status {
            overview: self.overview(),
            path: path.clone(),
            started_at: iso(self.activated_at),
            served_for_ms: since(self.activated_at),
            endpoint_path: self.engine.home.endpoint_path().to_string_lossy().into(),
            active_runs: self.engine.active_runs().into_iter().map(anonymous).collect(),
            calls: self.stats.snapshot(),
            routes: Routes { rpc: path.clone(), stream, health, status, mcp },
        }
    }

    pub async fn panel(&self) -> Panel {
        Panel {
            status: self.status(),
            task_counts: self.engine.ledger.counts_by_status().await.unwrap_or_default(),
            tasks_waiting: self.engine.tasks_waiting_for_a_person(),
            ledger_problem: self.engine.ledger.problem().map(|problem| problem.to_string()),
            commands: self.commands(),
            patch_row: self.engine.config.patch_row(),
        }
    }

    fn commands(&self) -> Commands {
        let shell = Shell::NATIVE;
        let bin =
            |name: &str| self.environment.package_dir.join("bin").join(name).to_string_lossy().into_owned();
        let token = match self.credentials.source {
            TokenSource::File | TokenSource::Generated => {
                shell.read_file(&self.credentials.path.to_string_lossy())
            }
            // Such a token is in no file, and the panel must not show it.
            TokenSource::Config | TokenSource::Env => "<your token>".into(),
        };
        let home = &self.environment.dsh_home;
        let custom_home = (absolute(home) != absolute(Path::new("~/.dsh"))).then(|| home.to_string_lossy());
        let export =
            custom_home.as_ref().map(|home| format!("{}; ", shell.export("DSH_HOME", &shell.quote(home))));
        let variable = custom_home.map(|home| format!("DSH_HOME={home}"));
        let env: Vec<_> = variable.iter().flat_map(|variable| ["--env", variable]).collect();
        let server = ["--", "node", &bin("dsh-rpc-mcp.mjs"), "--wait-ms", &LONG_WAIT_MS.to_string()];
        let url = format!("{}{}/mcp", self.origin, self.engine.config.path);
        let add = ["claude", "mcp", "add", "--scope", "user", "dsh"];
        Commands {
            cli: export.unwrap_or_default() + &shell.command(&["node", &bin("dsh-rpc.mjs"), "ping"]),
            mcp_stdio: shell.command(&[&add[..], &env, &server].concat()),
            mcp_http: format!(
                "{} --header \"Authorization: Bearer {token}\"",
                shell.command(&[&add[..], &["--transport", "http", &url]].concat())
            ),
        }
    }
}
