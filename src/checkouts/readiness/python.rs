//! Where a repository's Python projects are, and what each has to be imported from.

use std::path::{Path, PathBuf};

use crate::checkouts::disk::files;

pub const MANIFESTS: [&str; 2] = ["pyproject.toml", "setup.py"];
/// A project in one of these is a sample, which nobody has installed.
const SAMPLES: [&str; 8] = ["test", "tests", "testdata", "fixtures", "example", "examples", "docs", "vendor"];
const MOST_PROJECTS: usize = 50;
/// Modules of the standard library whose names projects often give to their own.
const STANDARD: [&str; 20] = [
    "calendar",
    "code",
    "collections",
    "csv",
    "email",
    "enum",
    "html",
    "http",
    "io",
    "json",
    "logging",
    "platform",
    "queue",
    "random",
    "secrets",
    "select",
    "signal",
    "token",
    "types",
    "typing",
];

/// The folders below the root that hold a project, among the paths of a snapshot.
pub fn projects_among<'a>(paths: impl Iterator<Item = &'a String>) -> Vec<String> {
    let manifests = paths.filter_map(|path| path.rsplit_once('/'));
    let folders = manifests.filter(|(_, name)| MANIFESTS.contains(name)).map(|(folder, _)| folder);
    let mut projects: Vec<_> =
        folders.filter(|folder| !folder.split('/').any(|name| SAMPLES.contains(&name))).collect();
    projects.sort_unstable();
    projects.dedup();
    projects.into_iter().take(MOST_PROJECTS).map(Into::into).collect()
}

/// `None` if that folder, coming first on `PYTHONPATH`, would hide a module of the standard library.
pub fn sources_of(project: &Path) -> Option<PathBuf> {
    let hides_a_module = |folder: &PathBuf| {
        let is_in = |name: &&str| {
            folder.join(format!("{name}.py")).exists() || folder.join(name).join("__init__.py").exists()
        };
        STANDARD.iter().any(is_in)
    };
    // With an `__init__.py`, `src` is itself the package.
    let src = Some(project.join("src")).filter(|src| src.is_dir() && !src.join("__init__.py").exists());
    src.into_iter().chain([project.into()]).find(|folder| !hides_a_module(folder))
}

pub fn virtual_environment_in(place: &Path) -> Option<PathBuf> {
    let folders = files::list(place).ok()?.into_iter().map(|entry| entry.path());
    // `.venv` sorts before the other usual names.
    folders.filter(|folder| files::is_directory(folder) && folder.join("pyvenv.cfg").is_file()).min()
}
