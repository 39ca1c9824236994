use std::path::{Path, PathBuf};

use super::files::absolute;

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    /// The folder of private copies, in the state directory.
    pub const COPIES: &str = "checkouts";

    pub fn at(dsh_home: &Path) -> Self {
        Self(absolute(dsh_home).join("dsh-rpc"))
    }

    /// DSH's own home.
    pub fn root(&self) -> &Path {
        self.0.parent().unwrap_or(&self.0)
    }

    pub fn background_dir(&self) -> PathBuf {
        self.0.join("background")
    }

    pub fn dir(&self) -> &Path {
        &self.0
    }

    /// Holds the empty directories of tasks that named none. It lies outside the state directory,
    /// which the sandbox hides.
    pub fn work_dir(&self) -> PathBuf {
        self.root().join("dsh-rpc-work")
    }

    pub fn token_path(&self) -> PathBuf {
        self.0.join("token")
    }

    pub fn endpoint_path(&self) -> PathBuf {
        self.0.join("endpoint.json")
    }

    pub fn ledger_path(&self) -> PathBuf {
        self.0.join("ledger.sqlite")
    }

    pub fn log_path(&self) -> PathBuf {
        self.0.join("bridge.log")
    }
}
