//! Gives back the space of the snapshots that nothing needs.

use std::collections::BTreeSet;
use std::time::Duration;

use super::blobs::Store;
use crate::checkouts::disk::files;
use crate::checkouts::error::Result;
use crate::core::Snapshot;

/// Collecting rewrites all that stays, so less than this is left lying.
const WORTH_COLLECTING: u64 = 16 << 20;
const MOST_FILES: usize = 5000;
const PINNED_FOR: Duration = Duration::from_secs(24 * 60 * 60);

impl Store {
    /// Keeps a snapshot that belongs to no copy, for a day.
    pub fn pin(&self, snapshot: &Snapshot) -> Result<()> {
        files::write(&self.path.join("pins").join(&**snapshot), "")
    }

    /// Drops what no id in `kept` leads to. Nobody else may be using the store.
    /// Returns false if there was too little to be worth that.
    pub fn collect_garbage(&self, mut kept: BTreeSet<String>) -> Result<bool> {
        for pin in files::list(&self.path.join("pins")).unwrap_or_default() {
            if files::age(&pin.path()).is_some_and(|age| age < PINNED_FOR) {
                kept.extend(pin.file_name().into_string());
            } else {
                files::remove(&pin.path())?;
            }
        }
        let ids: String = kept.iter().map(|id| format!("{id}\n")).collect();
        let present = self.call().args(["cat-file", "--batch-check=%(objectname)"]).input(ids).line()?;
        let present: Vec<_> = present.lines().filter(|line| !line.contains(' ')).collect();
        if !self.is_worth_collecting(&present)? {
            return Ok(false);
        }
        // It is only a cache, and would keep the user's files of the last snapshot.
        files::remove(&self.path.join("index"))?;
        let refs: String = present.iter().map(|id| format!("{id} refs/kept/{id}\n")).collect();
        files::publish(&self.path.join("packed-refs"), refs.as_bytes())?;
        let quickly = ["--window=0", "--no-write-bitmap-index"];
        self.call().args(["repack", "-a", "-d", "-q", "-n"]).args(quickly).run()?;
        self.call().args(["prune", "--expire=now"]).run().map(|_| true)
    }

    fn is_worth_collecting(&self, kept: &[&str]) -> Result<bool> {
        let objects = files::walk(&self.path.join("objects"), |_| true);
        let sizes: Vec<_> =
            objects.filter_map(|entry| entry.metadata().ok()).map(|found| found.len()).collect();
        let total: u64 = sizes.iter().sum();
        if total < WORTH_COLLECTING || sizes.len() > MOST_FILES {
            return Ok(sizes.len() > MOST_FILES);
        }
        let measure = self.call().args(["rev-list", "--objects", "--disk-usage", "--stdin"]);
        let needed: u64 = measure.input(kept.join("\n")).line()?.parse().unwrap_or(0);
        Ok(total.saturating_sub(needed) >= WORTH_COLLECTING)
    }
}
