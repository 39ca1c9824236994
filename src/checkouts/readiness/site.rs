//! A copy or a check directory, as an ecosystem sees it when it chooses the variables for commands there.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use crate::checkouts::disk::{files, names};
use crate::checkouts::git::{Environment, variable};

/// The sandbox has one writable root. In its `.git`, no tool takes a cache for sources.
pub const CACHE: &str = ".git/cache";
const MOST_FOLDERS_SEARCHED: usize = 500;
const LARGEST_SETTINGS: u64 = 4 << 20;

pub enum Variable {
    Set(&'static str, String),
    /// Paths that are searched before those that it has.
    Prepend(&'static str, Vec<PathBuf>),
}

impl Variable {
    pub fn path(name: &'static str, path: &Path) -> Self {
        Self::Set(name, path.to_string_lossy().into())
    }
}

pub struct Site<'a> {
    pub root: &'a Path,
    pub users: &'a Environment,
    /// The task's directory and those above it, the nearest first.
    pub places: Vec<PathBuf>,
    pub python_projects: Vec<PathBuf>,
    /// The files in `places`, and then those nearest to the root.
    files: Vec<PathBuf>,
}

impl<'a> Site<'a> {
    pub fn new(
        root: &'a Path,
        subdirectory: &str,
        python_projects: &[String],
        users: &'a Environment,
    ) -> Self {
        let mut places: Vec<_> = names::parents(subdirectory).rev().map(|it| root.join(it)).collect();
        places.push(root.into());
        let python_projects = python_projects.iter().map(|folder| root.join(folder)).collect();
        Self { root, users, files: files_near(&places), places, python_projects }
    }

    /// The nearest of the `places` that has `path`.
    pub fn holder_of(&self, path: &str) -> Option<&PathBuf> {
        self.places.iter().find(|place| place.join(path).exists())
    }

    /// A project need not be in the task's directory, since a command may begin with `cd`.
    pub fn files_named(&self, name: &str) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().filter(move |path| path.ends_with(name))
    }

    pub fn has_a_file_ending_in(&self, endings: &[&str]) -> bool {
        let mut paths = self.files.iter().filter_map(|path| path.to_str());
        paths.any(|path| endings.iter().any(|ending| path.ends_with(ending)))
    }

    pub fn cache(&self, folder: &str) -> PathBuf {
        self.root.join(CACHE).join(folder)
    }

    pub fn in_the_cache(&self, name: &'static str, folder: &str) -> Variable {
        Variable::path(name, &self.cache(folder))
    }

    /// Gives `name` more words, after those that the user has there.
    pub fn with_words(&self, name: &'static str, words: &str) -> Variable {
        match variable(self.users, name) {
            Some(own) => Variable::Set(name, format!("{} {words}", own.to_string_lossy())),
            None => Variable::Set(name, words.into()),
        }
    }

    /// Shows something of the user's at `path` in the cache. The sandbox keeps it from being written.
    /// A task may have put anything in the way, and then does without.
    pub fn lend(&self, users: &Path, path: &str) {
        let link = self.cache(path);
        if let Some(target) = users.to_str()
            && users.exists()
            && files::make_parents(self.root, &format!("{CACHE}/{path}")).is_ok()
            && link.symlink_metadata().is_err()
        {
            let _ = files::make_link(target, &link, &link);
        }
    }

    /// Lends each thing in the folder `users` that `is_wanted` by its name.
    pub fn lend_from(&self, users: &Path, folder: &str, is_wanted: impl Fn(&str) -> bool) {
        for name in names_in(users).into_iter().filter(|name| is_wanted(name)) {
            self.lend(&users.join(&name), &format!("{folder}/{name}"));
        }
    }
}

fn files_near(places: &[PathBuf]) -> Vec<PathBuf> {
    let mut pending: VecDeque<_> = places.iter().cloned().collect();
    let mut found = Vec::new();
    for _ in 0..MOST_FOLDERS_SEARCHED {
        let Some(folder) = pending.pop_front() else { break };
        for entry in files::list(&folder).unwrap_or_default() {
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            let Ok(kind) = entry.file_type() else { continue };
            let may_hold_a_project =
                !name.starts_with('.') && !["node_modules", "target", "venv"].contains(&&*name);
            if kind.is_file() {
                found.push(path);
            } else if kind.is_dir() && may_hold_a_project && !places.contains(&path) {
                pending.push_back(path);
            }
        }
    }
    found
}

pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = files::list(folder).unwrap_or_default();
    entries.iter().filter_map(|entry| entry.file_name().into_string().ok()).collect()
}

/// A manifest or a tool's settings. Empty if it cannot be read, which its own tool will report.
pub fn text_of(path: &Path) -> String {
    if !path.metadata().is_ok_and(|found| found.is_file() && found.len() <= LARGEST_SETTINGS) {
        return String::new();
    }
    let bytes = std::fs::read(path).unwrap_or_default();
    crate::text::decode(&bytes).unwrap_or_default().into()
}

pub fn path_in(users: &Environment, name: &str) -> Option<PathBuf> {
    variable(users, name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub fn in_the_home(users: &Environment, path: &str) -> Option<PathBuf> {
    let [first, second] = if cfg!(windows) { ["USERPROFILE", "HOME"] } else { ["HOME", "USERPROFILE"] };
    Some(path_in(users, first).or_else(|| path_in(users, second))?.join(path))
}

/// Where this system's programs keep their settings.
pub fn settings_folder(users: &Environment) -> Option<PathBuf> {
    match std::env::consts::OS {
        "windows" => path_in(users, "APPDATA"),
        "macos" => in_the_home(users, "Library/Application Support"),
        _ => path_in(users, "XDG_CONFIG_HOME").or_else(|| in_the_home(users, ".config")),
    }
}
