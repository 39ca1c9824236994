//! Merges one step's work into that of the steps before it.

use crate::checkouts::check_directories::Subject;
use crate::checkouts::copies::OpenCopy;
use crate::checkouts::error::Result;
use crate::checkouts::merges::{Adjoining, Merge, Merged, OnConflict, has_markers};
use crate::checkouts::readiness::lockfiles;
use crate::checkouts::root::Checkouts;
use crate::checkouts::snapshots::FileEdit;
use crate::core::plans::Delta;
use crate::core::review::Refusal;
use crate::core::{CopyId, Snapshot};

const LABELS: [&str; 2] = ["the earlier steps", "the later step"];

#[derive(Clone, Default)]
pub struct Merging {
    pub files: Snapshot,
    pub joined: Vec<String>,
    /// These have conflict markers.
    pub marked: Vec<String>,
    /// These cannot hold markers, and have the later step's version.
    pub yielded: Vec<String>,
    pub lockfiles: Vec<Lockfile>,
}

/// One that both sides have changed.
#[derive(Clone)]
pub struct Lockfile {
    pub path: String,
    pub command_to_remake: &'static str,
    /// Its two versions collide, so it lacks the later step's part until it is made again.
    pub is_incomplete: bool,
}

impl Checkouts {
    /// Takes the first of `versions` that merges without a conflict, or else the last.
    pub fn merge_step(
        &self,
        plan: &CopyId,
        onto: &Snapshot,
        versions: &[Delta],
        may_join: bool,
    ) -> Result<Merging> {
        let mut copy = self.open(plan)?;
        let mut merging = Merging::default();
        for version in versions {
            merging = copy.merge_delta(onto, version, may_join)?;
            if merging.marked.is_empty() && merging.yielded.is_empty() {
                break;
            }
        }
        copy.history.gathered.snapshots.insert(merging.files.clone());
        copy.save().map(|()| merging)
    }

    /// The places of those of `deltas` that touch one of `paths`.
    pub fn touching(&self, plan: &CopyId, deltas: &[(usize, Delta)], paths: &[String]) -> Result<Vec<usize>> {
        let repository = self.open(plan)?.repository;
        let store = &repository.store;
        let mut places = Vec::new();
        for (at, Delta { from, to }) in deltas {
            if store.edits(from, to)?.iter().any(|edit| paths.contains(&edit.path)) {
                places.push(*at);
            }
        }
        Ok(places)
    }

    /// The places of those of `deltas` whose work an agent has wholly taken back, on its way from `before` to `after`.
    pub fn taken_back(
        &self,
        plan: &CopyId,
        deltas: &[(usize, Delta)],
        [before, after]: [&Snapshot; 2],
    ) -> Result<Vec<usize>> {
        let repository = self.open(plan)?.repository;
        let store = &repository.store;
        let paths: Vec<_> = store.edits(before, after)?.into_iter().map(|edit| edit.path).collect();
        let touched = self.touching(plan, deltas, &paths)?;
        let lacks = |files: &Snapshot, Delta { from, to }: &Delta| -> Result<bool> {
            let undone = Merge::without_markers(store, OnConflict::Refuse).run(to, files, from)?;
            Ok(undone.is_ok_and(|undone| undone.snapshot == *files))
        };
        let mut places = Vec::new();
        for (at, delta) in deltas.iter().filter(|(at, _)| touched.contains(at)) {
            if lacks(after, delta)? && !lacks(before, delta)? {
                places.push(*at);
            }
        }
        Ok(places)
    }

    /// Whether an agent has left one of the files that could hold no markers as it was given it.
    pub fn ignores_a_yield(&self, plan: &CopyId, merging: &Merging, resolved: &Snapshot) -> Result<bool> {
        let edits = self.open(plan)?.repository.store.edits(&merging.files, resolved)?;
        Ok(merging.yielded.iter().any(|path| edits.iter().all(|edit| edit.path != *path)))
    }

    /// The files in which `resolved` has markers of a merge, although `onto` has none.
    pub fn markers_left(&self, plan: &CopyId, onto: &Snapshot, resolved: &Snapshot) -> Result<Vec<String>> {
        let repository = self.open(plan)?.repository;
        let store = &repository.store;
        let mut marked = Vec::new();
        for FileEdit { path, new, .. } in store.edits(onto, resolved)? {
            if let Some(version) = new
                && has_markers(store, &version, LABELS)?
            {
                marked.push(path);
            }
        }
        Ok(marked)
    }

    /// `files`, for a command that runs beside the file `path`.
    pub fn subject_beside(&self, plan: &CopyId, files: Snapshot, path: &str) -> Result<Subject> {
        let subdirectory = path.rfind('/').map_or("", |slash| &path[..=slash]).to_owned();
        Ok(Subject { subdirectory, ..self.open(plan)?.subject(files.clone(), files) })
    }

    pub fn gather_edits(&self, plan: &CopyId, files: &Snapshot, edits: &[FileEdit]) -> Result<Snapshot> {
        let mut copy = self.open(plan)?;
        let edited = copy.repository.store.edited(Some(files), edits)?;
        copy.history.gathered.snapshots.insert(edited.clone());
        copy.save().map(|()| edited)
    }
}

impl OpenCopy {
    fn merge_delta(&self, onto: &Snapshot, Delta { from, to }: &Delta, may_join: bool) -> Result<Merging> {
        let store = &self.repository.store;
        let strictly = Merge::without_markers(store, OnConflict::Refuse).run(from, onto, to)?;
        let mut way_back: Vec<_> = store.edits(from, to)?.iter().map(FileEdit::reversed).collect();
        way_back.retain(|edit| edit.old.is_some() && lockfiles::command_to_remake(&edit.path).is_some());
        let mut conflicts = strictly.as_ref().err().cloned().unwrap_or_default();
        let lockfiles = self.changed_by_both(&way_back, from, onto, &conflicts)?;
        if let Ok(Merged { snapshot, .. }) = strictly {
            return Ok(Merging { files: snapshot, lockfiles, ..Merging::default() });
        }

        let is_held_back = |path: &String| lockfiles.iter().any(|it| it.is_incomplete && it.path == *path);
        way_back.retain(|edit| is_held_back(&edit.path));
        conflicts.retain(|path| !is_held_back(path));
        let mut joined = match may_join {
            true => conflicts,
            false => self.origin()?.united_among(&self.repository.git, &conflicts)?,
        };
        let merge =
            Merge::new(store, OnConflict::MarkOrYield, LABELS).allowing(Adjoining::Additions, &joined);
        let merged = merge.run(from, onto, &store.edited(Some(to), &way_back)?)?;
        let Merged { snapshot: files, marked, yielded } = merged.map_err(Refusal::Conflict)?;
        joined.retain(|path| !marked.contains(path) && !yielded.contains(path));
        Ok(Merging { files, joined, marked, yielded, lockfiles })
    }

    /// `way_back` leads from the later step's lockfiles to those that it started with.
    fn changed_by_both(
        &self,
        way_back: &[FileEdit],
        from: &Snapshot,
        onto: &Snapshot,
        conflicts: &[String],
    ) -> Result<Vec<Lockfile>> {
        if way_back.is_empty() {
            return Ok(Vec::new());
        }
        let lockfile = |ours: FileEdit| {
            let theirs = way_back.iter().find(|edit| edit.path == ours.path)?;
            if ours.new.is_none() || ours.new == theirs.old {
                return None;
            }
            let command_to_remake = lockfiles::command_to_remake(&ours.path)?;
            Some(Lockfile {
                is_incomplete: conflicts.contains(&ours.path),
                path: ours.path,
                command_to_remake,
            })
        };
        Ok(self.repository.store.edits(from, onto)?.into_iter().filter_map(lockfile).collect())
    }
}
