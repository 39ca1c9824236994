//! File operations that never follow a link.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::{Component, Path, PathBuf};

use super::{faults, names, platform};
use crate::checkouts::error::{CheckoutError, Context, Result};
use crate::paths::despite_passing_locks;

/// What is at `path` itself, if anything.
pub fn inspect(path: &Path) -> Result<Option<Metadata>> {
    match fs::symlink_metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some).cannot("read", path),
    }
}

pub fn is_directory(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|found| found.is_dir())
}

pub fn is_file(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|found| found.is_file())
}

pub fn list(directory: &Path) -> Result<Vec<fs::DirEntry>> {
    fs::read_dir(directory).and_then(Iterator::collect).cannot("list", directory)
}

/// The files and links under `root`, without those in a directory that `enters` rejects.
pub fn walk<F: Fn(&fs::DirEntry) -> bool>(
    root: &Path,
    enters: F,
) -> impl Iterator<Item = fs::DirEntry> + use<F> {
    let mut pending = list(root).unwrap_or_default();
    std::iter::from_fn(move || {
        loop {
            let entry = pending.pop()?;
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                return Some(entry);
            } else if enters(&entry) {
                pending.extend(list(&entry.path()).unwrap_or_default());
            }
        }
    })
}

pub fn with_slashes(path: &str) -> String {
    if cfg!(windows) { path.replace('\\', "/") } else { path.to_owned() }
}

pub fn link_target(path: &Path) -> Result<String> {
    Ok(with_slashes(names::text(&fs::read_link(path).cannot("read the link", path)?)?))
}

/// Makes a link at `path` that is to work at `place`. Windows must be told whether it leads to a directory.
pub fn make_link(target: &str, path: &Path, place: &Path) -> Result<()> {
    const PRIVILEGE_NOT_HELD: i32 = 1314;
    let made = platform::make_link(target, path, place.with_file_name("").join(target).is_dir());
    if cfg!(windows) && made.as_ref().is_err_and(|error| error.raw_os_error() == Some(PRIVILEGE_NOT_HELD)) {
        return Err(CheckoutError::Unsupported(format!(
            "Windows does not let DSH make the link {}; turn on Developer Mode, or have git ignore it",
            place.display()
        )));
    }
    made.cannot("make the link", path)
}

/// Git trusts an index only for the files that are older than the index itself.
pub fn copy_with_time(from: &Path, to: &Path) -> Result<()> {
    let attempt = || {
        let time = from.metadata()?.modified()?;
        to.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut file = File::create(to)?;
        io::copy(&mut File::open(from)?, &mut file).and_then(|_| file.set_modified(time))
    };
    attempt().cannot("copy", from)
}

/// Makes the directories that lead to `path` under `root`. Fails if one of them is a link.
pub fn make_parents(root: &Path, path: &str) -> Result<()> {
    let mut missing = names::parents(path).map(|parent| root.join(parent)).filter(|at| !is_directory(at));
    missing.try_for_each(|at| {
        faults::step().and_then(|()| fs::create_dir(&at)).cannot("make the directory", &at)
    })
}

/// Writes a file of our own, and the directories above it.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(path, bytes))
        .cannot("write", path)
}

/// Replaces a file of our own whole, or not at all.
pub fn publish(path: &Path, bytes: &[u8]) -> Result<()> {
    let draft = path.with_extension("draft");
    let attempt = || {
        faults::step()?;
        let mut file = File::create(&draft)?;
        file.write_all(bytes)?;
        file.sync_data()?;
        drop(file);
        despite_passing_locks(|| fs::rename(&draft, path))
    };
    attempt().cannot("write", path)
}

/// Moves `from` over the file at `to`, if there is one.
pub fn replace(from: &Path, to: &Path) -> Result<()> {
    faults::step().cannot("replace", to)?;
    // Windows will not replace a read-only file.
    let read_only =
        inspect(to)?.filter(|found| cfg!(windows) && found.is_file() && found.permissions().readonly());
    read_only.iter().for_each(|_| make_writable(to));
    let restore =
        |_: &io::Error| read_only.iter().for_each(|found| drop(fs::set_permissions(to, found.permissions())));
    despite_passing_locks(|| fs::rename(from, to)).inspect_err(restore).cannot("replace", to)
}

/// Removes whatever is at `path`, read-only or not.
pub fn remove(path: &Path) -> Result<()> {
    let Some(found) = inspect(path)? else { return Ok(()) };
    faults::step().cannot("remove", path)?;
    // On Windows a link to a directory is itself a directory. `remove_dir_all` does not follow it.
    let attempt = || {
        if found.is_dir() || found.is_symlink() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
    };
    let retry = |_: io::Error| {
        make_writable(path);
        despite_passing_locks(attempt)
    };
    attempt().or_else(retry).cannot("remove", path)
}

/// Removes all that is in a directory, and leaves the directory.
pub fn empty(directory: &Path) -> Result<()> {
    list(directory)?.iter().try_for_each(|entry| remove(&entry.path()))
}

fn make_writable(root: &Path) {
    let mut pending = vec![root.to_owned()];
    while let Some(path) = pending.pop() {
        let Ok(found) = fs::symlink_metadata(&path) else { continue };
        // On Unix only directories matter, and a file may be a hard link to one of the user's.
        if found.is_dir() || (cfg!(windows) && found.is_file()) {
            let _ = fs::set_permissions(&path, platform::permissions(&found, 0o700));
        }
        if found.is_dir() {
            pending.extend(list(&path).unwrap_or_default().iter().map(fs::DirEntry::path));
        }
    }
}

/// A relative link that leaves the repository would dangle in a copy, so there it is absolute.
pub fn target_for_a_copy(root: &Path, path: &str) -> Result<String> {
    let target = link_target(&root.join(path))?;
    let (mut place, mut leaves): (PathBuf, _) = (root.join(path), false);
    place.pop();
    for part in Path::new(&target).components() {
        match part {
            Component::ParentDir => drop(place.pop()),
            Component::Normal(name) => place.push(name),
            Component::CurDir => {}
            Component::RootDir | Component::Prefix(_) => return Ok(target),
        }
        leaves |= !place.starts_with(root);
    }
    Ok(if leaves && !place.starts_with(root) { with_slashes(names::text(&place)?) } else { target })
}

/// Reads a JSON file of our own. `None` if it is not there.
pub fn load<T: serde::de::DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.and_then(|bytes| Ok(Some(serde_json::from_slice(&bytes)?))).cannot("read", path),
    }
}

pub fn save(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    publish(path, &serde_json::to_vec(value).map_err(io::Error::from).cannot("write", path)?)
}

/// For what can be worked out again. It is replaced whole, and may be lost with the power.
pub fn save_unsynced(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    let written = serde_json::to_vec(value).map_err(io::Error::from);
    written.and_then(|bytes| crate::home::publish(path, &bytes)).cannot("write", path)
}

/// Has `work` do each item, on a few threads. Writing or syncing a small file is mostly waiting.
pub fn side_by_side<T: Sync>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> Result<()> + Sync,
) -> Result<()> {
    if items.len() < 2 {
        return items.iter().try_for_each(work);
    }
    std::thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(threads));
        let running: Vec<_> = shares.map(|share| scope.spawn(|| share.iter().try_for_each(&work))).collect();
        let died = |_| Err(CheckoutError::Failed("a thread that was writing files has failed".into()));
        running.into_iter().try_for_each(|thread| thread.join().unwrap_or_else(died))
    })
}

/// The time since it was last written.
pub fn age(path: &Path) -> Option<std::time::Duration> {
    Some(path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default())
}

/// Refuses `bytes` more under `directory` if they would nearly fill its disk.
pub fn check_room(directory: &Path, bytes: u64) -> Result<()> {
    /// What stays free, for the ledger and for a task's own files.
    const SPARE_BYTES: u64 = 256 << 20;
    let needed = bytes + SPARE_BYTES;
    match fs4::available_space(directory) {
        Ok(free) if free < needed => Err(CheckoutError::NoRoom { needed, free }),
        _ => Ok(()),
    }
}

/// `path` is from a repository's root, with `/` between its parts.
pub fn within(root: &Path, path: &str) -> PathBuf {
    path.split_terminator('/').fold(root.to_owned(), |place, name| place.join(name))
}
