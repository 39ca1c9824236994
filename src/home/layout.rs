use std::path::{Path, PathBuf};

use super::files::{absolute, env};

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    pub fn at(dsh_home: &Path) -> Self {
        Self(absolute(dsh_home).join("dsh-rpc"))
    }

    pub fn from_env() -> Self {
        Self::at(&Self::custom_root().unwrap_or_else(|| absolute(Path::new("~/.dsh"))))
    }

    /// `DSH_HOME`, where it is set.
    pub fn custom_root() -> Option<PathBuf> {
        env("DSH_HOME").map(|root| absolute(root.as_ref()))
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
