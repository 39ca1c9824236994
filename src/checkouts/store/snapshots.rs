//! Whole directories: recording one, writing one out, and telling two apart.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::blobs::{Store, Version};
use crate::api::FileChange;
use crate::checkouts::error::{Context, Result};
use crate::checkouts::git::{Call, despite_rewrites, fields};
use crate::checkouts::{faults, files, names};

/// With more new files than this, one pack is far quicker to write than an object for each.
const MOST_LOOSE: usize = 200;
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// The id of a git tree.
pub type Snapshot = String;

/// What becomes of one path. `None` is no file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub path: String,
    pub old: Option<Version>,
    pub new: Option<Version>,
}

impl Change {
    pub fn reversed(&self) -> Self {
        Self { path: self.path.clone(), old: self.new.clone(), new: self.old.clone() }
    }
}

/// What a snapshot is to hold. Only plain directories lead to each path.
#[derive(Default)]
pub struct Listed {
    pub files: Vec<String>,
    /// Each with its target.
    pub links: Vec<(String, String)>,
}

impl Store {
    /// Records the files under `root` that `list` gives. By `index`, only those that have changed are read.
    /// The caller must hold a lock that covers it.
    pub fn record(
        &self,
        root: &Path,
        index: &Path,
        mut list: impl FnMut() -> Result<Listed>,
    ) -> Result<Snapshot> {
        faults::step().cannot("write to", &self.path)?;
        despite_rewrites(|| {
            // The index is only a cache, and may itself be the cause of a failure.
            self.record_once(root, index, list()?).inspect_err(|_| drop(files::remove(index)))
        })
    }

    fn record_once(&self, root: &Path, index: &Path, Listed { files, links }: Listed) -> Result<Snapshot> {
        let call = || self.in_directory(root, index);
        let mut unknown: HashSet<&str> = files.iter().map(String::as_str).collect();
        let mut gone = Vec::new();
        for (path, is_link) in self.indexed(index)? {
            if is_link || !unknown.remove(path.as_str()) {
                gone.push(path);
            }
        }
        if !gone.is_empty() {
            call().args(["update-index", "--force-remove", "-z", "--stdin"]).paths(&gone).run()?;
        }
        if unknown.len() > MOST_LOOSE {
            let opened = unknown.iter().filter_map(|path| File::open(root.join(path)).ok());
            self.put_all(opened.filter_map(|file| file.metadata().ok().map(|found| (file, found.len()))))?;
        }
        call()
            .args(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"])
            .paths(&files)
            .run()?;
        if !links.is_empty() {
            let ids =
                self.put_all(links.iter().map(|(_, target)| (target.as_bytes(), target.len() as u64)))?;
            let entries = links.iter().zip(ids).map(|((path, _), id)| format!("120000 {id}\t{path}"));
            call().args(["update-index", "--replace", "-z", "--index-info"]).paths(entries).run()?;
        }
        call().args(["write-tree"]).line()
    }

    /// Writes `snapshot` under `root`, and leaves `index` knowing its files. Returns their paths.
    pub fn write_out(&self, snapshot: &Snapshot, root: &Path, index: &Path) -> Result<Vec<String>> {
        faults::step().cannot("write to", root)?;
        files::remove(index)?;
        self.in_directory(root, index).args(["read-tree", snapshot]).run()?;
        self.in_directory(root, index).args(["checkout-index", "--all", "--force", "--index"]).run()?;
        let written = self.indexed(index)?;
        for (path, _) in written.iter().filter(|(_, is_link)| *is_link) {
            // Git has written the link as a file that holds its target.
            let place = root.join(path);
            let target = fs::read_to_string(&place).cannot("read", &place)?;
            files::remove(&place)?;
            files::make_link(&target, &place, &place)?;
        }
        Ok(written.into_iter().map(|(path, _)| path).collect())
    }

    /// `snapshot` with these changes, or a snapshot of their new versions alone.
    pub fn edited(&self, snapshot: Option<&Snapshot>, changes: &[Change]) -> Result<Snapshot> {
        let scratch = tempfile::tempdir_in(&self.path).cannot("write to", &self.path)?;
        let call = || self.call().env("GIT_INDEX_FILE", scratch.path().join("index"));
        call().args(["read-tree", snapshot.map_or("--empty", String::as_str)]).run()?;
        let entry = |change: &Change| match (&change.new, &change.old) {
            (Some(new), _) => Some(format!("{} {}\t{}", new.git_mode(), new.id, change.path)),
            (None, old) => Some(format!("0 {}\t{}", old.as_ref()?.id, change.path)),
        };
        let entries = changes.iter().filter_map(entry);
        call().args(["update-index", "--replace", "-z", "--index-info"]).paths(entries).run()?;
        call().args(["write-tree"]).line()
    }

    /// A rename is here a deletion and an addition.
    pub fn changes(&self, from: &Snapshot, to: &Snapshot) -> Result<Vec<Change>> {
        let printed = self.compare(from, to, &["--no-renames"])?;
        let version = |mode: &str, id: &str| {
            let mode = u32::from_str_radix(mode.trim_start_matches(':'), 8).ok().filter(|mode| *mode != 0)?;
            Some(Version { link: mode == 0o120_000, mode: mode & 0o777, id: id.into() })
        };
        let change = |[entry, path]: &[String; 2]| {
            let [old_mode, new_mode, old_id, new_id, _] = entry.split(' ').collect::<Vec<_>>()[..] else {
                return None;
            };
            Some(Change {
                path: path.clone(),
                old: version(old_mode, old_id),
                new: version(new_mode, new_id),
            })
        };
        Ok(printed.as_chunks().0.iter().filter_map(change).collect())
    }

    /// The changed files, with renames found, and no counts of lines.
    pub fn changed_files(&self, from: &Snapshot, to: &Snapshot) -> Result<Vec<FileChange>> {
        let mut printed = self.compare(from, to, &["--find-renames", "--name-status"])?.into_iter();
        let mut files = Vec::new();
        while let Some(status) = printed.next() {
            let from = if status.starts_with('R') { printed.next() } else { None };
            files.extend(printed.next().map(|path| FileChange { path, from, ..FileChange::default() }));
        }
        Ok(files)
    }

    /// Each rename's old and new path.
    pub fn renames(&self, from: &Snapshot, to: &Snapshot) -> Result<Vec<(String, String)>> {
        Ok(self
            .changed_files(from, to)?
            .into_iter()
            .filter_map(|file| Some((file.from?, file.path)))
            .collect())
    }

    pub fn summary(&self, from: &Snapshot, to: &Snapshot) -> Result<Vec<FileChange>> {
        let mut printed =
            self.compare(from, to, &["--find-renames", "--numstat", "--ignore-cr-at-eol"])?.into_iter();
        let mut counts = HashMap::new();
        while let Some(line) = printed.next() {
            let [added, deleted, path] = line.splitn(3, '\t').collect::<Vec<_>>()[..] else { continue };
            // The two paths of a rename follow as fields of their own.
            let path = if path.is_empty() { printed.nth(1).unwrap_or_default() } else { path.into() };
            counts.insert(path, added.parse().ok().zip(deleted.parse().ok()));
        }
        let mut files = self.changed_files(from, to)?;
        for file in &mut files {
            // Git does not count a file that only has other line endings.
            let counted = counts.remove(&file.path).unwrap_or(Some((0, 0)));
            (file.binary, (file.added, file.deleted)) = (counted.is_none(), counted.unwrap_or_default());
        }
        Ok(files)
    }

    /// Drops, at most once a day, the objects that no id in `kept` leads to and that are over a day old.
    pub fn collect_garbage(&self, kept: impl Iterator<Item = String>) -> Result<()> {
        let refs = self.path.join("packed-refs");
        let last =
            refs.metadata().or_else(|_| self.path.join("HEAD").metadata()).and_then(|it| it.modified());
        if last.cannot("read", &self.path)?.elapsed().is_ok_and(|age| age < DAY) {
            return Ok(());
        }
        let lines: HashSet<_> = kept.map(|id| format!("{id} refs/kept/{id}\n")).collect();
        files::publish(&refs, lines.into_iter().collect::<String>().as_bytes())?;
        self.call().args(["gc", "--quiet", "--prune=1.day.ago"]).run().map(drop)
    }

    fn in_directory(&self, root: &Path, index: &Path) -> Call {
        // Only a git that was killed can have left this, since the caller has the lock.
        let _ = fs::remove_file(index.with_extension("lock"));
        self.git.sealed(&self.path, root).env("GIT_INDEX_FILE", index)
    }

    /// Each path of `index`, and whether it is a link.
    fn indexed(&self, index: &Path) -> Result<Vec<(String, bool)>> {
        let printed = self.call().env("GIT_INDEX_FILE", index).args(["ls-files", "--stage", "-z"]).run()?;
        let entries = fields(&printed).flat_map(str::from_utf8).filter_map(|entry| entry.split_once('\t'));
        Ok(entries.map(|(entry, path)| (path.into(), entry.starts_with("120000"))).collect())
    }

    fn compare(&self, from: &Snapshot, to: &Snapshot, options: &[&str]) -> Result<Vec<String>> {
        if from == to {
            return Ok(Vec::new());
        }
        let printed = self.call().args(["diff-tree", "-r", "-z"]).args(options).args([from, to]).run()?;
        fields(&printed).map(|field| names::decode(field).map(Into::into)).collect()
    }
}
