//! Whole directories: recording one, writing one out, and telling two apart.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::blobs::{Store, Version};
use crate::api::FileChange;
use crate::checkouts::disk::{faults, files, names};
use crate::checkouts::error::{Context, Result};
use crate::checkouts::git::{Call, despite_rewrites, fields};
use crate::core::Snapshot;

/// With more new or edited files than this, one pack is far quicker to write than an object for each.
const MOST_LOOSE: usize = 200;
/// From this size on, a file is stored as it is. Compressing it would take many times as long as copying it.
pub const LARGE_FILE: u64 = 8 << 20;

/// Any two empty files are alike, and a merge would carry an edit of the one into the other.
pub(super) const NOT_OF_EMPTY_FILES: &str = "--no-rename-empty";

/// What becomes of one path. `None` is no file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileEdit {
    pub path: String,
    pub old: Option<Version>,
    pub new: Option<Version>,
}

impl FileEdit {
    pub fn reversed(&self) -> Self {
        Self { path: self.path.clone(), old: self.new.clone(), new: self.old.clone() }
    }
}

/// What a snapshot is to hold. Only plain directories lead to each path.
#[derive(Default)]
pub struct Listed {
    pub files: Vec<String>,
    /// Those of them that are known to be large.
    pub large: HashSet<String>,
    /// Those of them that are known to have been written since the last snapshot. It only makes storing them quicker.
    pub edited: Vec<String>,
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

    fn record_once(
        &self,
        root: &Path,
        index: &Path,
        Listed { files, large, edited, links }: Listed,
    ) -> Result<Snapshot> {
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
        unknown.extend(edited.iter().map(String::as_str));
        if unknown.len() > MOST_LOOSE {
            let opened = unknown.iter().filter_map(|path| File::open(root.join(path)).ok());
            let measured = opened.filter_map(|file| file.metadata().ok().map(|found| (file, found.len())));
            self.put_all(measured.filter(|(_, length)| *length < LARGE_FILE))?;
        }
        let add = |settings: &[&str]| {
            call()
                .args(["-c", &format!("core.bigFileThreshold={LARGE_FILE}"), "-c", "pack.compression=0"])
                .args(settings)
                .args(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"])
        };
        if !large.is_empty() {
            // Git loses the pack of a large file if it syncs it in one batch with small ones, and fails.
            add(&["-c", "core.fsyncMethod=fsync"]).paths(&large).run()?;
        }
        add(&[]).paths(files.iter().filter(|path| !large.contains(*path))).run()?;
        if !links.is_empty() {
            let ids =
                self.put_all(links.iter().map(|(_, target)| (target.as_bytes(), target.len() as u64)))?;
            let entries = links.iter().zip(ids).map(|((path, _), id)| format!("120000 {id}\t{path}"));
            call().args(["update-index", "--replace", "-z", "--index-info"]).paths(entries).run()?;
        }
        call().args(["write-tree"]).line().map(Snapshot::new)
    }

    /// Writes `snapshot` under `root`, and leaves `index` knowing its files. Returns their paths.
    pub fn write_out(&self, snapshot: &Snapshot, root: &Path, index: &Path) -> Result<Vec<String>> {
        faults::step().cannot("write to", root)?;
        files::remove(index)?;
        self.in_directory(root, index).args(["read-tree", snapshot]).run()?;
        // Without this, git would hold a large file in memory whole.
        let streaming = ["-c", &format!("core.bigFileThreshold={LARGE_FILE}")];
        self.in_directory(root, index)
            .args(streaming)
            .args(["checkout-index", "--all", "--force", "--index"])
            .run()?;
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
    pub fn edited(&self, snapshot: Option<&Snapshot>, changes: &[FileEdit]) -> Result<Snapshot> {
        if let Some(snapshot) = snapshot.filter(|_| changes.is_empty()) {
            return Ok(snapshot.clone());
        }
        let scratch = tempfile::tempdir_in(&self.path).cannot("write to", &self.path)?;
        let call = || self.call().env("GIT_INDEX_FILE", scratch.path().join("index"));
        call().args(["read-tree", snapshot.map_or("--empty", |id| id)]).run()?;
        let entry = |change: &FileEdit| match (&change.new, &change.old) {
            (Some(new), _) => Some(format!("{} {}\t{}", new.git_mode(), new.id, change.path)),
            (None, old) => Some(format!("0 {}\t{}", old.as_ref()?.id, change.path)),
        };
        // A removal comes first, so that it cannot take a new file of the same name with it.
        let (removals, others): (Vec<_>, Vec<_>) = changes.iter().partition(|change| change.new.is_none());
        let entries = removals.into_iter().chain(others).filter_map(entry);
        call().args(["update-index", "--replace", "-z", "--index-info"]).paths(entries).run()?;
        call().args(["write-tree"]).line().map(Snapshot::new)
    }

    /// Every file and link, by its path.
    pub fn contents(&self, snapshot: &Snapshot) -> Result<HashMap<String, Version>> {
        let printed = self.call().args(["ls-tree", "-r", "-z", snapshot]).run()?;
        let entry = |field| {
            let (about, path) = str::from_utf8(field).ok()?.split_once('\t')?;
            let mut about = about.split(' ');
            Some((path.to_owned(), version(about.next()?, about.nth(1)?)?))
        };
        Ok(fields(&printed).filter_map(entry).collect())
    }

    /// The file or link at `path`, with its size. `None` if there is a directory, or nothing.
    pub fn file_in(&self, snapshot: &Snapshot, path: &str) -> Result<Option<(Version, u64)>> {
        if path.split('/').any(|part| ["", ".", ".."].contains(&part)) {
            return Ok(None);
        }
        let call = self.call().env("GIT_LITERAL_PATHSPECS", "1");
        let printed = call.args(["ls-tree", "--long", "-z", snapshot, "--", path]).run()?;
        let file = |field| {
            let (about, _) = str::from_utf8(field).ok()?.split_once('\t')?;
            let [mode, "blob", id, size] = about.split_whitespace().collect::<Vec<_>>()[..] else {
                return None;
            };
            Some((version(mode, id)?, size.parse().ok()?))
        };
        Ok(fields(&printed).find_map(file))
    }

    /// A rename is here a deletion and an addition.
    pub fn edits(&self, from: &Snapshot, to: &Snapshot) -> Result<Vec<FileEdit>> {
        let printed = self.compare(from, to, &["--no-renames"])?;
        let change = |[entry, path]: &[String; 2]| {
            let [old_mode, new_mode, old_id, new_id, _] = entry.split(' ').collect::<Vec<_>>()[..] else {
                return None;
            };
            Some(FileEdit {
                path: path.clone(),
                old: version(old_mode, old_id),
                new: version(new_mode, new_id),
            })
        };
        Ok(printed.as_chunks().0.iter().filter_map(change).collect())
    }

    /// The changed files, with renames found, and no counts of lines.
    pub fn changed_files(&self, from: &Snapshot, to: &Snapshot) -> Result<Vec<FileChange>> {
        let mut printed =
            self.compare(from, to, &["--find-renames", NOT_OF_EMPTY_FILES, "--name-status"])?.into_iter();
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
        let mut printed = self
            .compare(from, to, &["--find-renames", NOT_OF_EMPTY_FILES, "--numstat", "--ignore-cr-at-eol"])?
            .into_iter();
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
        let arguments = format!("{} {from} {to}", options.join(" "));
        if let Some(printed) = self.comparisons.borrow().find(&arguments) {
            return Ok(printed);
        }
        // Git takes a file above this size for binary, and does not read it to count its lines.
        let call = self.call().args(["-c", "core.bigFileThreshold=64m"]);
        let printed = call.args(["diff-tree", "-r", "-z"]).args(options).args([from, to]).run()?;
        let printed: Vec<String> =
            fields(&printed).map(|field| names::decode(field).map(Into::into)).collect::<Result<_>>()?;
        self.comparisons.borrow_mut().keep(arguments, printed.clone());
        Ok(printed)
    }
}

/// From the two as git prints them. `None` is no file.
fn version(mode: &str, id: &str) -> Option<Version> {
    let mode = u32::from_str_radix(mode.trim_start_matches(':'), 8).ok().filter(|mode| *mode != 0)?;
    Some(Version { link: mode == 0o120_000, mode: mode & 0o777, id: id.into() })
}
