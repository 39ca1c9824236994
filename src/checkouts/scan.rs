//! Finds what a task changed. We walk the copy ourselves, since git would stop at a nested
//! repository, and on Windows may walk through a junction.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::Path;

use super::contents::{Change, Contents};
use super::error::{CheckoutError, Context, Result};
use super::folder::{Base, Folder};
use super::git::{Git, fields};
use super::{files, names, platform};

/// The changes, with their new bytes stored, so that a task still running cannot alter them.
pub fn changes(git: &Git, folder: &Folder, base: &Base, contents: &Contents) -> Result<Vec<Change>> {
    let present = walk(git, folder, base)?;
    let copy = folder.copy();
    let mut changes = Vec::new();
    for path in present.iter().chain(base.files.keys()).collect::<BTreeSet<_>>() {
        let place = copy.join(path);
        let old = base.files.get(path).copied();
        let found = if present.contains(path) { files::inspect(&place)? } else { None };
        // Bytes are compared because a size and a time can stay the same, and a miss would lose work.
        if let (Some(old), Some(found)) = (&old, &found)
            && (old.link || old.executable() == (platform::mode(found) & 0o100 != 0))
            && contents.matches(old, &place, found)?
        {
            continue;
        }
        let new = found.map(|found| contents.store(&place, &found)).transpose()?.flatten();
        if old.is_some() || new.is_some() {
            changes.push(Change { path: path.clone(), old, new });
        }
    }
    Ok(changes)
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

/// Every file and link in the copy that is tracked, or not ignored. Git is asked once for each level.
pub fn walk(git: &Git, folder: &Folder, base: &Base) -> Result<BTreeSet<String>> {
    let copy = folder.copy();
    let staged = staged(git, folder);
    let tracked = base.files.keys().map(String::as_str).chain(fields(&staged).flat_map(str::from_utf8));
    let known: HashSet<&str> = tracked.flat_map(|path| names::parents(path).chain([path])).collect();

    let mut present = BTreeSet::new();
    let mut level = vec![String::new()];
    while !level.is_empty() {
        let mut entries = Vec::new();
        for prefix in level.drain(..) {
            entries.extend(read_directory(&copy, &prefix)?);
        }
        let unknown = entries.iter().filter(|entry| !known.contains(entry.path.as_str()));
        let ignored = ignored(git, folder, unknown)?;
        for entry in entries.into_iter().filter(|entry| !ignored.contains(&entry.path)) {
            if !entry.unicode {
                return Err(names::not_unicode(&copy.join(entry.path).to_string_lossy()));
            } else if entry.directory {
                level.push(entry.path + "/");
            } else {
                present.insert(entry.path);
            }
        }
    }
    Ok(present)
}

struct Entry {
    path: String,
    directory: bool,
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
                entries.push(Entry { path: format!("{prefix}{name}"), directory: kind.is_dir(), unicode });
            }
        } else if name.eq_ignore_ascii_case(".gitignore") {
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
