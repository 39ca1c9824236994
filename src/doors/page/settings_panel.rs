//! What the settings panel shows.

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use crate::api::{PingResult, TokenSource};
use crate::config::Config;
use crate::doors::mcp::LONG_WAIT_MS;
use crate::doors::rpc::{Server, Status};
use crate::engine::{Service, TaskTally};
use crate::home::absolute;
use crate::host::Environment;
use crate::shell::Shell;

pub struct Page {
    pub service: Arc<Service>,
    pub server: Arc<Server>,
    pub config: Arc<Config>,
    pub environment: Environment,
}

/// The status, and what only a browser that is logged in to DSH may see.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Panel {
    #[serde(flatten)]
    status: Status,
    #[serde(flatten)]
    tasks: TaskTally,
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

impl Page {
    pub async fn panel(&self) -> Panel {
        Panel {
            status: self.server.status(),
            tasks: self.service.tally().await,
            commands: self.commands(),
            patch_row: self.config.patch_row(),
        }
    }

    fn commands(&self) -> Commands {
        let (shell, PingResult { overview, state, .. }) = (Shell::NATIVE, self.service.ping());
        let bin =
            |name: &str| self.environment.package_dir.join("bin").join(name).to_string_lossy().into_owned();
        let token = match state.token_source {
            TokenSource::File | TokenSource::Generated => shell.read_file(&state.token_path),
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
        let url = format!("{}{}/mcp", overview.origin, self.config.path);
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
