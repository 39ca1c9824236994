//! Clears away what is no longer needed, and puts right what a crash has left.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use super::check_directories;
use super::copies::{Folder, Reading};
use super::disk::files;
use super::error::{CheckoutError, Result};
use super::migrations;
use super::repository::{Address, Journal, Repository};
use super::root::Checkouts;
use super::snapshots::Store;
use crate::core::review::copy_life::Occasion;
use crate::core::{CopyId, TaskId};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

impl Checkouts {
    /// Deletes the copy, with whatever it holds.
    pub fn discard(&self, id: &CopyId) -> Result<()> {
        let folder = Folder::new(&self.root, id)?;
        let mut copy = match self.open(id) {
            Ok(copy) => copy,
            Err(_) if !folder.path.exists() => return Ok(()),
            // A copy whose records are damaged must still be removable.
            Err(_) => return folder.set_discarded(true).and_then(|()| folder.remove_copy()),
        };
        let address = copy.history.repository.clone();
        self.settle_repository(&address)?;
        copy.discard()?;
        drop(copy);
        // The copy is gone whether or not this succeeds, and the next upkeep tries again.
        if let Err(error) = self.collect_garbage_of(&address) {
            tracing::warn!(%error, "could not free the snapshots of a discarded copy");
        }
        Ok(())
    }

    /// Removes the files if their time is over. Returns whether there are now none.
    pub fn tidy(&self, id: &CopyId, occasion: Occasion, dry_run: bool) -> Result<bool> {
        self.open(id)?.tidy(occasion, dry_run)
    }

    /// Drops all that is stored about a copy that no task refers to, unless something in it would be lost.
    pub fn forget(&self, id: &CopyId) -> Result<()> {
        let folder = self.folder(id)?;
        let occasion = Occasion { is_asked_for: true, ..Occasion::default() };
        if folder.history()?.is_some() && !self.tidy(id, occasion, false)? {
            return Ok(());
        }
        let _lock = folder.lock()?;
        files::remove(&folder.path)
    }

    /// Finishes or takes back each apply that a crash cut short.
    pub fn settle(&self) -> Result<()> {
        let settled: Vec<_> =
            self.repositories().iter().map(|address| self.settle_repository(address)).collect();
        settled.into_iter().collect()
    }

    fn settle_repository(&self, address: &Address) -> Result<()> {
        if Journal::of(address, &self.root)?.is_none() {
            return Ok(());
        }
        let repository = self.repository(address)?;
        match repository.origin() {
            Ok(origin) => repository.lock_settled(&origin).map(drop),
            // It may only have been moved for a while.
            Err(CheckoutError::RepositoryGone(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// The tasks whose apply or undo is under way, or was cut short.
    pub fn half_applied(&self) -> Vec<TaskId> {
        let journals =
            self.repositories().into_iter().filter_map(|it| Journal::of(&it, &self.root).ok().flatten());
        journals.filter_map(|journal| Some(journal.applies().first()?.task.clone())).collect()
    }

    /// Gives back the space of the snapshots that no copy needs, and of check directories that have been `idle`.
    pub fn collect_garbage(&self, idle: Duration) -> Result<()> {
        check_directories::remove_idle(&self.root, &self.environment, idle, None)?;
        let repositories = self.repositories();
        repositories.iter().try_for_each(|address| self.collect_garbage_of(address))?;
        let names: HashSet<_> = repositories.iter().map(Address::name).collect();
        let has_damage =
            Folder::all(&self.root).iter().any(|it| it.history().is_err() || migrations::is_due(it));
        for store in files::list(&self.root.join(Address::STORES)).unwrap_or_default() {
            let (name, path) = (store.file_name().to_string_lossy().into_owned(), store.path());
            // A task that works in the user's own files has no copy, and writes the index.
            let is_idle =
                files::age(&path.join("index")).or_else(|| files::age(&path)).is_some_and(|age| age > DAY);
            let (lock, _) = Repository::lock_file(&self.root, &name)?;
            if is_idle && !names.contains(&name) && !has_damage && lock.try_lock().is_ok() {
                files::remove(&path.join("HEAD"))?;
                files::remove(&path)?;
            }
        }
        Ok(())
    }

    /// It does nothing while anyone else uses the store.
    fn collect_garbage_of(&self, address: &Address) -> Result<()> {
        let (lock, _) = Repository::lock_file(&self.root, &address.name())?;
        if lock.try_lock().is_err() || Journal::of(address, &self.root)?.is_some() {
            return Ok(());
        }
        let (mut needed, mut stored) = (BTreeSet::new(), HashSet::new());
        let mut is_wanted = false;
        for folder in Folder::all(&self.root) {
            let history = match folder.history() {
                Ok(None) if migrations::is_due(&folder) && !folder.is_discarded() => return Ok(()),
                Ok(history) => history.filter(|history| history.repository == *address),
                Err(_) if folder.is_discarded() => None,
                // Nobody knows what a damaged copy needs.
                Err(error) => return Err(error),
            };
            if let Some(history) = history {
                needed.extend(Reading::new(&folder, &history, || self.git())?.needed_objects());
                stored.extend(history.changes.iter().map(|(id, _)| id.clone()));
                is_wanted |= !folder.is_discarded();
            }
        }
        let store = Store::at(self.git()?, address.store_path(&self.root));
        let mut log = address.log(&self.root)?;
        if log.prune(|change| stored.contains(change)) {
            files::save(&store.path.join("log.json"), &log)?;
        }
        needed.extend(log.in_force().flat_map(|apply| apply.objects()));
        check_directories::drop_old_evidence(&store.path);
        // What is too small to be worth collecting in the store is also small enough to stay warm.
        if store.collect_garbage(needed)? && !is_wanted {
            check_directories::remove_idle(&self.root, &self.environment, Duration::ZERO, Some(address))?;
        }
        Ok(())
    }

    fn repositories(&self) -> BTreeSet<Address> {
        let histories = self.ids().into_iter().filter_map(|id| self.folder(&id).ok()?.history().ok()?);
        histories.map(|history| history.repository).collect()
    }

    /// What all the copies, their snapshots and the check directories beside them take.
    pub fn bytes_on_disk(&self) -> u64 {
        files::walk(&self.root, |_| true)
            .filter_map(|entry| entry.metadata().ok())
            .map(|found| found.len())
            .sum()
    }
}
