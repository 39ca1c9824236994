//! A repository's store, for as long as someone uses it. No garbage is collected meanwhile.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::origin::Origin;
use crate::checkouts::disk::{files, locks, names, stamps};
use crate::checkouts::error::{CheckoutError, Context, Result};
use crate::checkouts::git::Git;
use crate::checkouts::snapshots::Store;
use crate::core::review::Log;

/// Says which repository is meant, whether or not it is still there.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Address {
    /// The real path of its root.
    pub origin: String,
    pub object_format: String,
}

impl Address {
    /// The directory, beside the copies, that holds each repository's store.
    pub const STORES: &str = ".stores";

    pub fn of(origin: &Origin) -> Result<Self> {
        Ok(Self { origin: names::text(&origin.root)?.into(), object_format: origin.object_format.clone() })
    }

    /// The name of its folders.
    pub fn name(&self) -> String {
        stamps::digest(format!("{} {}", self.object_format, self.origin))
    }

    /// `root` holds all the copies.
    pub fn store_path(&self, root: &Path) -> PathBuf {
        root.join(Self::STORES).join(self.name())
    }

    /// It is replaced whole, so it can be read without a lock.
    pub fn log(&self, root: &Path) -> Result<Log> {
        Ok(files::load(&self.store_path(root).join("log.json"))?.unwrap_or_default())
    }
}

pub struct Repository {
    pub address: Address,
    /// Holds all the copies.
    pub root: PathBuf,
    pub git: Git,
    pub store: Store,
    in_use: Arc<File>,
}

impl Repository {
    pub fn open(git: Git, root: &Path, address: Address) -> Result<Self> {
        let (lock, path) = Self::lock_file(root, &address.name())?;
        lock.lock_shared().cannot("lock", &path)?;
        let store = Store::at(git.clone(), address.store_path(root));
        Ok(Self { address, root: root.into(), git, store, in_use: lock.into() })
    }

    /// Whoever holds this alone may remove what is in the store of that name.
    pub fn lock_file(root: &Path, name: &str) -> Result<(File, PathBuf)> {
        locks::file(root, &format!("store-{name}"))
    }

    /// Keeps every snapshot, for as long as it is held.
    pub fn hold(&self) -> Arc<File> {
        self.in_use.clone()
    }

    pub fn origin(&self) -> Result<Origin> {
        let path = Path::new(&self.address.origin);
        match Origin::containing(&self.git, path) {
            Ok(origin) if origin.root == path => Ok(origin),
            // Git would find a repository further up.
            Ok(_) | Err(CheckoutError::NotARepository(_)) => {
                Err(CheckoutError::RepositoryGone(self.address.origin.clone()))
            }
            Err(error) => Err(error),
        }
    }

    /// For reading or writing the user's files, or the log. Take it after a copy's lock.
    pub fn lock(&self) -> Result<File> {
        let lock = locks::exclusive(&self.root, "origin", &self.address.origin)?;
        self.store.lay_out(&self.address.object_format)?;
        Ok(lock)
    }

    /// The same, once no apply is half done.
    pub fn lock_settled(&self, origin: &Origin) -> Result<File> {
        let lock = self.lock()?;
        self.settle(origin)?;
        Ok(lock)
    }

    pub fn log(&self) -> Result<Log> {
        self.address.log(&self.root)
    }

    /// The caller must hold the lock.
    pub fn save_log(&self, log: &Log) -> Result<()> {
        files::save(&self.store.path.join("log.json"), log)
    }
}
