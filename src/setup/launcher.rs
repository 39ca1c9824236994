//! How a client starts the server.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::home::{absolute, node_on_path};
use crate::mcp::LONG_WAIT_MS;
use crate::shell::AS_NODE;

pub const SERVER: &str = "dsh";
/// A sandboxed task can read a client's file, so no entry may keep this variable.
pub const TOKEN: &str = "DSH_RPC_TOKEN";
/// These say which DSH to reach, and how, so one that an earlier entry had must go.
const VARIABLES: [&str; 6] =
    ["DSH_HOME", "DSH_RPC_PROFILE", "DSH_RPC_URL", "DSH_RPC_TOKEN_FILE", TOKEN, AS_NODE];
/// Left from an entry for the HTTP server, these would make a client refuse the command or ignore it.
pub const HTTP_KEYS: [&str; 6] =
    ["type", "url", "headers", "http_headers", "env_http_headers", "bearer_token_env_var"];

/// The program that runs the server's script.
pub struct Node {
    path: PathBuf,
    /// It is a desktop app's own executable.
    pub is_an_app: bool,
}

impl Node {
    pub fn at(path: &Path) -> Self {
        Self { path: lasting_path(path), is_an_app: false }
    }

    pub fn on_path() -> Option<Self> {
        node_on_path().map(|path| Self::at(&path))
    }

    /// The app itself serves only if there is no Node, since it cannot be updated while a client runs it.
    pub fn for_app(executable: &Path) -> Self {
        Self::on_path().unwrap_or_else(|| Self { path: executable.into(), is_an_app: true })
    }
}

/// Which DSH the server calls, and as whom. Whatever is absent is left to the server's defaults.
#[derive(Default)]
pub struct Reach {
    pub dsh_home: Option<PathBuf>,
    pub profile: Option<String>,
    pub url: Option<String>,
    pub named_client: Option<String>,
    pub token_file: Option<PathBuf>,
    /// It starts DSH in the background if that is closed.
    pub may_start: bool,
}

pub struct Launcher {
    pub command: String,
    pub args: Vec<String>,
    /// Clients pass on little of their own environment.
    pub env: BTreeMap<String, String>,
}

impl Launcher {
    pub fn new(node: &Node, package_dir: &Path, reach: Reach, may_wait_long: bool) -> Self {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let mut args = vec![text(&server_script(package_dir))];
        if may_wait_long {
            args.extend(["--wait-ms".into(), LONG_WAIT_MS.to_string()]);
        }
        if reach.may_start {
            args.push("--start".into());
        }
        if let Some(name) = reach.named_client {
            args.extend(["--client".into(), name]);
        }
        let custom_home = reach.dsh_home.filter(|root| *root != absolute(Path::new("~/.dsh")));
        let variables = [
            ("DSH_HOME", custom_home.as_deref().map(text)),
            ("DSH_RPC_PROFILE", reach.profile),
            ("DSH_RPC_URL", reach.url),
            ("DSH_RPC_TOKEN_FILE", reach.token_file.as_deref().map(text)),
            (AS_NODE, node.is_an_app.then(|| "1".into())),
        ];
        let env = variables.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect();
        Self { command: text(&node.path), args, env }
    }

    pub fn unset_variables(&self) -> impl Iterator<Item = &str> {
        VARIABLES.into_iter().filter(|name| !self.env.contains_key(*name))
    }
}

pub fn server_script(package_dir: &Path) -> PathBuf {
    package_dir.join("bin").join("dsh-rpc-mcp.mjs")
}

/// Node reports its real path, which has a version in it and goes with the next upgrade.
fn lasting_path(node: &Path) -> PathBuf {
    let real = |path: &Path| crate::paths::real(path).ok();
    // fnm makes a link for each shell, which lasts even less long.
    let is_lasting =
        |path: &PathBuf| path.is_absolute() && !path.to_string_lossy().contains("fnm_multishells");
    let mut on_path = which::which_all("node").into_iter().flatten().filter(is_lasting);
    match on_path.find(|path| real(path) == real(node)) {
        Some(path) => path,
        None if is_lasting(&node.into()) => node.into(),
        None => real(node).unwrap_or_else(|| node.into()),
    }
}
