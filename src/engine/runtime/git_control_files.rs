//! The files in `.git` that make git run programs. DSH's list of changed files never looks there.

use std::fs::{self, Metadata};
use std::ops::RangeInclusive;
use std::path::Path;

use crate::api::Change;

const FILES: [&str; 4] = ["config", "config.worktree", "commondir", "info/attributes"];

/// Those that changed in `period`, in epoch milliseconds. A sandboxed task can reach only a `.git`
/// in its own `directory`, and that of a private copy is never applied.
pub fn changed_in(directory: &Path, period: &RangeInclusive<i64>) -> Vec<Change> {
    if directory.ends_with("copy") && directory.with_file_name("record.json").exists() {
        return Vec::new();
    }
    let git = directory.join(".git");
    let hooks = fs::read_dir(git.join("hooks")).into_iter().flatten().flatten();
    let hooks = hooks
        .map(|hook| format!("hooks/{}", hook.file_name().display()))
        .filter(|name| !name.ends_with(".sample"));
    let has_changed = |name: &String| {
        git.join(name).symlink_metadata().is_ok_and(|file| period.contains(&changed_at(&file)))
    };
    let changed = FILES.map(String::from).into_iter().chain(hooks).filter(has_changed);
    changed.map(|name| Change { path: format!(".git/{name}"), ..Change::default() }).collect()
}

/// A program can set a file's modification time, but not the time at which its inode changed.
#[cfg(unix)]
fn changed_at(file: &Metadata) -> i64 {
    use std::os::unix::fs::MetadataExt;
    file.ctime() * 1000 + file.ctime_nsec() / 1_000_000
}

#[cfg(windows)]
fn changed_at(file: &Metadata) -> i64 {
    let modified = file.modified().ok().and_then(|time| jiff::Timestamp::try_from(time).ok());
    modified.map_or(0, |time| time.as_millisecond())
}
