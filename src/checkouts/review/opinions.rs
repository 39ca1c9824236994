//! What a second agent's review needs of the files.

use std::collections::BTreeMap;

use crate::api::FileChange;
use crate::checkouts::disk::files;
use crate::checkouts::error::Result;
use crate::checkouts::root::Checkouts;
use crate::core::opinions::DIFF_FILE;
use crate::core::{CopyId, Snapshot, StepRef};

const LARGEST_COUNTED: u64 = 8 << 20;

/// A change, as it is shown to a reviewer.
pub struct Exhibit {
    pub base: Snapshot,
    pub end: Snapshot,
    pub files: Vec<FileChange>,
    pub diff: String,
}

impl Checkouts {
    pub fn keep_request(&self, step: &StepRef, text: &str) -> Result<()> {
        files::write(&self.folder(&step.copy)?.request_of(&step.task), text)
    }

    pub fn add_to_request(&self, step: &StepRef, correction: &str) -> Result<()> {
        let request = self.request_of(step).unwrap_or_default();
        self.keep_request(step, &format!("{request}\n\nA later correction:\n{correction}"))
    }

    pub fn request_of(&self, step: &StepRef) -> Option<String> {
        std::fs::read_to_string(self.folder(&step.copy).ok()?.request_of(&step.task)).ok()
    }

    /// The task's change, whether or not it has been applied.
    pub fn exhibit(&self, step: &StepRef) -> Result<Exhibit> {
        let mut copy = self.open(&step.copy)?;
        let at = copy.current_step(&step.task)?;
        let own = &copy.history.steps[at];
        let (base, end) = (copy.reading()?.base_of(own)?, copy.history.change(&own.change).end);
        let files = copy.repository.store.summary(&base, &end)?;
        let diff = copy.brief_patch(&base, &end, &files)?;
        Ok(Exhibit { base, end, files, diff })
    }

    pub fn leave_diff(&self, reviewer: &CopyId, diff: &str) -> Result<()> {
        files::write(&self.path_of(reviewer).join(DIFF_FILE), diff)
    }

    /// Says of each place that it does not exist, unless it is in the reviewed files or is one that the change deleted.
    pub fn missing_places(&self, reviewer: &StepRef, places: &[(String, u32)]) -> Result<Vec<String>> {
        let copy = self.open(&reviewer.copy)?;
        let store = &copy.repository.store;
        let step = &copy.history.steps[copy.history.step_of(&reviewer.copy, &reviewer.task)];
        let mut versions = store.contents(&copy.history.change(&step.change).base)?;
        versions.extend(store.contents(&step.start)?);
        let mut last_lines = BTreeMap::<_, u32>::new();
        for (path, line) in places {
            last_lines.entry(path).and_modify(|last| *last = (*last).max(*line)).or_insert(*line);
        }
        let mut missing = Vec::new();
        for (path, line) in last_lines {
            let Some(version) = versions.get(path) else {
                missing
                    .push(format!("there is no file {path}; give each path from the root of the repository"));
                continue;
            };
            let Some(text) = store.read(version, LARGEST_COUNTED)? else { continue };
            let lines = text.split_inclusive(|byte| *byte == b'\n').count().max(1);
            if line as usize > lines {
                missing.push(format!("{path} has {lines} lines, and so no line {line}"));
            }
        }
        Ok(missing)
    }
}
