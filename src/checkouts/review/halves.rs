//! The other snapshots that a verdict is held against, and the way back to an earlier round.

use crate::checkouts::check_directories::Subject;
use crate::checkouts::copies::stages_in;
use crate::checkouts::error::Result;
use crate::checkouts::root::Checkouts;
use crate::checkouts::snapshots::FileEdit;
use crate::core::gates::Command;
use crate::core::{Snapshot, StepRef};

impl Subject {
    /// The text of `check`, and the directory in which it starts.
    pub(in crate::checkouts) fn start_of<'a>(&'a self, check: Option<&'a Command>) -> (&'a str, &'a str) {
        match check {
            Some(check) if !check.runs_at_the_root => (&check.text, &self.subdirectory),
            Some(check) => (&check.text, ""),
            None => ("", ""),
        }
    }
}

impl Checkouts {
    /// The base of `subject`, with only these edits.
    pub fn half_of(&self, subject: Subject, edits: &[FileEdit]) -> Result<Subject> {
        let end = self.repository(&subject.repository)?.store.edited(Some(&subject.base), edits)?;
        Ok(Subject { end, ..subject })
    }

    pub fn stages_on(&self, subject: &Subject, check: Option<&Command>) -> Result<Vec<String>> {
        let (check, directory) = subject.start_of(check);
        Ok(stages_in(&self.repository(&subject.repository)?.store, &subject.end, check, directory))
    }

    pub fn edits_between(&self, step: &StepRef, from: &Snapshot, to: &Snapshot) -> Result<Vec<FileEdit>> {
        self.open(&step.copy)?.repository.store.edits(from, to)
    }
}
