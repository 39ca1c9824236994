//! How a client starts the server.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::cli::app::App;
use crate::home::{Home, absolute, env, node_on_path};
use crate::mcp::LONG_WAIT_MS;
use crate::shell::AS_NODE;

pub const SERVER: &str = "dsh";
/// These say which DSH to reach, and how, so one that an earlier setup left behind must go.
pub const VARIABLES: [&str; 5] =
    ["DSH_HOME", "DSH_RPC_PROFILE", "DSH_RPC_URL", "DSH_RPC_TOKEN_FILE", AS_NODE];
/// Left from an entry for the HTTP server, these would make a client refuse the command or ignore it.
pub const HTTP_KEYS: [&str; 6] =
    ["type", "url", "headers", "http_headers", "env_http_headers", "bearer_token_env_var"];

/// These say which program an entry starts or reaches.
pub const TARGET_KEYS: [&str; 3] = ["command", "args", "url"];

pub struct Launcher {
    pub command: String,
    pub args: Vec<String>,
    /// Clients pass on little of their own environment.
    pub env: BTreeMap<String, String>,
}

impl Launcher {
    pub fn new(app: &App, may_wait_long: bool, may_start: bool, token_file: Option<PathBuf>) -> Self {
        let text = |path: PathBuf| path.to_string_lossy().into_owned();
        let mut args = vec![text(app.installation.package_dir.join("bin").join("dsh-rpc-mcp.mjs"))];
        if may_wait_long {
            args.extend(["--wait-ms".into(), LONG_WAIT_MS.to_string()]);
        }
        args.extend(may_start.then(|| "--start".into()));
        args.extend(app.client.named.iter().flat_map(|name| ["--client".into(), name.clone()]));
        let own_node = env(AS_NODE).and_then(|_| node_on_path());
        let values = [
            Home::custom_root().filter(|root| *root != absolute(Path::new("~/.dsh"))).map(text),
            app.client.profile.clone().or_else(|| env("DSH_RPC_PROFILE")),
            app.client.url.clone(),
            token_file.map(text),
            env(AS_NODE).filter(|_| own_node.is_none()),
        ];
        let env = VARIABLES
            .into_iter()
            .zip(values)
            .filter_map(|(name, value)| Some((name.into(), value?)))
            .collect();
        Self { command: text(lasting_path(own_node.as_ref().unwrap_or(&app.installation.node))), args, env }
    }

    pub fn unset_variables(&self) -> impl Iterator<Item = &str> {
        VARIABLES.into_iter().filter(|name| !self.env.contains_key(*name))
    }
}

/// Node reports its real path, which has a version in it and goes with the next upgrade.
fn lasting_path(node: &Path) -> PathBuf {
    let real = |path: &Path| crate::paths::real(path).ok();
    // fnm makes a link for each shell, which lasts even less long.
    let is_lasting =
        |path: &PathBuf| path.is_absolute() && !path.to_string_lossy().contains("fnm_multishells");
    let mut on_path = which::which_all("node").into_iter().flatten().filter(is_lasting);
    on_path.find(|path| real(path) == real(node)).unwrap_or_else(|| node.into())
}
