//! How the user's own DSH was last started, so that a client can start another. It holds no secret.

use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::files::publish;
use super::layout::Home;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Launch {
    pub executable: PathBuf,
    /// What goes before DSH's own arguments. Those are not kept.
    pub script: Vec<String>,
    pub profile: Option<String>,
    pub directory: Option<PathBuf>,
    /// It belongs to a desktop app, and only the app can start it.
    pub is_desktop: bool,
    /// The bridge's.
    pub port: u16,
}

impl Home {
    pub fn launch(&self) -> Option<Launch> {
        serde_json::from_slice(&std::fs::read(self.launch_path()).ok()?).ok()
    }

    pub fn record_launch(&self, launch: &Launch) -> io::Result<()> {
        publish(&self.launch_path(), &serde_json::to_vec_pretty(launch)?)
    }

    fn launch_path(&self) -> PathBuf {
        self.dir().join("launch.json")
    }
}

/// A Node that can run the MCP server. It is preferred to a desktop app's own executable, which
/// cannot be updated on Windows for as long as an MCP client keeps it running.
pub fn node_on_path() -> Option<PathBuf> {
    const OLDEST: (u32, u32) = (20, 16);
    let node = which::which("node").ok().filter(|path| path.is_absolute())?;
    let mut command = std::process::Command::new(&node);
    #[cfg(windows)]
    {
        const CREATE_NO_WINDOW: u32 = 0x0800_0000;
        std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NO_WINDOW);
    }
    let printed = String::from_utf8(command.arg("--version").output().ok()?.stdout).ok()?;
    let mut numbers = printed.trim().strip_prefix('v')?.split('.').map(|part| part.parse::<u32>().ok());
    ((numbers.next()??, numbers.next()??) >= OLDEST).then_some(node)
}
