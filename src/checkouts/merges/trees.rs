//! Merges two snapshots that both come from a third. A conflict is a value, and no directory is touched.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::text::{Adjoining, MergedText, merge_text};
use crate::checkouts::disk::names;
use crate::checkouts::error::Result;
use crate::checkouts::snapshots::{FileEdit, Store, Version};
use crate::core::Snapshot;

/// Merged texts are stored together, since a process for each would be slow, but no more than this at once.
const MOST_UNSTORED_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum OnConflict {
    Refuse,
    /// Write markers into a text file, and refuse for any other.
    Mark,
    /// Write markers into a text file, and let their version of any other win.
    MarkOrYield,
    /// Let their version win.
    Yield,
}

#[derive(Clone, Copy)]
pub struct Merge<'a> {
    store: &'a Store,
    on_conflict: OnConflict,
    /// What the markers call our side, and theirs.
    labels: [&'a str; 2],
    adjoining: Option<(Adjoining, &'a [String])>,
}

#[derive(Default)]
pub struct Merged {
    pub snapshot: Snapshot,
    /// The files that have got markers.
    pub marked: Vec<String>,
    /// The files in which their version has replaced a change of ours.
    pub yielded: Vec<String>,
}

/// One side's edits, by path.
type Side = BTreeMap<String, FileEdit>;

/// A merge under way.
#[derive(Default)]
struct Work {
    /// From our snapshot to the merged one.
    edits: Vec<FileEdit>,
    /// Merged texts, each with the place in `edits` of the version that still lacks its id.
    unstored: Vec<(usize, Vec<u8>)>,
    unstored_bytes: usize,
    marked: Vec<String>,
    yielded: Vec<String>,
    conflicts: BTreeSet<String>,
}

impl<'a> Merge<'a> {
    pub fn without_markers(store: &'a Store, on_conflict: OnConflict) -> Self {
        Self::new(store, on_conflict, ["", ""])
    }

    pub fn new(store: &'a Store, on_conflict: OnConflict, labels: [&'a str; 2]) -> Self {
        Self { store, on_conflict, labels, adjoining: None }
    }

    /// In these files, edits that adjoin in that way are no conflict. It does not cover a file that both sides made.
    pub fn allowing(self, adjoining: Adjoining, paths: &'a [String]) -> Self {
        Self { adjoining: Some((adjoining, paths)), ..self }
    }

    /// The inner error names the files in conflict.
    pub fn run(
        &self,
        base: &Snapshot,
        ours: &Snapshot,
        theirs: &Snapshot,
    ) -> Result<std::result::Result<Merged, Vec<String>>> {
        if ours == base || ours == theirs || theirs == base {
            let snapshot = if ours == base { theirs } else { ours }.clone();
            return Ok(Ok(Merged { snapshot, ..Merged::default() }));
        }
        let own = self.side(base, ours)?;
        let mut incoming = self.side(base, theirs)?;
        let mut work = Work::default();

        // Finding renames reads files, so it is done only where one side has removed what the other touched.
        let removes_from = |side: &Side, other: &Side| {
            side.values().any(|edit| edit.new.is_none() && other.contains_key(&edit.path))
        };
        if removes_from(&own, &incoming) || removes_from(&incoming, &own) {
            let their_renames = self.store.renames(base, theirs)?;
            self.follow_our_renames(
                &self.store.renames(base, ours)?,
                &their_renames,
                &mut incoming,
                &mut work,
            );
            self.follow_their_renames(&their_renames, &own, &mut incoming, &mut work)?;
        }
        for FileEdit { path, old: base, new: theirs } in incoming.into_values() {
            let ours = own.get(&path).map_or_else(|| base.clone(), |edit| edit.new.clone());
            self.merge_file(
                FileEdit { path, old: ours.clone(), new: None },
                [ours, base, theirs],
                &mut work,
            )?;
        }
        self.part_files_from_directories(&own, &mut work);
        if !work.conflicts.is_empty() {
            return Ok(Err(work.conflicts.into_iter().collect()));
        }
        self.store_texts(&mut work)?;
        let snapshot = self.store.edited(Some(ours), &work.edits)?;
        Ok(Ok(Merged { snapshot, marked: work.marked, yielded: work.yielded }))
    }

    fn side(&self, base: &Snapshot, end: &Snapshot) -> Result<Side> {
        Ok(self.store.edits(base, end)?.into_iter().map(|edit| (edit.path.clone(), edit)).collect())
    }

    fn yields(&self) -> bool {
        matches!(self.on_conflict, OnConflict::MarkOrYield | OnConflict::Yield)
    }

    /// Moves their edit of a file to the name that we have given it.
    fn follow_our_renames(
        &self,
        our_renames: &[(String, String)],
        their_renames: &[(String, String)],
        incoming: &mut Side,
        work: &mut Work,
    ) {
        let their_names: BTreeMap<_, _> = their_renames.iter().map(|(old, new)| (old, new)).collect();
        for (old, new) in our_renames {
            match their_names.get(old) {
                // Both made this rename, so what is left to merge is their edits.
                Some(their_name) if *their_name == new => {
                    let base = incoming.get(old).and_then(|removal| removal.old.clone());
                    incoming.entry(new.clone()).and_modify(|addition| addition.old = base);
                }
                // The file then has both names, and the agent chooses.
                Some(their_name) if self.yields() => work.yielded.push((*their_name).clone()),
                Some(_) => _ = work.conflicts.insert(old.clone()),
                None => {
                    let is_edited = incoming.get(old).is_some_and(|edit| edit.new.is_some());
                    if is_edited
                        && !incoming.contains_key(new)
                        && let Some(edit) = incoming.remove(old)
                    {
                        incoming.insert(new.clone(), FileEdit { path: new.clone(), ..edit });
                    }
                }
            }
        }
    }

    /// Carries our edit of a file along to the name that they have given it.
    fn follow_their_renames(
        &self,
        their_renames: &[(String, String)],
        own: &Side,
        incoming: &mut Side,
        work: &mut Work,
    ) -> Result<()> {
        for (old, new) in their_renames {
            let Some(ours) = own.get(old).and_then(|edit| edit.new.clone()) else { continue };
            if own.contains_key(new) {
                continue;
            }
            let (Some(removal), Some(addition)) = (incoming.remove(old), incoming.remove(new)) else {
                continue;
            };
            work.edits.push(FileEdit { path: old.clone(), old: Some(ours.clone()), new: None });
            let edit = FileEdit { path: new.clone(), old: None, new: None };
            self.merge_file(edit, [Some(ours), removal.old, addition.new], work)?;
            if work.conflicts.remove(new) {
                work.conflicts.insert(old.clone());
            }
        }
        Ok(())
    }

    /// Completes `edit` with what the three versions merge to.
    fn merge_file(&self, mut edit: FileEdit, versions: [Option<Version>; 3], work: &mut Work) -> Result<()> {
        let [ours, base, theirs] = versions.each_ref().map(Option::as_ref);
        let same = |one: Option<&Version>, other: Option<&Version>| {
            one.map(|it| (it.link, &it.id)) == other.map(|it| (it.link, &it.id))
        };
        let mode = merged_mode(ours, base, theirs);
        let with_mode = |version: Option<&Version>| {
            version.map(|it| Version { mode: mode.unwrap_or(it.mode), ..it.clone() })
        };
        let mut text = None;
        if same(ours, theirs) || (same(base, theirs) && ours.is_some()) {
            edit.new = with_mode(ours);
        } else if same(ours, base) {
            edit.new = with_mode(theirs);
        } else {
            let are_files =
                ours.is_some() && theirs.is_some() && !versions.iter().flatten().any(|it| it.link);
            let adjoining = self.adjoining.filter(|(_, paths)| base.is_some() && paths.contains(&edit.path));
            let merged = match are_files {
                true => merge_text(self.store, [ours, base, theirs], self.labels, adjoining.map(|it| it.0))?,
                false => MergedText::Impossible,
            };
            match (merged, self.on_conflict) {
                (MergedText::Clean(clean), _) => text = Some(clean),
                (MergedText::Marked(marked), OnConflict::Mark | OnConflict::MarkOrYield) => {
                    work.marked.push(edit.path.clone());
                    text = Some(marked);
                }
                _ if self.yields() => {
                    work.yielded.push(edit.path.clone());
                    edit.new = theirs.cloned();
                }
                _ => {
                    work.conflicts.insert(edit.path);
                    return Ok(());
                }
            }
        }
        if let Some(text) = text {
            edit.new = Some(Version { link: false, mode: mode.unwrap_or(0o644), id: String::new() });
            work.unstored_bytes += text.len();
            work.unstored.push((work.edits.len(), text));
        }
        if edit.old != edit.new {
            work.edits.push(edit);
        }
        if work.unstored_bytes > MOST_UNSTORED_BYTES { self.store_texts(work) } else { Ok(()) }
    }

    fn store_texts(&self, work: &mut Work) -> Result<()> {
        let texts = std::mem::take(&mut work.unstored);
        work.unstored_bytes = 0;
        if texts.is_empty() {
            return Ok(());
        }
        let ids = self.store.put_all(texts.iter().map(|(_, text)| (&text[..], text.len() as u64)))?;
        for ((at, _), id) in texts.iter().zip(ids) {
            if let Some(version) = &mut work.edits[*at].new {
                version.id = id;
            }
        }
        Ok(())
    }

    /// Deals with each path at which one side has a file and the other a directory.
    fn part_files_from_directories(&self, own: &Side, work: &mut Work) {
        let removed: HashSet<_> =
            work.edits.iter().filter(|edit| edit.new.is_none()).map(|edit| edit.path.clone()).collect();
        let additions = work.edits.iter().filter(|edit| edit.old.is_none() && edit.new.is_some());
        let mut in_the_way = BTreeMap::new();
        for FileEdit { path, .. } in additions {
            let inside = format!("{path}/");
            let above = names::parents(path).filter_map(|parent| own.get(parent));
            let below = own
                .range(inside.clone()..)
                .map(|(_, edit)| edit)
                .take_while(|it| it.path.starts_with(&inside));
            for ours in above.chain(below).filter(|edit| edit.new.is_some() && !removed.contains(&edit.path))
            {
                in_the_way.insert(&ours.path, &ours.new);
                if !self.yields() {
                    work.conflicts.insert(path.clone());
                }
            }
        }
        for (path, ours) in in_the_way {
            work.edits.push(FileEdit { path: path.clone(), old: ours.clone(), new: None });
            work.yielded.push(path.clone());
        }
    }
}

/// Whether the file is executable, by whichever side has changed that.
fn merged_mode(ours: Option<&Version>, base: Option<&Version>, theirs: Option<&Version>) -> Option<u32> {
    let [ours, base, theirs] = [ours, base, theirs].map(|version| version.filter(|it| !it.link));
    let (ours, theirs) = ours.zip(theirs)?;
    Some(if base.is_some_and(|base| base.mode == ours.mode) { theirs.mode } else { ours.mode })
}
