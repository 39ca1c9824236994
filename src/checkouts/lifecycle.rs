//! The life of a checkout: made, read, applied, reopened and removed.

use std::path::{Path, PathBuf};

use super::error::{CheckoutError, Context, Result};
use super::folder::{Folder, Record};
use super::git::{Environment, Git};
use super::origin::Origin;
use super::patch::Comparison;
use super::types::{Checkout, Diff, FileChange, State};
use super::{apply, copy, files, names, scan};

/// Every checkout under one directory. Calls block, and may come from any thread or process.
#[derive(Clone)]
pub struct Checkouts {
    root: PathBuf,
    environment: Environment,
}

impl Checkouts {
    pub fn at(root: PathBuf) -> Self {
        Self::with_environment(root, std::env::vars_os().collect())
    }

    pub(super) fn with_environment(root: PathBuf, environment: Environment) -> Self {
        // Git runs in other directories, and cannot read a `\\?\` path.
        let root = std::path::absolute(&root).unwrap_or(root);
        Self { root: crate::paths::plain(root), environment }
    }

    /// Copies the repository that holds `cwd`. If `id` has a copy already, that one is returned.
    pub fn create(&self, id: &str, cwd: &Path) -> Result<Checkout> {
        let folder = Folder::new(&self.root, id)?;
        let _lock = folder.lock()?;
        if folder.record()?.is_some() {
            return self.provide(&folder);
        }
        let git = self.git()?;
        let origin = Origin::containing(&git, cwd)?;
        let record = Record {
            origin: names::text(&origin.root)?.to_owned(),
            subdirectory: subdirectory(&origin, cwd)?,
        };
        let made = folder.save_record(&record).and_then(|()| copy::make(&git, &origin, &folder, &record));
        made.inspect_err(|_| drop(files::remove(&folder.path)))?;
        enter(&folder, record)
    }

    /// The root of the repository that holds `cwd`.
    pub fn repository_of(&self, cwd: &Path) -> Result<PathBuf> {
        Ok(Origin::containing(&self.git()?, cwd)?.root)
    }

    /// Readies the copy for a follow-up task. One that was tidied is made afresh, at the same path.
    pub fn reopen(&self, id: &str) -> Result<Checkout> {
        let folder = Folder::new(&self.root, id)?;
        let _lock = folder.lock()?;
        let checkout = self.provide(&folder)?;
        folder.set_state(State::Open)?;
        Ok(checkout)
    }

    /// Runs no git and takes no lock. An id with no record is `Discarded`.
    pub fn state(&self, id: &str) -> State {
        Folder::new(&self.root, id).map_or(State::Discarded, |folder| folder.state())
    }

    /// What has changed since the copy was made or last applied.
    #[cfg(test)]
    pub fn changes(&self, id: &str) -> Result<Vec<FileChange>> {
        self.compare(id, |comparison| comparison.summary())
    }

    /// The changes, with a patch that `git apply` takes at the root of the user's repository.
    pub fn diff(&self, id: &str) -> Result<Diff> {
        self.compare(id, |comparison| Ok(Diff { patch: comparison.patch()?, files: comparison.summary()? }))
    }

    /// Those of `paths` that are in the copy, but that `apply` would not bring, since git ignores them.
    pub fn left_behind(&self, id: &str, mut paths: Vec<String>) -> Result<Vec<String>> {
        let folder = Folder::new(&self.root, id)?;
        let _lock = folder.lock()?;
        let Some(base) = folder.base()? else { return Ok(Vec::new()) };
        paths.retain(|path| !base.files.contains_key(path) && files::is_file(&folder.copy().join(path)));
        if !paths.is_empty() {
            let brought = scan::walk(&self.git()?, &folder, &base)?;
            paths.retain(|path| !brought.contains(path));
        }
        Ok(paths)
    }

    /// Merges the changes into the user's files, and returns them. A repeat returns none.
    pub fn apply(&self, id: &str) -> Result<Vec<FileChange>> {
        let folder = Folder::new(&self.root, id)?;
        let _lock = folder.lock()?;
        let record = live_record(&folder)?;
        let mut applied = Vec::new();
        if let Some(base) = folder.base()? {
            let git = self.git()?;
            let origin = Origin::rooted_at(&git, &record.origin)?;
            let _exclusive = folder.lock_origin(&record)?;
            applied = apply::run(&git, &origin, &folder, base)?;
        }
        files::remove(&folder.path.join("applying"))?;
        folder.set_state(State::Applied)?;
        Ok(applied)
    }

    /// Finishes an apply that was cut short. If the user's later edits are in its way, it is taken back.
    pub fn settle(&self, id: &str) -> Result<()> {
        if self.state(id) != State::Applying {
            return Ok(());
        }
        let applied = self.apply(id);
        if matches!(applied, Err(CheckoutError::Conflict { .. })) { Ok(()) } else { applied.map(drop) }
    }

    pub fn half_applied(&self) -> Vec<String> {
        self.ids().into_iter().filter(|id| self.state(id) == State::Applying).collect()
    }

    pub fn path_of(&self, id: &str) -> PathBuf {
        self.root.join(id).join("copy")
    }

    /// Deletes the copy, with whatever it holds.
    pub fn discard(&self, id: &str) -> Result<()> {
        let folder = Folder::new(&self.root, id)?;
        let _lock = folder.lock()?;
        if !folder.path.exists() {
            return Ok(());
        }
        // A copy whose records are damaged, or whose origin has gone, must still be removable.
        if let (Ok(record), Ok(Some(base))) = (live_record(&folder), folder.base())
            && !base.applying.is_empty()
            && let Ok(origin) = Origin::rooted_at(&self.git()?, &record.origin)
        {
            let _exclusive = folder.lock_origin(&record)?;
            apply::abandon(&origin, &folder, base)?;
        }
        folder.set_state(State::Discarded)?;
        folder.remove_copy()
    }

    /// Removes the copy unless it holds unapplied work. True if there is now no copy.
    pub fn tidy(&self, id: &str) -> Result<bool> {
        let folder = Folder::new(&self.root, id)?;
        let _lock = folder.lock()?;
        if folder.state() != State::Discarded
            && let Some(base) = folder.base()?
        {
            let contents = folder.contents(&base)?;
            let keep = !base.applying.is_empty()
                || scan::has_work_aside(&folder)?
                || !scan::changes(&self.git()?, &folder, &base, &contents)?.is_empty();
            if keep {
                return contents.truncate(base.end).cannot("write to", &folder.path).map(|()| false);
            }
        }
        folder.clear_copy().map(|()| true)
    }

    pub fn ids(&self) -> Vec<String> {
        let entries = files::list(&self.root).unwrap_or_default();
        let names = entries.iter().filter_map(|entry| entry.file_name().into_string().ok());
        let mut ids: Vec<_> =
            names.filter(|id| Folder::new(&self.root, id).is_ok_and(|it| it.path.is_dir())).collect();
        ids.sort();
        ids
    }

    /// Drops the record of a copy that is already gone, and does nothing to any other.
    pub fn forget(&self, id: &str) {
        if let Ok(folder) = Folder::new(&self.root, id)
            && let Ok(_lock) = folder.lock()
            && files::list(&folder.copy()).unwrap_or_default().is_empty()
        {
            let _ = files::remove(&folder.path);
        }
    }

    fn git(&self) -> Result<Git> {
        Git::find(&self.environment)
    }

    fn provide(&self, folder: &Folder) -> Result<Checkout> {
        let record = live_record(folder)?;
        if folder.base()?.is_none() {
            let git = self.git()?;
            copy::make(&git, &Origin::rooted_at(&git, &record.origin)?, folder, &record)?;
        }
        enter(folder, record)
    }

    fn compare<T: Default>(&self, id: &str, describe: impl FnOnce(&Comparison) -> Result<T>) -> Result<T> {
        let folder = &Folder::new(&self.root, id)?;
        let _lock = folder.lock()?;
        let record = live_record(folder)?;
        let Some(base) = folder.base()? else { return Ok(T::default()) };
        let (git, contents) = (&self.git()?, &folder.contents(&base)?);
        let changes = &scan::changes(git, folder, &base, contents)?;
        let origin = match Origin::rooted_at(git, &record.origin) {
            Err(CheckoutError::NotARepository(_)) => None,
            found => Some(found?),
        };
        let described = describe(&Comparison { git, folder, contents, origin: origin.as_ref(), changes });
        // These only give space back, and the next call would do the same.
        let _ = (contents.truncate(base.end), folder.remove_scratch());
        described
    }
}

fn live_record(folder: &Folder) -> Result<Record> {
    folder.record()?.filter(|_| folder.state() != State::Discarded).ok_or(CheckoutError::Discarded)
}

fn subdirectory(origin: &Origin, cwd: &Path) -> Result<String> {
    let real = |path: &Path| crate::paths::real(path).cannot("find", path);
    let (root, real_cwd) = (real(&origin.root)?, real(cwd)?);
    let inside =
        real_cwd.strip_prefix(root).map_err(|_| CheckoutError::NotARepository(cwd.display().to_string()))?;
    inside.iter().map(|name| Ok(format!("{}/", names::text(Path::new(name))?))).collect()
}

/// Makes sure of the directory that a task starts in. Were it a link, the sandbox would move with it.
fn enter(folder: &Folder, record: Record) -> Result<Checkout> {
    let copy = folder.copy();
    files::make_parents(&copy, &record.subdirectory)?;
    let directory =
        record.subdirectory.split_terminator('/').fold(copy.clone(), |path, name| path.join(name));
    Ok(Checkout {
        path: names::text(&copy)?.to_owned(),
        directory: names::text(&directory)?.to_owned(),
        origin: record.origin,
    })
}
