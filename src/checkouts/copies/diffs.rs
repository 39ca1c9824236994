//! A task's change as a diff: whole, narrowed to some files, or with those folded that nobody reads.

use std::collections::HashSet;

use super::open::OpenCopy;
use crate::api::{DiffParams, FileChange, Folded, TaskDiff};
use crate::checkouts::error::{CheckoutError, Result};
use crate::checkouts::repository::Origin;
use crate::checkouts::snapshots::Patch;
use crate::core::review::folding;
use crate::core::{Snapshot, TaskId, globs};

impl OpenCopy {
    pub fn diff(&mut self, params: &DiffParams) -> Result<TaskDiff> {
        let at = self.current_step(&TaskId::new(&params.task_id))?;
        let step = &self.history.steps[at];
        let outstanding = self.reading()?.outstanding(&step.change)?;
        let brought = if params.applied { self.reading()?.brought_by(step) } else { None };
        let (from, to) = match brought {
            _ if params.only => (step.start.clone(), outstanding.to.clone()),
            Some(brought) => brought,
            None => (outstanding.from.clone(), outstanding.to.clone()),
        };
        let mut files = self.repository.store.summary(&from, &to)?;
        if !params.paths.is_empty() {
            files = self.named_among(files, &params.paths)?;
        }
        if params.fold {
            self.mark_folded(&mut files)?;
            files
                .iter_mut()
                .filter(|file| params.paths.contains(&file.path))
                .for_each(|file| file.folded = None);
        }
        let patch = if params.stat { String::new() } else { self.patch(&from, &to, &files)? };
        let patch = if params.fold { without_hashes(&patch) } else { patch };
        Ok(TaskDiff { files, patch, snapshot: outstanding.name() })
    }

    pub fn brief_patch(&self, from: &Snapshot, to: &Snapshot, files: &[FileChange]) -> Result<String> {
        let mut files = files.to_vec();
        self.mark_folded(&mut files)?;
        Ok(without_hashes(&self.patch(from, to, &files)?))
    }

    /// A name is first taken as it is, since that of a file may look like a glob.
    fn named_among(&self, mut files: Vec<FileChange>, patterns: &[String]) -> Result<Vec<FileChange>> {
        let mut named = HashSet::new();
        for pattern in patterns {
            let paths =
                || files.iter().flat_map(|file| file.from.iter().chain([&file.path])).map(String::as_str);
            let matching = match paths().any(|path| path == pattern) {
                true => vec![pattern.clone()],
                false => globs::matching(std::slice::from_ref(pattern), &self.history.subdirectory, paths()),
            };
            if matching.is_empty() {
                return Err(CheckoutError::Unsupported(format!(
                    "`paths` has {pattern:?}, which matches no changed file; `stat` lists them"
                )));
            }
            named.extend(matching);
        }
        files.retain(|file| file.from.iter().chain([&file.path]).any(|path| named.contains(path)));
        Ok(files)
    }

    pub(super) fn mark_folded(&self, files: &mut [FileChange]) -> Result<()> {
        let paths: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
        let declared = match self.origin_if_there()?.filter(|_| !paths.is_empty()) {
            Some(origin) => origin.generated_among(&self.repository.git, &paths)?,
            None => Default::default(),
        };
        for file in files {
            file.folded = folding::of(file, declared.get(&file.path).copied());
        }
        Ok(())
    }

    /// A folded file has one line, after the others.
    fn patch(&self, from: &Snapshot, to: &Snapshot, files: &[FileChange]) -> Result<String> {
        let store = &self.repository.store;
        let shown = files.iter().filter(|file| file.folded.is_none());
        let paths: HashSet<_> = shown.flat_map(|file| file.from.iter().chain([&file.path])).collect();
        let mut changes = store.edits(from, to)?;
        changes.retain(|edit| paths.contains(&edit.path));
        let origin = self.origin_if_there()?;
        let mut patch = Patch { store, origin: origin.as_ref(), changes: &changes }.write()?;
        for (file, kind) in files.iter().filter_map(|file| Some((file, file.folded?))) {
            let kind = match kind {
                Folded::Binary => "binary",
                Folded::Lockfile => "lockfile",
                Folded::Generated => "generated",
            };
            patch += &format!("[{kind}, not shown: {file}]\n");
        }
        Ok(patch)
    }

    /// A task's work can still be read once the user's repository has gone.
    fn origin_if_there(&self) -> Result<Option<Origin>> {
        match self.repository.origin() {
            Err(CheckoutError::RepositoryGone(_)) => Ok(None),
            found => found.map(Some),
        }
    }
}

/// They are a fifth of a small diff, and tell a reader nothing. Every line of a hunk has a prefix.
fn without_hashes(patch: &str) -> String {
    patch.split_inclusive('\n').filter(|line| !line.starts_with("index ")).collect()
}
