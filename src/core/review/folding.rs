//! Which changed files are one line in a diff that is meant to be read.

use crate::api::{FileChange, Folded};

const LOCKFILES: [&str; 6] =
    [".lock", "-lock.json", "-lock.yaml", "npm-shrinkwrap.json", "go.sum", ".lock.json"];
const GENERATED_FILES: [&str; 9] = [
    ".min.js",
    ".min.css",
    ".js.map",
    ".mjs.map",
    ".css.map",
    ".ts.map",
    ".pb.go",
    "_pb2.py",
    ".tsbuildinfo",
];
/// `build`, `out` and `target` are left out, since projects keep source under those names too.
const GENERATED_FOLDERS: [&str; 5] = ["dist", "node_modules", "__pycache__", ".next", "htmlcov"];

/// `is_generated` is what the user's own attributes say, which goes before any guess.
pub fn of(file: &FileChange, is_generated: Option<bool>) -> Option<Folded> {
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| file.path.ends_with(ending));
    let mut folders = file.path.rsplit('/').skip(1);
    match is_generated {
        _ if file.binary => Some(Folded::Binary),
        Some(false) => None,
        _ if ends_with(&LOCKFILES) => Some(Folded::Lockfile),
        Some(true) => Some(Folded::Generated),
        None if ends_with(&GENERATED_FILES) => Some(Folded::Generated),
        None => folders.any(|folder| GENERATED_FOLDERS.contains(&folder)).then_some(Folded::Generated),
    }
}
