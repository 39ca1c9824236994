//! What is said beside a check's verdict: the tests that a task edited, and what stays behind in its copy.

use super::history::Files;
use super::open::OpenCopy;
use crate::checkouts::disk::{files, platform};
use crate::checkouts::error::Result;
use crate::checkouts::readiness::is_a_cache;
use crate::checkouts::snapshots::{FileEdit, Store, Version};
use crate::core::Snapshot;
use crate::core::gates::edits;

/// A longer file is no test that a person wrote, and is not read.
const LARGEST_TEXT: u64 = 4 << 20;
const MOST_NAMED: usize = 200;
const MOST_OF_A_KIND: usize = 5;

#[derive(Default)]
pub struct Inspection {
    /// Every file that the change touches.
    pub changed: Vec<String>,
    /// Those that bear on the check.
    pub edited: Vec<String>,
    pub protected: Vec<String>,
}

/// All but `protected`. `command` is the check.
pub fn inspect(store: &Store, base: &Snapshot, end: &Snapshot, command: &str) -> Result<Inspection> {
    let read = |version: &Version| {
        let bytes = store.read(version, LARGEST_TEXT)?;
        // A file that is too long then counts as changed in every line.
        Result::Ok(bytes.map_or_else(|| version.id.clone(), |bytes| String::from_utf8_lossy(&bytes).into()))
    };
    let mut inspection = Inspection::default();
    for FileEdit { path, old, new } in store.edits(base, end)? {
        if inspection.edited.len() < MOST_NAMED && edits::may_matter(&path, command) {
            let (old, new) = (old.as_ref().map(read).transpose()?, new.as_ref().map(read).transpose()?);
            if edits::matters(&path, command, old.as_deref(), new.as_deref()) {
                inspection.edited.push(path.clone());
            }
        }
        inspection.changed.push(path);
    }
    Ok(inspection)
}

impl OpenCopy {
    /// What an agent has made in the copy that no apply brings, in words.
    pub fn left_behind(&self) -> Result<Vec<String>> {
        if self.history.files != Files::Present {
            return Ok(Vec::new());
        }
        let copy = self.folder.copy();
        let found = self.walk()?;
        let is_new = |found: &std::fs::Metadata| platform::changed_at(found) > self.history.ready_at;
        let has_new_permissions = |path: &&String| {
            let found = files::inspect(&copy.join(path)).ok().flatten();
            found.is_some_and(|found| {
                is_new(&found) && ![0o644, 0o755, 0o664, 0o775].contains(&platform::mode(&found))
            })
        };
        let was_edited = |root: &&String| {
            let mut inside = files::walk(&copy.join(root), |entry| {
                entry.file_name() == "node_modules" || !is_a_cache(&entry.file_name().to_string_lossy())
            });
            inside.any(|entry| entry.metadata().is_ok_and(|found| is_new(&found)))
        };
        let made_installs =
            found.left_out.iter().filter(|path| path.ends_with("node_modules") || path.ends_with("venv"));
        let kinds: [(&str, Vec<&String>); 4] = [
            ("the ignored file", self.history.leftovers.results.iter().collect()),
            ("the empty directory", found.empty_directories.iter().collect()),
            (
                "your edits to the install",
                self.history.installs.iter().chain(made_installs).filter(was_edited).collect(),
            ),
            ("the permissions of", found.listed.files.iter().filter(has_new_permissions).collect()),
        ];
        let in_words = |(kind, paths): (&'static str, Vec<&String>)| -> Vec<String> {
            paths.into_iter().take(MOST_OF_A_KIND).map(|path| format!("{kind} {path}")).collect()
        };
        Ok(kinds.into_iter().flat_map(in_words).collect())
    }
}
