//! Where the check directories lie, and who has which.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::checkouts::disk::{files, stamps};
use crate::checkouts::error::{CheckoutError, Context, Result};
use crate::checkouts::git::{Environment, variable};
use crate::checkouts::repository::Address;

/// More than any `checkParallel`, with room for a second host of the same home.
const MOST_DIRECTORIES: usize = 128;

/// One check directory, which is ours for as long as this is held.
pub struct Place {
    pub root: PathBuf,
    _lock: File,
}

impl Place {
    /// The first that is free, so that the warm ones are used most. A confined run can leave a program's
    /// settings in a cache, so those that run in no sandbox have directories of their own.
    pub fn take(folder: &Path, is_unconfined: bool) -> Result<Self> {
        crate::home::create_private_dir(folder).cannot("make the directory", folder)?;
        for number in 1..=MOST_DIRECTORIES {
            if let Some(place) = Self::try_to_take(directory(folder, number, is_unconfined))? {
                return Ok(place);
            }
        }
        Err(CheckoutError::Failed(format!("every check directory in {} is in use", folder.display())))
    }

    fn try_to_take(root: PathBuf) -> Result<Option<Self>> {
        let path = root.with_extension("lock");
        let lock =
            File::options().write(true).create(true).truncate(false).open(&path).cannot("lock", &path)?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Self { root, _lock: lock })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).cannot("lock", &path),
        }
    }

    /// Says what is in it.
    pub fn manifest(&self) -> PathBuf {
        self.root.with_extension("json")
    }

    /// The git directory of which it gets a copy.
    pub fn git_dir(&self) -> PathBuf {
        self.root.with_extension("git")
    }

    /// Written at each use.
    pub fn mark_of_use(&self) -> PathBuf {
        self.root.with_extension("used")
    }
}

fn directory(folder: &Path, number: usize, is_unconfined: bool) -> PathBuf {
    folder.join(if is_unconfined { format!("unconfined-{number}") } else { format!("check-{number}") })
}

/// The confined one whose caches are the warmest.
pub fn first_directory(folder: &Path) -> PathBuf {
    directory(folder, 1, false)
}

/// Holds the check directories of one repository. `checkouts` holds all the copies.
pub fn folder_of(checkouts: &Path, users: &Environment, repository: &Address) -> PathBuf {
    all_folders(checkouts, users).join(repository.name())
}

fn all_folders(checkouts: &Path, users: &Environment) -> PathBuf {
    match variable(users, "LOCALAPPDATA").filter(|_| cfg!(windows)) {
        // There Jest finds no test under a folder whose name starts with a dot, as that of DSH's home does.
        Some(local) => {
            Path::new(local).join("dsh-rpc-checks").join(stamps::digest(&*checkouts.to_string_lossy()))
        }
        None => checkouts.join(".checks"),
    }
}

/// Empties each that has not been used for so long. They hold nothing that cannot be made again.
pub fn remove_idle(
    checkouts: &Path,
    users: &Environment,
    idle: Duration,
    only_of: Option<&Address>,
) -> Result<()> {
    let folders = files::list(&all_folders(checkouts, users)).unwrap_or_default();
    let folders = folders.iter().filter(|folder| only_of.is_none_or(|it| folder.file_name() == *it.name()));
    for entry in folders.flat_map(|folder| files::list(&folder.path()).unwrap_or_default()) {
        let mark = entry.path();
        let is_idle = mark.extension().is_some_and(|it| it == "used")
            && files::age(&mark).is_some_and(|age| age >= idle);
        if is_idle && let Some(place) = Place::try_to_take(mark.with_extension(""))? {
            files::remove(&place.manifest())?;
            files::remove(&place.git_dir())?;
            // DSH's sandbox on Windows would not grant access to a new directory at the same path.
            if cfg!(windows) {
                files::empty(&place.root)?
            } else {
                files::remove(&place.root)?
            }
            files::remove(&mark)?;
        }
    }
    Ok(())
}
