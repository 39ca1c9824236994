//! Makes a copy of the user's files as they stand.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fs, panic, thread};

use super::contents::{Contents, Version};
use super::error::{CheckoutError, Context, Result};
use super::folder::{Base, Folder, Record};
use super::git::Git;
use super::origin::Origin;
use super::{files, git_dirs, names};

const MOST_THREADS: usize = 8;
const FEWEST_FILES_PER_THREAD: usize = 256;

pub fn make(git: &Git, origin: &Origin, folder: &Folder, record: &Record) -> Result<()> {
    let _shared = folder.share_origin(record)?;
    folder.clear_copy()?;
    fill(git, origin, folder).inspect_err(|_| drop(folder.clear_copy()))
}

fn fill(git: &Git, origin: &Origin, folder: &Folder) -> Result<()> {
    let copy = folder.copy();
    let listing = origin.list(git, &folder.root)?;
    git_dirs::make(git, origin, folder)?;
    listing.nested.iter().try_for_each(|directory| files::make_parents(&copy, directory))?;

    let mut base = Base::default();
    let contents = folder.contents(&base)?;
    base.files = copy_all(&contents, &origin.root, &copy, &listing.files)?;
    base.end = contents.end();
    // These stay ignored, so they are no part of the base.
    copy_all(&contents, &origin.root, &copy, &listing.included)?;
    contents.truncate(base.end).cannot("write to", &folder.path)?;
    index_for_the_host(git, folder)?;
    folder.save_base(&base)
}

/// DSH lists a turn's changed files with our git directory, and gives up after a few seconds.
/// With an index it reads only the files that have changed.
fn index_for_the_host(git: &Git, folder: &Folder) -> Result<()> {
    let known_objects = folder.copy().join(".git").join("objects");
    let add =
        git.sealed(&folder.git_dir(), &folder.copy()).env("GIT_ALTERNATE_OBJECT_DIRECTORIES", known_objects);
    // Whatever git cannot index here, the host's git could not either.
    add.args(["add", "--all", "--ignore-errors"]).output().map(drop)
}

fn copy_all(
    contents: &Contents,
    from: &Path,
    to: &Path,
    paths: &BTreeSet<String>,
) -> Result<BTreeMap<String, Version>> {
    // The index may still list files under a directory that has gone, or has become a link.
    let directories: BTreeSet<&str> = paths.iter().flat_map(|path| names::parents(path)).collect();
    let mut real = BTreeSet::new();
    let reachable = |real: &BTreeSet<&str>, path: &str| {
        names::parents(path).next_back().is_none_or(|up| real.contains(up))
    };
    for directory in directories {
        if reachable(&real, directory)
            && files::inspect(&from.join(directory))?.is_some_and(|found| found.is_dir())
        {
            let place = to.join(directory);
            if !files::is_directory(&place) {
                fs::create_dir(&place).cannot("make the directory", &place)?;
            } else if spelled_otherwise(&place) {
                return Err(CheckoutError::Unsupported(format!(
                    "git knows the directory {directory} in two spellings that differ only in case; make them one, with `git mv`"
                )));
            }
            real.insert(directory);
        }
    }
    let paths: Vec<&String> = paths.iter().filter(|path| reachable(&real, path)).collect();

    let copy_some = |paths: &[&String]| -> Result<Vec<(String, Version)>> {
        let copied =
            paths.iter().map(|path| Ok(copy_one(contents, from, to, path)?.map(|it| (path.to_string(), it))));
        copied.filter_map(Result::transpose).collect()
    };
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let mut shares = paths.chunks(paths.len().div_ceil(threads).max(FEWEST_FILES_PER_THREAD));
    let own = shares.next().unwrap_or_default();
    thread::scope(|scope| {
        let others: Vec<_> = shares.map(|share| scope.spawn(move || copy_some(share))).collect();
        let mut copied = copy_some(own)?;
        for other in others {
            copied.extend(other.join().unwrap_or_else(|payload| panic::resume_unwind(payload))?);
        }
        Ok(copied.into_iter().collect())
    })
}

fn copy_one(contents: &Contents, from: &Path, to: &Path, path: &str) -> Result<Option<Version>> {
    let (source, target) = (from.join(path), to.join(path));
    let Some(found) = files::inspect(&source)? else { return Ok(None) };
    let Some(version) = contents.store(&source, &found)? else { return Ok(None) };
    match contents.restore(&version, &target) {
        Ok(()) => Ok(Some(version)),
        Err(_) if spelled_otherwise(&target) => Err(CheckoutError::Unsupported(format!(
            "{path} differs only in case from another file, and this disk cannot hold both; rename one"
        ))),
        Err(error) => Err(error),
    }
}

fn spelled_otherwise(path: &Path) -> bool {
    let listed = |parent| files::list(parent).is_ok_and(|all| all.iter().any(|entry| entry.path() == path));
    path.symlink_metadata().is_ok() && !path.parent().is_some_and(listed)
}
