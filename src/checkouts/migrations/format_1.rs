//! Reads a copy that 0.6.0 left, as format 2 would have it. It kept every file's bytes end to end in one file, beside the copy.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};

use serde::Deserialize;

use super::format_2::{Files, History, Journal, Step};
use crate::checkouts::copies::{self, Folder, OpenCopy};
use crate::checkouts::disk::files;
use crate::checkouts::error::{CheckoutError, Context, Result};
use crate::checkouts::git::Git;
use crate::checkouts::repository::Address;
use crate::checkouts::snapshots::{FileEdit, Store, Version};
use crate::core::TaskId;
use crate::core::review::Change;

#[derive(Deserialize)]
struct Base {
    files: BTreeMap<String, Span>,
    end: u64,
    applying: Vec<Planned>,
}

#[derive(Clone, Copy, Deserialize)]
struct Span {
    link: bool,
    mode: u32,
    at: u64,
    len: u64,
}

#[derive(Deserialize)]
struct Planned {
    path: String,
    old: Option<Span>,
    new: Option<Span>,
}

pub fn object_format(folder: &Folder) -> String {
    let config = fs::read_to_string(folder.git_dir().join("config")).unwrap_or_default();
    if config.contains("sha256") { "sha256" } else { "sha1" }.into()
}

/// Its one step stands for every task so far. It names the first by the copy's id, with which that task's starts.
pub fn read(folder: &Folder, store: &Store) -> Result<History> {
    let task = TaskId::new(&*folder.id);
    let step = Step {
        tasks: vec![task.clone()],
        is_applied: folder.path.join("applied").exists(),
        ..Step::default()
    };
    let mut history = History { steps: vec![step], ..History::default() };
    let base = files::load::<Base>(&folder.path.join("base.json"))?;
    let Some(base) = base.filter(|_| files::is_directory(&folder.copy())) else { return Ok(history) };
    history.files = Files::Present;
    let path = folder.path.join("contents");
    let contents = File::open(&path).cannot("read", &path)?;
    if contents.metadata().cannot("read", &path)?.len() < base.end {
        return Err(CheckoutError::Failed(format!("{} has been cut short", path.display())));
    }
    let planned = base.applying.iter().flat_map(|step| step.old.iter().chain(&step.new));
    let spans: Vec<&Span> = base.files.values().chain(planned).collect();
    let mut sought = Ok(0);
    let ids = store.put_all(spans.iter().map(|span| {
        sought = std::mem::replace(&mut sought, Ok(0)).and((&contents).seek(SeekFrom::Start(span.at)));
        ((&contents).take(span.len), span.len)
    }))?;
    sought.cannot("read", &path)?;

    // The ids are taken in the order in which the spans were listed.
    let mut ids = ids.into_iter();
    let mut version = |span: Option<Span>| {
        span.and_then(|Span { link, mode, .. }| Some(Version { link, mode, id: ids.next()? }))
    };
    let mut change = |path, old, new| FileEdit { path, old: version(old), new: version(new) };
    let all: Vec<_> = base.files.into_iter().map(|(path, span)| change(path, None, Some(span))).collect();
    let changes: Vec<_> = base.applying.into_iter().map(|it| change(it.path, it.old, it.new)).collect();

    let snapshot = store.edited(None, &all)?;
    for step in &mut history.steps {
        (step.start, step.end, step.base) = (snapshot.clone(), snapshot.clone(), snapshot.clone());
    }
    history.journal =
        (!changes.is_empty()).then_some(Journal { is_in_the_copy: false, changes, applying: Some(task) });
    Ok(history)
}

/// Format 1 kept only the base, so the step ends with the copy's files as they are.
pub fn end_with_the_files(
    history: &mut History,
    git: Git,
    folder: Folder,
    repository: Address,
) -> Result<()> {
    let Some(step) = history.steps.last_mut().filter(|_| history.files == Files::Present) else {
        return Ok(());
    };
    let mut outline = copies::History { repository, ..copies::History::default() };
    let change = outline.add_change(&folder.id, Change::empty(step.base.clone()));
    outline.steps.push(copies::Step { change, ..copies::Step::default() });
    let lock = folder.lock()?;
    step.end = OpenCopy::new(git, folder, outline, lock)?.take_snapshot()?.0;
    step.is_applied &= step.end == step.base;
    Ok(())
}
