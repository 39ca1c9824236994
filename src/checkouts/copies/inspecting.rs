//! What is said beside a check's verdict: the tests that a task edited, and what stays behind in its copy.

use super::history::Files;
use super::open::OpenCopy;
use super::work_aside::has_work_aside;
use crate::checkouts::disk::{files, platform};
use crate::checkouts::error::Result;
use crate::checkouts::readiness::is_a_cache;
use crate::checkouts::snapshots::{FileEdit, Store, Version};
use crate::core::Snapshot;
use crate::core::gates::edits::{self, Edit, Part, Touch};
use crate::core::gates::proof::Makeup;
use crate::core::reports::stages;

/// A longer file is no test that a person wrote, and is not read.
const LARGEST_TEXT: u64 = 4 << 20;
const MOST_NAMED: usize = 200;
const MOST_OF_A_KIND: usize = 5;

#[derive(Default)]
pub struct Inspection {
    /// Every file that the change touches.
    pub changed: Vec<String>,
    pub protected: Vec<String>,
    pub makeup: Makeup,
    pub halves: Halves,
}

/// The edits that lead from a change's base to each of its halves.
#[derive(Clone, Default)]
pub struct Halves {
    pub code: Vec<FileEdit>,
    pub tests: Vec<FileEdit>,
}

/// All but `protected`. `command` is the check, and `directory` is where it starts: empty, or ending in `/`.
pub fn inspect(
    store: &Store,
    base: &Snapshot,
    end: &Snapshot,
    command: &str,
    directory: &str,
) -> Result<Inspection> {
    let read = |version: &Version| {
        let bytes = store.read(version, LARGEST_TEXT)?;
        // A file that is too long then counts as changed in every line.
        Result::Ok(bytes.map_or_else(|| version.id.clone(), |bytes| String::from_utf8_lossy(&bytes).into()))
    };
    let mut inspection = Inspection::default();
    let Inspection { changed, makeup, halves, .. } = &mut inspection;
    makeup.stages = stages_in(store, end, command, directory);
    for edit in store.edits(base, end)? {
        let FileEdit { path, old, new } = &edit;
        changed.push(path.clone());
        if !edits::may_matter(path, &makeup.stages) {
            halves.code.push(edit);
            continue;
        }
        let (old, new) = (old.as_ref().map(read).transpose()?, new.as_ref().map(read).transpose()?);
        let Edit { part, to_old_tests } = edits::split(path, &makeup.stages, old.as_deref(), new.as_deref());
        if to_old_tests != Touch::None && makeup.edited.len() < MOST_NAMED {
            makeup.edited.push(path.clone());
            makeup.extended.extend((to_old_tests == Touch::AddsLines).then(|| path.clone()));
        }
        makeup.touches_tests |= matches!(part, Part::Tests | Part::Both { .. });
        match part {
            Part::Code => halves.code.push(edit),
            Part::Tests => halves.tests.push(edit),
            Part::Both { new_code_with_old_tests, old_code_with_new_tests } => {
                let mode = edit.new.as_ref().map_or(0o644, |new| new.mode);
                let with = |text: String| {
                    Result::Ok(FileEdit { new: Some(store.put(text.into(), mode)?), ..edit.clone() })
                };
                halves.code.push(with(new_code_with_old_tests)?);
                halves.tests.push(with(old_code_with_new_tests)?);
                makeup.has_spliced_files = true;
            }
            Part::Inseparable => {
                makeup.inseparable.extend((makeup.inseparable.len() < MOST_NAMED).then(|| path.clone()));
                halves.code.push(edit);
            }
        }
    }
    Ok(inspection)
}

/// Those of `command`, by the scripts that `files` has in `directory`.
pub fn stages_in(store: &Store, files: &Snapshot, command: &str, directory: &str) -> Vec<String> {
    let mut manifest = String::new();
    if stages::may_call_a_script(command) {
        let call = store.call().args(["cat-file", "blob", &format!("{files}:{directory}package.json")]);
        manifest = String::from_utf8_lossy(&call.run().unwrap_or_default()).into();
    }
    stages::stages_of(command, &stages::scripts_in(&manifest))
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
        let mut all: Vec<String> = kinds.into_iter().flat_map(in_words).collect();
        if has_work_aside(&self.folder)? {
            all.push("a stash, or a branch that you have left".into());
        }
        Ok(all)
    }
}
