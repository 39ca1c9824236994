use std::path::{Path, PathBuf};

use super::files::absolute;

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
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
