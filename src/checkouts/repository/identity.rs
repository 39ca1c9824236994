//! Tells a repository from another that has taken its path.

use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};

use super::origin::Origin;
use crate::checkouts::disk::platform;
use crate::checkouts::error::{CheckoutError, Context, Result};
use crate::checkouts::git::Git;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Identity {
    /// The number and the time of birth of its git directory, as far as the disk keeps them.
    directory: Option<String>,
    /// One of its commits. By that it is still known after it has been restored, or cloned again.
    commit: Option<String>,
}

impl Identity {
    pub fn of(origin: &Origin, commit: Option<String>) -> Result<Self> {
        Ok(Self { directory: Some(directory_of(origin)?), commit })
    }

    /// For a copy that has kept nothing else of its repository.
    pub fn by_commit(commit: String) -> Self {
        Self { directory: None, commit: Some(commit) }
    }

    pub fn check(&self, git: &Git, origin: &Origin) -> Result<()> {
        let has = |commit: &String| git.at(&origin.root).args(["cat-file", "-e", commit]).run().is_ok();
        if self.directory == Some(directory_of(origin)?) || self.commit.as_ref().is_some_and(has) {
            return Ok(());
        }
        Err(CheckoutError::AnotherRepository(origin.root.display().to_string()))
    }
}

fn directory_of(origin: &Origin) -> Result<String> {
    let found = origin.common_dir.metadata().cannot("read", &origin.common_dir)?;
    let born = found.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    Ok(format!("{} {}", platform::inode(&found), born.unwrap_or_default().as_nanos()))
}
