//! A change for a reader who opens one file at a time, so that no change is too large to read.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::open::OpenCopy;
use crate::api::FileChange;
use crate::checkouts::error::{CheckoutError, Result};
use crate::checkouts::snapshots::{FileEdit, Store};
use crate::core::{Snapshot, TaskId};

/// Both versions of a file are held in DSH's memory while they are compared.
const LARGEST_FILE: u64 = 16 << 20;

/// The files that an apply would bring, or else those that it has brought.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outline {
    pub files: Vec<OutlinedFile>,
    pub before: Snapshot,
    pub after: Snapshot,
    /// By this an apply names what has been read.
    pub snapshot: String,
}

#[derive(Serialize)]
pub struct OutlinedFile {
    #[serde(flatten)]
    pub change: FileChange,
    pub kind: EditKind,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum EditKind {
    Added,
    Deleted,
    Renamed,
    Edited,
}

/// One file in the two snapshots of an outline. It need not differ between them.
#[derive(Deserialize)]
pub struct FileRequest {
    pub before: Snapshot,
    pub after: Snapshot,
    pub path: String,
    /// Its path in `before`, if it was renamed.
    pub from: Option<String>,
}

/// `None` is no file.
pub struct Sides {
    pub old: Option<Side>,
    pub new: Option<Side>,
}

#[derive(Default)]
pub struct Side {
    /// `None` if it is too large. A link's bytes are its target.
    pub bytes: Option<Vec<u8>>,
    pub size: u64,
    pub is_link: bool,
    pub is_executable: bool,
}

impl OpenCopy {
    pub fn outline(&mut self, task: &TaskId) -> Result<Outline> {
        let at = self.current_step(task)?;
        let (reading, step) = (self.reading()?, &self.history.steps[at]);
        let outstanding = reading.outstanding(&step.change)?;
        let snapshot = outstanding.name();
        let (before, after) = reading.brought_by(step).unwrap_or((outstanding.from, outstanding.to));

        let mut changes = self.repository.store.summary(&before, &after)?;
        self.mark_folded(&mut changes)?;
        let edits = self.repository.store.edits(&before, &after)?;
        let edits: HashMap<_, _> = edits.iter().map(|edit| (edit.path.as_str(), edit)).collect();
        let outlined = |change: FileChange| {
            let kind = match edits.get(change.path.as_str()) {
                _ if change.from.is_some() => EditKind::Renamed,
                Some(FileEdit { old: None, .. }) => EditKind::Added,
                Some(FileEdit { new: None, .. }) => EditKind::Deleted,
                _ => EditKind::Edited,
            };
            OutlinedFile { change, kind }
        };
        Ok(Outline { files: changes.into_iter().map(outlined).collect(), before, after, snapshot })
    }

    pub fn sides(&self, FileRequest { before, after, path, from }: &FileRequest) -> Result<Sides> {
        let store = &self.repository.store;
        Ok(Sides { old: side(store, before, from.as_ref().unwrap_or(path))?, new: side(store, after, path)? })
    }
}

fn side(store: &Store, snapshot: &Snapshot, path: &str) -> Result<Option<Side>> {
    // It comes from a request, and git would take anything else for an option or a revision.
    if snapshot.is_empty() || !snapshot.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(CheckoutError::Unsupported(format!("{snapshot:?} is not the id of a snapshot")));
    }
    let Some((version, size)) = store.file_in(snapshot, path)? else { return Ok(None) };
    let bytes = if size > LARGEST_FILE { None } else { store.read(&version, LARGEST_FILE)? };
    Ok(Some(Side {
        bytes,
        size,
        is_link: version.link,
        is_executable: !version.link && version.executable(),
    }))
}
