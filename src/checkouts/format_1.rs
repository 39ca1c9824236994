//! Migrates a copy that 0.6.0 left. It kept every file's bytes end to end in one file, beside the copy.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};

use serde::Deserialize;

use super::error::{CheckoutError, Context, Result};
use super::files;
use super::folder::Folder;
use super::history::{Files, History, Journal, Step};
use super::store::{Change, Store, Version};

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

/// All that can be told without git. Its one step stands for every task so far.
pub fn outline(folder: &Folder) -> History {
    let has = |name| folder.path.join(name).exists();
    let config = fs::read_to_string(folder.git_dir().join("config")).unwrap_or_default();
    History {
        object_format: if config.contains("sha256") { "sha256" } else { "sha1" }.into(),
        files: if has("base.json") && files::is_directory(&folder.copy()) {
            Files::Present
        } else {
            Files::Absent
        },
        steps: vec![Step { tasks: vec![folder.id.clone()], is_applied: has("applied"), ..Step::default() }],
        ..History::default()
    }
}

/// Fills in the outline. The old files stay until `remove`, so this can be repeated.
pub fn migrate(folder: &Folder, store: &Store, history: &mut History) -> Result<()> {
    let Some(base) = folder.load::<Base>("base.json")?.filter(|_| history.files == Files::Present) else {
        return Ok(());
    };
    let path = folder.path.join("contents");
    let contents = File::open(&path).cannot("read", &path)?;
    if contents.metadata().cannot("read", &path)?.len() < base.end {
        return Err(CheckoutError::Failed(format!("{} has been cut short", path.display())));
    }
    let planned = base.applying.iter().flat_map(|step| step.old.iter().chain(&step.new));
    let spans: Vec<&Span> = base.files.values().chain(planned).collect();
    store.lay_out(&history.object_format)?;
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
    let mut change = |path, old, new| Change { path, old: version(old), new: version(new) };
    let all: Vec<_> = base.files.into_iter().map(|(path, span)| change(path, None, Some(span))).collect();
    let changes: Vec<_> = base.applying.into_iter().map(|it| change(it.path, it.old, it.new)).collect();

    let snapshot = store.edited(None, &all)?;
    for step in &mut history.steps {
        (step.start, step.end, step.base) = (snapshot.clone(), snapshot.clone(), snapshot.clone());
    }
    let applying = Some(folder.id.clone());
    history.journal = (!changes.is_empty()).then_some(Journal { is_in_the_copy: false, changes, applying });
    Ok(())
}

pub fn remove(folder: &Folder) -> Result<()> {
    ["base.json", "base.draft", "contents", "applied"]
        .iter()
        .try_for_each(|name| files::remove(&folder.path.join(name)))
}
