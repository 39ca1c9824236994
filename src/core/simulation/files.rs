//! A repository's files, small enough that whether they pass their check is plain to see.

use std::collections::{BTreeMap, BTreeSet};

use super::random::Random;
use crate::core::Snapshot;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quality {
    Sound,
    Broken,
    /// These two pass alone, and fail together.
    Renames,
    UsesTheOldName,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Content {
    /// No two edits write the same.
    pub serial: u64,
    pub quality: Quality,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Files(pub BTreeMap<u64, Content>);

impl Quality {
    pub fn draw(random: &mut Random) -> Self {
        random.pick(&[
            Self::Sound,
            Self::Sound,
            Self::Sound,
            Self::Broken,
            Self::Renames,
            Self::UsesTheOldName,
        ])
    }
}

impl Files {
    pub fn pass(&self) -> bool {
        let has = |quality| self.0.values().any(|content| content.quality == quality);
        let clash = has(Quality::Renames) && has(Quality::UsesTheOldName);
        !has(Quality::Broken) && !clash
    }

    pub fn with(&self, path: u64, content: Content) -> Self {
        let mut files = self.clone();
        files.0.insert(path, content);
        files
    }

    /// The error names the files in conflict.
    pub fn merge(base: &Self, ours: &Self, theirs: &Self) -> Result<Self, Vec<String>> {
        let paths: BTreeSet<_> = [base, ours, theirs].iter().flat_map(|files| files.0.keys()).collect();
        let (mut merged, mut conflicts) = (Self::default(), Vec::new());
        for path in paths {
            let [base, ours, theirs] = [base, ours, theirs].map(|files| files.0.get(path).copied());
            let content = if ours == base { theirs } else { ours };
            if ours != base && theirs != base && ours != theirs {
                conflicts.push(path.to_string());
            }
            merged.0.extend(content.map(|content| (*path, content)));
        }
        if conflicts.is_empty() { Ok(merged) } else { Err(conflicts) }
    }
}

/// Gives files their snapshots.
#[derive(Default)]
pub struct Store(BTreeMap<Snapshot, Files>);

impl Store {
    pub fn record(&mut self, files: &Files) -> Snapshot {
        let entries: Vec<_> =
            files.0.iter().map(|(path, content)| format!("{path}={}", content.serial)).collect();
        let snapshot = Snapshot::new(format!("[{}]", entries.join(" ")));
        self.0.insert(snapshot.clone(), files.clone());
        snapshot
    }

    pub fn files(&self, snapshot: &Snapshot) -> Files {
        self.0[snapshot].clone()
    }
}
