//! Finds what a task changed. We walk the copy ourselves, since git would stop at a nested
//! repository, and on Windows may walk through a junction.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use super::folder::Folder;
use super::history::Leftovers;
use super::open::OpenCopy;
use crate::checkouts::disk::{files, names, stamps};
use crate::checkouts::error::{CheckoutError, Context, Result};
use crate::checkouts::git::{Git, fields};
use crate::checkouts::readiness::{is_a_cache, is_an_install};
use crate::checkouts::snapshots::{LARGE_FILE, Listed};
use crate::core::Snapshot;

const MOST_RESULTS: usize = 20;

#[derive(Default)]
pub struct Found {
    /// Every file and link that is tracked, or not ignored.
    pub listed: Listed,
    /// The outermost files and directories that git ignores, without those that the copy was given.
    pub left_out: Vec<String>,
    /// The files that a set-up made, and that the task has stopped git from ignoring. No apply brings them.
    pub held_back: Vec<String>,
    pub empty_directories: Vec<String>,
    pub has_installs: bool,
}

impl OpenCopy {
    /// The copy's files exactly as they are.
    pub fn take_snapshot(&self) -> Result<(Snapshot, Found)> {
        let mut found = Found::default();
        let list = || {
            found = self.walk()?;
            Ok(std::mem::take(&mut found.listed))
        };
        Ok((self.repository.store.record(&self.folder.copy(), &self.folder.index(), list)?, found))
    }

    pub(super) fn leftovers_among(&self, found: &Found) -> Result<Leftovers> {
        let mut results = self.edited_included_files()?;
        results.extend(self.ignored_results_among(found).take(MOST_RESULTS));
        results.extend(found.held_back.iter().take(MOST_RESULTS).cloned());
        results.sort();
        results.truncate(MOST_RESULTS);
        Ok(Leftovers {
            results,
            has_caches: !found.left_out.is_empty(),
            has_installs: found.has_installs || self.history.leftovers.has_installs,
        })
    }

    /// The ignored files that look like neither a tool's caches nor a set-up's work.
    pub(super) fn ignored_results_among<'a>(&'a self, found: &'a Found) -> impl Iterator<Item = String> + 'a {
        let results = found.left_out.iter().flat_map(|path| results_at(&self.folder.copy(), path));
        results.filter(|path| !self.history.was_given(path) && !self.history.set_up.ignored.contains(path))
    }

    fn edited_included_files(&self) -> Result<Vec<String>> {
        let mut edited = Vec::new();
        for (path, given) in &self.history.included {
            let now = files::inspect(&self.folder.copy().join(path))?.map(|found| stamps::of_source(&found));
            if now.is_some() && given.is_some() && now != *given {
                edited.push(path.clone());
            }
        }
        Ok(edited)
    }

    pub(super) fn walk(&self) -> Result<Found> {
        walk(self, &self.history.current().base)
    }
}

/// Git is asked once for each level of directories.
fn walk(OpenCopy { folder, history, repository, .. }: &OpenCopy, base: &Snapshot) -> Result<Found> {
    let (copy, git, store) = (folder.copy(), &repository.git, &repository.store);
    let (in_base, staged) =
        (store.call().args(["ls-tree", "-r", "-z", "--name-only", base]).run()?, staged(git, folder));
    let in_base: HashSet<&str> = fields(&in_base).flat_map(str::from_utf8).collect();
    let with_parents = |path| names::parents(path).chain([path]);
    let recorded = in_base.iter().copied().chain(history.carried_over.iter().map(String::as_str));
    let recorded: HashSet<&str> = recorded.flat_map(with_parents).collect();
    let staged: HashSet<&str> = fields(&staged).flat_map(str::from_utf8).flat_map(with_parents).collect();
    let is_known = |path: &str| recorded.contains(path) || staged.contains(path);
    // Of what the copy was given, only that counts which the user has since come to track.
    let is_given = |path: &str| {
        !recorded.contains(path) && names::parents(path).chain([path]).any(|place| history.was_given(place))
    };
    let of_the_task = match history.set_up.ignored.is_empty() {
        true => HashSet::new(),
        false => store.edits(base, &history.current().end)?.into_iter().map(|edit| edit.path).collect(),
    };
    let is_the_set_ups = |path: &str| {
        !recorded.contains(path) && !of_the_task.contains(path) && history.is_as_the_set_up_made(&copy, path)
    };

    let (mut found, mut left_out) = (Found::default(), Vec::new());
    let mut level = vec![String::new()];
    while !level.is_empty() {
        let mut entries = Vec::new();
        for prefix in level.drain(..) {
            let inside = read_directory(&copy, &prefix)?;
            if inside.is_empty() && !prefix.is_empty() {
                found.empty_directories.push(prefix);
            }
            entries.extend(inside);
        }
        entries.retain(|entry| !is_given(&entry.path));
        let may_be_ignored = |entry: &&Entry| !is_known(&entry.path) || is_the_set_ups(&entry.path);
        let ignored = ignored(git, folder, entries.iter().filter(may_be_ignored))?;
        for Entry { path, kind, unicode } in entries {
            if ignored.contains(&path) && !is_known(&path) {
                left_out.push(path);
            } else if !ignored.contains(&path) && is_the_set_ups(&path) {
                // The task has only stopped git from ignoring it, and it may be a secret.
                if history.set_up.ignored.contains(&path) {
                    found.held_back.push(path);
                }
            } else if !unicode {
                return Err(names::not_unicode(&copy.join(path).to_string_lossy()));
            } else if kind.is_dir() {
                level.push(path + "/");
            } else if kind.is_file() {
                let is_large = |found: fs::Metadata| found.len() >= LARGE_FILE;
                if !in_base.contains(path.as_str())
                    && files::inspect(&copy.join(&path))?.is_some_and(is_large)
                {
                    found.listed.large.insert(path.clone());
                }
                found.listed.files.push(path);
            } else {
                // A link to the user's own `node_modules` only borrows it, and if applied would lead to itself.
                let target = files::link_target(&copy.join(&path))?;
                let borrows = Path::new(&target) == Path::new(&history.repository.origin).join(&path);
                found.listed.links.extend((!borrows).then_some((path, target)));
            }
        }
    }
    let left_out = with_whole_caches(&copy, left_out, is_known);
    let has_installs = left_out.iter().any(|path| is_an_install(&copy.join(path)));
    Ok(Found { left_out, has_installs, ..found })
}

/// pytest, ruff, mypy and uv ignore their folders from within, so git names what is in one, and not the folder.
fn with_whole_caches(copy: &Path, mut left_out: Vec<String>, is_known: impl Fn(&str) -> bool) -> Vec<String> {
    let ignoring_themselves = left_out.iter().filter_map(|path| path.strip_suffix("/.gitignore"));
    let of_tools = ignoring_themselves.filter(|folder| !is_known(folder) && is_a_tools(copy, folder));
    let folders: BTreeSet<String> = of_tools.map(Into::into).collect();
    left_out.retain(|path| !names::parents(path).any(|parent| folders.contains(parent)));
    left_out.extend(folders);
    left_out
}

/// Whether the ignored `path` is an install or a cache.
pub(super) fn is_a_tools(copy: &Path, path: &str) -> bool {
    path.rsplit('/').next().is_some_and(is_a_cache) || is_an_install(&copy.join(path))
}

/// The files at or under the ignored `path` that are not installs or caches.
fn results_at(copy: &Path, path: &str) -> impl Iterator<Item = String> + use<> {
    let is_a_result = |name: &OsStr| !is_a_cache(&name.to_string_lossy());
    let has_such_a_name = move |place: &Path| place.file_name().is_some_and(is_a_result);
    let place = Some(copy.join(path)).filter(|place| has_such_a_name(place) && !is_an_install(place));
    let under = place.clone().filter(|place| files::is_directory(place)).into_iter();
    let under =
        under.flat_map(move |place| files::walk(&place, move |entry| is_a_result(&entry.file_name())));
    let places = place.into_iter().chain(under.map(|entry| entry.path()));
    let copy = copy.to_owned();
    places
        .filter(move |place| has_such_a_name(place) && files::is_file(place))
        .filter_map(move |place| Some(files::with_slashes(place.strip_prefix(&copy).ok()?.to_str()?)))
}

struct Entry {
    path: String,
    kind: fs::FileType,
    unicode: bool,
}

fn read_directory(copy: &Path, prefix: &str) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for entry in files::list(&copy.join(prefix))? {
        let raw = entry.file_name();
        let name = raw.to_string_lossy();
        let kind = entry.file_type().cannot("read", &entry.path())?;
        if kind.is_file() || kind.is_dir() || kind.is_symlink() {
            if !names::is_dot_git(&name) {
                let unicode = raw.to_str().is_some();
                entries.push(Entry { path: format!("{prefix}{name}"), kind, unicode });
            }
        } else if name.eq_ignore_ascii_case(".gitignore") || name.eq_ignore_ascii_case(".gitattributes") {
            // Git would wait for ever on a pipe.
            return Err(CheckoutError::Unsupported(format!(
                "{} is not a file; remove it",
                entry.path().display()
            )));
        }
    }
    Ok(entries)
}

fn ignored<'a>(
    git: &Git,
    folder: &Folder,
    entries: impl Iterator<Item = &'a Entry>,
) -> Result<HashSet<String>> {
    // The `./` stops a leading colon being read as pathspec magic.
    let input: String = entries.map(|entry| format!("./{}\0", entry.path)).collect();
    if input.is_empty() {
        return Ok(HashSet::new());
    }
    let call =
        git.sealed(&folder.git_dir(), &folder.copy()).args(["check-ignore", "--no-index", "--stdin", "-z"]);
    let printed = call.input(input).output()?.accept(&[0, 1])?;
    let paths = fields(&printed).map(|path| path.strip_prefix(b"./").unwrap_or(path));
    Ok(paths.map(|path| String::from_utf8_lossy(path).into_owned()).collect())
}

/// The names in the task's index, so that `git add --force` counts. It may have wrecked that index.
fn staged(git: &Git, folder: &Folder) -> Vec<u8> {
    let git_dir = folder.copy().join(".git");
    let index = git_dir.join("index");
    if !files::is_directory(&git_dir) || !files::is_file(&index) {
        return Vec::new();
    }
    let call = git.sealed(&folder.git_dir(), &folder.git_dir()).env("GIT_INDEX_FILE", index);
    call.args(["ls-files", "-z"]).run().unwrap_or_default()
}
