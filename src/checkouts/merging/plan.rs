//! Works out, three-way, what a set of changes makes of a directory's files. It writes none of them.

use std::collections::{BTreeMap, BTreeSet};

use super::text::{Merged, merge_text};
use super::working_tree::WorkingTree;
use crate::checkouts::error::{CheckoutError, Result};
use crate::checkouts::store::{Change, Store, Version};

#[derive(Clone, Copy, PartialEq)]
pub enum OnConflict {
    Refuse,
    /// Write markers into a text file, and refuse for any other.
    Mark,
    /// Write markers into a text file, and let the incoming version of any other win.
    MarkOrYield,
}

pub struct Merge<'a> {
    pub store: &'a Store,
    pub tree: &'a WorkingTree<'a>,
    pub on_conflict: OnConflict,
    /// What the markers call the directory's side, and the incoming one.
    pub labels: [&'a str; 2],
}

#[derive(Default)]
pub struct Plan {
    /// From the directory's versions to the merged ones.
    pub steps: Vec<Change>,
    /// The files that get markers.
    pub marked: Vec<String>,
    /// The files in which the incoming version replaces a change that could not be merged.
    pub yielded: Vec<String>,
}

impl Merge<'_> {
    /// `renames` are among the `changes`. `own_renames` gives those that were made in the directory.
    pub fn plan(
        &self,
        changes: &[Change],
        renames: &[(String, String)],
        own_renames: impl FnOnce() -> Result<Vec<(String, String)>>,
    ) -> Result<Plan> {
        let mut incoming: BTreeMap<_, _> = changes.iter().map(|it| (it.path.clone(), it.clone())).collect();
        let (mut plan, mut conflicts) = (Plan::default(), BTreeSet::new());

        // Finding them takes a snapshot of the directory, so it is done only if a file is missing.
        let mut is_any_missing = false;
        for change in changes.iter().filter(|change| change.old.is_some()) {
            is_any_missing |= self.tree.holds(&change.path, None)?;
        }
        for (old, new) in if is_any_missing { own_renames()? } else { Vec::new() } {
            if let Some((_, other_name)) = renames.iter().find(|(from, to)| *from == old && *to != new) {
                // In a rebase the file then has both names, and the agent chooses.
                if self.on_conflict == OnConflict::MarkOrYield {
                    plan.yielded.push(other_name.clone())
                } else {
                    conflicts.extend([old])
                }
            } else if let Some(edit) =
                incoming.get(&old).filter(|it| it.new.is_some() && !incoming.contains_key(&new))
            {
                let edit = Change { path: new.clone(), ..edit.clone() };
                incoming.remove(&old);
                incoming.insert(new, edit);
            } else if renames.contains(&(old.clone(), new.clone())) {
                // Both made this rename, so what is left to merge is their edits.
                let base = incoming.get(&old).and_then(|deletion| deletion.old.clone());
                incoming.entry(new).and_modify(|addition| addition.old = base);
            }
        }

        for (old, new) in renames {
            let (
                Some(Change { old: base @ Some(_), new: None, .. }),
                Some(Change { old: None, new: theirs, .. }),
            ) = (incoming.get(old).cloned(), incoming.get(new).cloned())
            else {
                continue;
            };
            let ours = self.tree.version(old, [&base, &theirs])?;
            if ours.is_none() || !self.tree.holds(new, None)? {
                continue;
            }
            incoming.remove(old);
            incoming.remove(new);
            match self.merge(new, [&ours, &base, &theirs], &mut plan)? {
                Some(merged) => plan.steps.extend([
                    Change { path: old.clone(), old: ours, new: None },
                    Change { path: new.clone(), old: None, new: merged },
                ]),
                None => drop(conflicts.insert(old.clone())),
            }
        }

        for Change { path, old: base, new: theirs } in incoming.into_values() {
            let ours = self.tree.version(&path, [&base, &theirs])?;
            match self.merge(&path, [&ours, &base, &theirs], &mut plan)? {
                Some(merged) if merged == ours => {}
                Some(merged) => plan.steps.push(Change { path, old: ours, new: merged }),
                None => drop(conflicts.insert(path)),
            }
        }
        if self.on_conflict == OnConflict::MarkOrYield {
            self.clear_the_way(&mut plan)?;
        }
        conflicts.extend(self.tree.obstructed(&plan.steps)?);
        if conflicts.is_empty() {
            Ok(plan)
        } else {
            Err(CheckoutError::Conflict { files: conflicts.into_iter().collect() })
        }
    }

    /// Where one side has a file and the other a directory, the incoming one wins.
    fn clear_the_way(&self, plan: &mut Plan) -> Result<()> {
        for blocked in self.tree.obstructed(&plan.steps)? {
            for path in self.tree.files_in_the_way(&blocked)? {
                if plan.steps.iter().all(|step| step.path != path) {
                    let old = self.tree.version(&path, [&None, &None])?;
                    plan.steps.push(Change { path: path.clone(), old, new: None });
                    plan.yielded.push(path);
                }
            }
        }
        Ok(())
    }

    /// What the file becomes, or `None` for a conflict that is refused.
    fn merge(
        &self,
        path: &str,
        versions: [&Option<Version>; 3],
        plan: &mut Plan,
    ) -> Result<Option<Option<Version>>> {
        let [ours, base, theirs] = versions.map(Option::as_ref);
        let same = |one: Option<&Version>, other: Option<&Version>| {
            one.map(|it| (it.link, &it.id)) == other.map(|it| (it.link, &it.id))
        };
        let mode = merged_mode(ours, base, theirs);
        let with_mode = |version: Option<&Version>| {
            version.map(|it| Version { mode: mode.unwrap_or(it.mode), ..it.clone() })
        };
        if same(ours, theirs) || same(base, theirs) && ours.is_some() {
            return Ok(Some(with_mode(ours)));
        }
        if same(ours, base) {
            return Ok(Some(with_mode(theirs)));
        }
        let merged = match ours
            .zip(theirs)
            .filter(|_| versions.iter().all(|it| !it.as_ref().is_some_and(|it| it.link)))
        {
            Some((ours, theirs)) => {
                let base = base.cloned().map_or_else(|| self.store.put(Vec::new(), ours.mode), Ok)?;
                merge_text(self.store, [ours, &base, theirs], self.labels)?
            }
            None => Merged::Impossible,
        };
        let text = match (merged, self.on_conflict) {
            (Merged::Clean(text), _) => text,
            (Merged::Marked(text), OnConflict::Mark | OnConflict::MarkOrYield) => {
                plan.marked.push(path.into());
                text
            }
            (Merged::Impossible, OnConflict::MarkOrYield) => {
                plan.yielded.push(path.into());
                return Ok(Some(theirs.cloned()));
            }
            _ => return Ok(None),
        };
        Ok(Some(Some(self.store.put(text, mode.unwrap_or(0o644))?)))
    }
}

/// The directory's own permissions, made executable or not if the change does that.
fn merged_mode(ours: Option<&Version>, base: Option<&Version>, theirs: Option<&Version>) -> Option<u32> {
    let [ours, base, theirs] = [ours, base, theirs].map(|version| version.filter(|it| !it.link));
    let (ours, theirs) = ours.zip(theirs)?;
    let Some(base) = base else { return Some(ours.mode) };
    Some(match (base.executable(), theirs.executable()) {
        _ if ours.mode == base.mode => theirs.mode,
        (false, true) => ours.mode | (ours.mode & 0o444) >> 2,
        (true, false) => ours.mode & !0o111,
        _ => ours.mode,
    })
}
