//! Finds what a task changed. We walk the copy ourselves, since git would stop at a nested
//! repository, and on Windows may walk through a junction.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use super::open::OpenCopy;
use crate::checkouts::error::{CheckoutError, Context, Result};
use crate::checkouts::folder::Folder;
use crate::checkouts::git::{Git, fields};
use crate::checkouts::readiness::is_an_install;
use crate::checkouts::store::{Listed, Snapshot};
use crate::checkouts::{files, names};

/// What tools install or cache is no result of a task's, and neither are dot files such as `.venv` and `.pytest_cache`.
const NO_RESULTS: [&str; 7] = ["node_modules", "target", "venv", "vendor", "__pycache__", "coverage", "obj"];
const ENDINGS_OF_NO_RESULTS: [&str; 4] = [".pyc", ".egg-info", ".tsbuildinfo", ".o"];
const MOST_IGNORED: usize = 20;

#[derive(Default)]
pub struct Found {
    /// Every file and link that is tracked, or not ignored.
    pub listed: Listed,
    /// The outermost files and directories that git ignores.
    pub left_out: Vec<String>,
    pub has_installs: bool,
}

/// Whether the task left work that its files do not show: a stash, or a branch that it has left.
pub fn has_work_aside(folder: &Folder) -> Result<bool> {
    let git_dir = folder.copy().join(".git");
    if !files::is_directory(&git_dir) || !files::is_directory(&git_dir.join("refs")) {
        return Ok(false);
    }
    let head = Some(git_dir.join("HEAD")).filter(|head| files::is_file(head));
    let head = head.and_then(|head| fs::read_to_string(head).ok()).unwrap_or_default();
    let current = git_dir.join(head.trim().trim_start_matches("ref: "));
    // The refs that the copy came with are packed, so any loose one is the task's.
    let mut pending = vec![git_dir.join("refs/heads"), git_dir.join("refs/stash")];
    while let Some(path) = pending.pop() {
        if files::is_directory(&path) {
            pending.extend(files::list(&path)?.iter().map(fs::DirEntry::path));
        } else if path != current && files::is_file(&path) {
            return Ok(true);
        }
    }
    Ok(false)
}

impl OpenCopy {
    /// The copy's files exactly as they are.
    pub fn take_snapshot(&self) -> Result<(Snapshot, Found)> {
        let mut found = Found::default();
        let list = || {
            found = walk(self, &self.history.steps[self.history.last()].base)?;
            Ok(std::mem::take(&mut found.listed))
        };
        Ok((self.store.record(&self.folder.copy(), &self.folder.index(), list)?, found))
    }
}

/// Git is asked once for each level of directories.
fn walk(OpenCopy { git, folder, store, history, record, .. }: &OpenCopy, base: &Snapshot) -> Result<Found> {
    let copy = folder.copy();
    let (in_base, staged) =
        (store.call().args(["ls-tree", "-r", "-z", "--name-only", base]).run()?, staged(git, folder));
    let in_base: HashSet<&str> = fields(&in_base).flat_map(str::from_utf8).collect();
    let tracked = in_base.iter().copied().chain(fields(&staged).flat_map(str::from_utf8));
    let tracked = tracked.chain(history.carried_over.iter().map(String::as_str));
    let known: HashSet<&str> = tracked.flat_map(|path| names::parents(path).chain([path])).collect();

    let (mut found, mut left_out) = (Found::default(), Vec::new());
    let mut level = vec![String::new()];
    while !level.is_empty() {
        let mut entries = Vec::new();
        for prefix in level.drain(..) {
            entries.extend(read_directory(&copy, &prefix)?);
        }
        entries
            .retain(|entry| !history.included.contains(&entry.path) || in_base.contains(entry.path.as_str()));
        let ignored =
            ignored(git, folder, entries.iter().filter(|entry| !known.contains(entry.path.as_str())))?;
        for Entry { path, kind, unicode } in entries {
            if ignored.contains(&path) {
                left_out.push(path);
            } else if !unicode {
                return Err(names::not_unicode(&copy.join(path).to_string_lossy()));
            } else if kind.is_dir() {
                level.push(path + "/");
            } else if kind.is_file() {
                found.listed.files.push(path);
            } else {
                // A link to the user's own `node_modules` only borrows it, and if applied would lead to itself.
                let target = files::link_target(&copy.join(&path))?;
                let borrows = Path::new(&target) == Path::new(&record.origin).join(&path);
                found.listed.links.extend((!borrows).then_some((path, target)));
            }
        }
    }
    let has_installs = left_out.iter().any(|path| is_an_install(&copy.join(path)));
    Ok(Found { left_out, has_installs, ..found })
}

/// Some of the ignored files that look like results of a task's.
pub fn results(OpenCopy { folder, history, .. }: &OpenCopy, left_out: &[String]) -> Vec<String> {
    let copy = folder.copy();
    let of_tasks = left_out.iter().filter(|path| !history.made_by_commands.contains(*path));
    let results = of_tasks.flat_map(|path| results_at(&copy, path));
    let mut results: Vec<_> =
        results.filter(|path| !history.included.contains(path)).take(MOST_IGNORED).collect();
    results.sort();
    results
}

/// The files at or under the ignored `path` that are not installs or caches.
fn results_at<'a>(copy: &'a Path, path: &str) -> impl Iterator<Item = String> + use<'a> {
    let is_a_result = |name: &OsStr| {
        let name = name.to_string_lossy();
        !name.starts_with('.')
            && !NO_RESULTS.contains(&&*name)
            && !ENDINGS_OF_NO_RESULTS.iter().any(|it| name.ends_with(it))
    };
    let has_such_a_name = move |place: &Path| place.file_name().is_some_and(is_a_result);
    let place = Some(copy.join(path)).filter(|place| has_such_a_name(place));
    let under = place.clone().filter(|place| files::is_directory(place)).into_iter();
    let under =
        under.flat_map(move |place| files::walk(&place, move |entry| is_a_result(&entry.file_name())));
    let places = place.into_iter().chain(under.map(|entry| entry.path()));
    places
        .filter(move |place| has_such_a_name(place) && files::is_file(place))
        .filter_map(move |place| Some(files::with_slashes(place.strip_prefix(copy).ok()?.to_str()?)))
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
