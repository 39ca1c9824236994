//! The tests of one run.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Report {
    /// Every test that failed, and every file that did not load.
    pub failing: Vec<String>,
    /// Those among them that are files or packages.
    pub unloadable: Vec<String>,
    /// Empty unless the runner named every one.
    pub passing: Vec<String>,
    pub passed: usize,
    /// The runner gave no totals, so `passed` is too low.
    pub is_uncounted: bool,
    /// It crashed, or stopped at a failure, before it had run every test.
    pub is_cut_off: bool,
    /// How many totals were printed: one for each runner, or for each of its programs.
    pub summaries: usize,
}

impl Report {
    pub fn names_every_pass(&self) -> bool {
        !self.is_uncounted && self.passing.len() == self.passed
    }

    pub(super) fn add_unloadable(&mut self, name: &str) {
        self.failing.push(name.into());
        self.unloadable.push(name.into());
    }

    /// `None` unless the failures that it names are as many as the runner counted.
    pub(super) fn agreeing_with(mut self, failed: usize) -> Option<Self> {
        if !self.names_every_pass() {
            self.passing.clear();
        }
        (self.failing.len() == failed).then_some(self)
    }

    pub(super) fn join(&mut self, other: Self) {
        self.failing.extend(other.failing);
        self.unloadable.extend(other.unloadable);
        self.passing.extend(other.passing);
        self.passed += other.passed;
        self.is_uncounted |= other.is_uncounted;
        self.is_cut_off |= other.is_cut_off;
        self.summaries += other.summaries;
    }
}
