//! Reads and writes the files of the user's directory or of a copy, never through a link.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use super::{faults, files, names, platform};
use crate::checkouts::error::{CheckoutError, Context, Result};
use crate::checkouts::snapshots::{FileEdit, Store, Version};

/// A disk syncs many files in the time of one, if it is given them together.
const SYNCING_THREADS: usize = 16;

pub struct WorkingTree<'a> {
    root: PathBuf,
    store: &'a Store,
    /// New files are written here first: it is on the same disk, so each lands by a rename.
    staging: PathBuf,
    off_limits: Vec<PathBuf>,
    /// Paths that differ only in case, as after such a rename. Many disks answer to either.
    twins: HashSet<String>,
}

impl<'a> WorkingTree<'a> {
    pub fn new(root: PathBuf, mut off_limits: Vec<PathBuf>, store: &'a Store, changes: &[FileEdit]) -> Self {
        let staging = root.join(".dsh-rpc-apply");
        off_limits.push(staging.clone());
        let mut spellings = HashMap::<_, Vec<_>>::new();
        for change in changes {
            spellings.entry(change.path.to_lowercase()).or_default().push(change.path.clone());
        }
        let twins = spellings.into_values().filter(|paths| paths.len() > 1).flatten().collect();
        Self { root, store, staging, off_limits, twins }
    }

    /// Stores the file or the link that is at `path`, if any.
    pub fn version(&self, path: &str) -> Result<Option<Version>> {
        self.find(path)?.map(|found| self.store.put_file(&self.root.join(path), &found)).transpose()
    }

    /// An edit between two snapshots, with the permissions that the file has here. A snapshot knows only
    /// whether it is executable, and has a link that leaves the repository in another form.
    pub fn as_on_disk(&self, mut edit: FileEdit) -> Result<FileEdit> {
        let (Some(old), Some(found)) = (&mut edit.old, self.find(&edit.path)?) else { return Ok(edit) };
        if old.link && found.is_symlink() {
            *old = self.store.put_file(&self.root.join(&edit.path), &found)?;
        } else if !old.link && found.is_file() {
            let mode = platform::mode(&found);
            if let Some(new) = edit.new.as_mut().filter(|new| !new.link) {
                new.mode = match (old.executable(), new.executable()) {
                    (false, true) => mode | (mode & 0o444) >> 2,
                    (true, false) => mode & !0o111,
                    _ => mode,
                };
            }
            old.mode = mode;
        }
        Ok(edit)
    }

    /// Whether `path` has these bytes, or for `None` is no file.
    pub fn holds(&self, path: &str, version: Option<&Version>) -> Result<bool> {
        match (self.find(path)?, version) {
            (Some(found), Some(version)) => self.store.matches(version, &self.root.join(path), &found),
            (found, version) => Ok(found.is_none() && version.is_none()),
        }
    }

    /// The paths that `steps` cannot write, because of something that they do not remove.
    pub fn obstructed(&self, steps: &[FileEdit]) -> Result<BTreeSet<String>> {
        let removed: HashSet<_> =
            steps.iter().filter(|step| step.new.is_none()).map(|step| self.root.join(&step.path)).collect();
        let mut obstructed = BTreeSet::new();
        for step in steps {
            let in_the_way = if step.old.is_none() { self.in_the_way(&step.path)? } else { Vec::new() };
            if self.is_off_limits(&step.path)? || in_the_way.iter().any(|place| !removed.contains(place)) {
                obstructed.insert(step.path.clone());
            }
        }
        Ok(obstructed)
    }

    /// Carries out `steps` over whatever is there. It is for a copy, whose own files are in a snapshot.
    pub fn overwrite(&self, steps: &[FileEdit]) -> Result<()> {
        for step in steps.iter().filter(|step| step.new.is_none()) {
            if self.find(&step.path)?.is_some() {
                files::remove(&self.root.join(&step.path))?;
                self.remove_empty_parents(&step.path, &HashSet::new());
            }
        }
        for step in steps {
            let Some(version) = &step.new else { continue };
            let place = self.root.join(&step.path);
            if let Some(parent) =
                names::parents(&step.path).find(|it| !files::is_directory(&self.root.join(it)))
            {
                files::remove(&self.root.join(parent))?;
            }
            files::make_parents(&self.root, &step.path)?;
            files::remove(&place)?;
            self.store.restore(version, &place, &place)?;
        }
        Ok(())
    }

    /// Carries out `steps`. All that needs room on the disk comes before the first change.
    pub fn perform(&self, steps: &[FileEdit]) -> Result<()> {
        self.clear_staging()?;
        let writes: Vec<_> = steps.iter().filter_map(|step| Some((step, step.new.as_ref()?))).collect();
        let staged = |number: usize| self.staging.join(number.to_string());
        if !writes.is_empty() {
            files::write(&self.staging.join(".gitignore"), "*\n")?;
        }
        for (number, (step, version)) in writes.iter().enumerate() {
            self.store.restore(version, &staged(number), &self.root.join(&step.path))?;
        }
        // Otherwise a loss of power could leave the user's file replaced by an empty one.
        let to_sync: Vec<_> = writes
            .iter()
            .enumerate()
            .filter(|(_, (_, it))| !it.link)
            .map(|(number, _)| staged(number))
            .collect();
        files::side_by_side(&to_sync, SYNCING_THREADS, |path| sync_file(path))?;

        let needed: HashSet<_> = writes.iter().flat_map(|(step, _)| names::parents(&step.path)).collect();
        for step in steps.iter().filter(|step| step.new.is_none()) {
            self.expect_unchanged(step)?;
            files::remove(&self.root.join(&step.path))?;
            self.remove_empty_parents(&step.path, &needed);
        }
        for (number, (step, _)) in writes.iter().enumerate() {
            let place = self.root.join(&step.path);
            files::make_parents(&self.root, &step.path)?;
            self.expect_unchanged(step)?;
            if step.old.is_none() && files::inspect(&place)?.is_some() {
                remove_empty_tree(&place)?;
            }
            files::replace(&staged(number), &place)?;
        }
        self.clear_staging()?;
        let parents: BTreeSet<_> =
            steps.iter().flat_map(|step| names::parents(&step.path)).chain([""]).collect();
        let directories: Vec<_> = parents.into_iter().map(|parent| self.root.join(parent)).collect();
        // One may have been removed, and some file systems cannot sync a directory.
        files::side_by_side(&directories, SYNCING_THREADS, |path| platform::sync_directory(path).or(Ok(())))
    }

    fn remove_empty_parents(&self, path: &str, needed: &HashSet<&str>) {
        for parent in names::parents(path).rev() {
            if needed.contains(parent) || fs::remove_dir(self.root.join(parent)).is_err() {
                break;
            }
        }
    }

    fn clear_staging(&self) -> Result<()> {
        files::remove(&self.staging)
    }

    /// The user may have saved the file since it was merged.
    fn expect_unchanged(&self, step: &FileEdit) -> Result<()> {
        if self.holds(&step.path, step.old.as_ref())? {
            return Ok(());
        }
        Err(CheckoutError::SavedMeanwhile(step.path.clone()))
    }

    /// The file or link at `path`, if plain directories lead to it.
    pub fn find(&self, path: &str) -> Result<Option<Metadata>> {
        if !names::parents(path).all(|parent| files::is_directory(&self.root.join(parent))) {
            return Ok(None);
        }
        let found =
            files::inspect(&self.root.join(path))?.filter(|found| found.is_file() || found.is_symlink());
        if found.is_some() && self.twins.contains(path) {
            let mut directory = self.root.clone();
            for name in path.split('/') {
                if !files::list(&directory)?.iter().any(|entry| entry.file_name() == name) {
                    return Ok(None);
                }
                directory.push(name);
            }
        }
        Ok(found)
    }

    /// What must go before a new file can be made at `path`.
    fn in_the_way(&self, path: &str) -> Result<Vec<PathBuf>> {
        let first = names::parents(path).find(|parent| !files::is_directory(&self.root.join(parent)));
        let place = self.root.join(first.unwrap_or(path));
        // Here a twin would find the other spelling, which has a step of its own.
        if first.is_none() && self.twins.contains(path) && !files::is_directory(&place) {
            return Ok(Vec::new());
        }
        let (mut pending, mut found) = (vec![place], Vec::new());
        while let Some(place) = pending.pop() {
            match files::inspect(&place)? {
                Some(kind) if kind.is_dir() => {
                    pending.extend(files::list(&place)?.iter().map(fs::DirEntry::path))
                }
                Some(_) => found.push(place),
                None => {}
            }
        }
        Ok(found)
    }

    /// Judged by the real name of the directory, since Windows also knows `.git` by a short one.
    fn is_off_limits(&self, path: &str) -> Result<bool> {
        let existing =
            names::parents(path).take_while(|parent| files::is_directory(&self.root.join(parent))).last();
        let (directory, rest) = existing.map_or(("", path), |parent| (parent, &path[parent.len() + 1..]));
        let real = |path: &Path| fs::canonicalize(path).cannot("find", path);
        let (root, place) = (real(&self.root)?, real(&self.root.join(directory))?);
        let Ok(inside) = place.strip_prefix(root) else { return Ok(true) };
        let place = self.root.join(inside).join(rest);
        Ok(inside.iter().any(|name| names::is_dot_git(&name.to_string_lossy()))
            || self.off_limits.iter().any(|directory| place.starts_with(directory)))
    }
}

/// Fails on meeting anything but a directory.
fn remove_empty_tree(path: &Path) -> Result<()> {
    if !files::is_directory(path) {
        return Err(CheckoutError::Failed(format!("{} is in the way", path.display())));
    }
    files::list(path)?.iter().try_for_each(|entry| remove_empty_tree(&entry.path()))?;
    faults::step().and_then(|()| fs::remove_dir(path)).cannot("remove", path)
}

fn sync_file(path: &Path) -> Result<()> {
    // Windows syncs only a file that is open for writing, which a read-only one cannot be.
    match fs::File::options().read(true).write(cfg!(windows)).open(path) {
        Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => Ok(()),
        opened => opened.and_then(|file| file.sync_data()).cannot("write", path),
    }
}
