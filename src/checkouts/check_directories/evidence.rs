//! One run of one command on one snapshot.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::checkouts::disk::files;
use crate::clock::{now_ms, since};
use crate::core::Snapshot;
use crate::core::gates::Run;
use crate::core::reports::Report;

/// The cause of a failure may lie outside the files, such as a database that is down.
const A_FAILURE_STANDS_FOR_MS: u64 = 10 * 60 * 1000;
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const MOST_KEPT: usize = 2000;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Evidence {
    pub run: Run,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    report: Option<Arc<Report>>,
    /// It passed, just after it had failed on the same files.
    pub is_flaky: bool,
    /// It rewrote files of the snapshot.
    pub has_rewritten: bool,
    /// What git had as `HEAD` during the run.
    base: Snapshot,
    /// In epoch milliseconds.
    at: i64,
}

impl Evidence {
    pub fn new(run: Run, base: Snapshot, is_flaky: bool, has_rewritten: bool) -> Self {
        Self { report: run.report.clone(), run, is_flaky, has_rewritten, base, at: now_ms() }
    }

    /// A check such as `git diff --check` looks only at the change. So on the same files with another base, its
    /// failure says nothing, and nor does a pass for which it had no change to look at.
    pub(super) fn speaks_for(&self, base: &Snapshot, end: &Snapshot) -> bool {
        self.base == *base || (self.run.has_passed() && self.base != *end)
    }

    /// With its report, which a stored run does not hold itself.
    pub fn into_run(self) -> Run {
        Run { report: self.report, ..self.run }
    }

    /// Whether it says how the check stands before a task, without another run.
    pub fn serves_as_a_first_run(&self) -> bool {
        self.run.has_passed() || (since(self.at) < A_FAILURE_STANDS_FOR_MS && self.run.exit_code().is_some())
    }

    /// Whether it is a task's pass, without another run.
    pub fn serves_as_a_pass(&self) -> bool {
        self.run.has_passed() && !self.is_flaky && !self.has_rewritten
    }
}

pub fn folder(store: &Path) -> PathBuf {
    store.join("evidence")
}

/// What is dropped is only run again.
pub fn drop_the_old(store: &Path) {
    let entries = files::list(&folder(store)).unwrap_or_default();
    let mut aged: Vec<_> =
        entries.iter().filter_map(|it| Some((files::age(&it.path())?, it.path()))).collect();
    aged.sort();
    for (place, (age, path)) in aged.iter().enumerate() {
        if place >= MOST_KEPT || *age > KEPT_FOR {
            let _ = std::fs::remove_file(path);
        }
    }
}
