//! Applies a task's changes, all or nothing.
//!
//! The plan, with the user's bytes, is saved before any file is touched. It is dropped by the same
//! write that moves the base on. A plan that is found later is therefore unfinished, and is undone.

use super::contents::{Change, Contents};
use super::error::{Context, Result};
use super::folder::{Base, Folder};
use super::git::Git;
use super::merge::Merge;
use super::origin::Origin;
use super::patch::Comparison;
use super::scan;
use super::types::FileChange;
use super::working_tree::WorkingTree;

pub fn run(git: &Git, origin: &Origin, folder: &Folder, mut base: Base) -> Result<Vec<FileChange>> {
    let contents = &folder.contents(&base)?;
    undo(origin, folder, contents, &mut base)?;
    let changes = &scan::changes(git, folder, &base, contents)?;
    if changes.is_empty() {
        return Ok(Vec::new());
    }
    let summary = Comparison { git, folder, contents, origin: Some(origin), changes }.summary()?;
    let tree = &WorkingTree::new(origin, folder, contents, changes)?;
    base.applying = Merge { git, folder, contents, tree }.plan(changes)?;
    base.end = contents.end();
    folder.remove_scratch()?;
    contents.sync().cannot("write to", &folder.path)?;
    folder.save_base(&base)?;

    let finished = tree.perform(&base.applying).and_then(|()| folder.save_base(&advanced(&base, changes)));
    // If undoing fails too, the plan stays, and the next call tries again.
    finished.inspect_err(|_| drop(undo(origin, folder, contents, &mut base)))?;
    Ok(summary)
}

/// Before a copy is discarded, takes back half an apply. One that wrote every file stands.
pub fn abandon(origin: &Origin, folder: &Folder, mut base: Base) -> Result<()> {
    let contents = folder.contents(&base)?;
    let tree = WorkingTree::new(origin, folder, &contents, &base.applying)?;
    if landed(&tree, &base.applying)?.len() == base.applying.len() {
        return tree.clear_staging();
    }
    undo(origin, folder, &contents, &mut base)
}

fn advanced(base: &Base, changes: &[Change]) -> Base {
    let mut files = base.files.clone();
    for change in changes {
        match change.new {
            Some(version) => files.insert(change.path.clone(), version),
            None => files.remove(&change.path),
        };
    }
    Base { files, end: base.end, applying: Vec::new() }
}

/// Puts back each file that is as the plan left it. One that the user has edited since is theirs.
fn undo(origin: &Origin, folder: &Folder, contents: &Contents, base: &mut Base) -> Result<()> {
    if base.applying.is_empty() {
        return Ok(());
    }
    let tree = WorkingTree::new(origin, folder, contents, &base.applying)?;
    let reverse = |step: &Change| Change { path: step.path.clone(), old: step.new, new: step.old };
    let mut steps: Vec<_> = landed(&tree, &base.applying)?.into_iter().map(reverse).collect();
    let obstructed = tree.obstructed(&steps)?;
    steps.retain(|step| !obstructed.contains(&step.path));
    tree.perform(&steps)?;
    base.applying.clear();
    folder.save_base(base)
}

fn landed<'a>(tree: &WorkingTree, steps: &'a [Change]) -> Result<Vec<&'a Change>> {
    let checked = steps.iter().map(|step| Ok(tree.holds(&step.path, step.new.as_ref())?.then_some(step)));
    checked.filter_map(Result::transpose).collect()
}
