//! What has to be known of a family of tools for its tests to run in another directory than the user's.

use std::path::{Path, PathBuf};

use super::relocation::Relocation;
use super::site::{Site, Variable};
use crate::checkouts::git::Environment;

pub struct Ecosystem {
    /// The endings of the ignored paths that are cloned.
    pub installs: &'static [&'static str],
    pub outside: Option<OutsideInstall>,
    /// Cloned files that need more than the repository's path replaced.
    pub rewrite: Option<Rewrite>,
    /// What each command gets. It may also lay out the cache that those variables name.
    pub variables: fn(&Site) -> Vec<Variable>,
    /// The folders of the cache that outlast a check, since the tool compares each entry with its source.
    pub kept_caches: &'static [&'static str],
    pub packages: Option<Packages>,
    pub path_dependencies: Option<PathDependencies>,
}

impl Ecosystem {
    pub const PLAIN: Self = Self {
        installs: &[],
        outside: None,
        rewrite: None,
        variables: |_| Vec::new(),
        kept_caches: &[],
        packages: None,
        path_dependencies: None,
    };
}

/// An install that a tool keeps outside the project, and finds by the project's path.
pub struct OutsideInstall {
    pub manifest: &'static str,
    /// Is given the user's project.
    pub find: fn(&Path, &Environment) -> Option<PathBuf>,
    /// The folder in a project at which the tool also looks.
    pub clone_as: &'static str,
}

pub struct Rewrite {
    pub names: &'static [&'static str],
    /// Is given the file's path from the repository's root, and its text.
    pub text: fn(&Relocation, &Path, &str) -> String,
}

/// How installs that lie in the repository are brought up to date.
pub struct Packages {
    /// The last is known by the manifest, for a project without a lockfile.
    pub managers: &'static [Manager],
    pub manifest: &'static str,
    /// What in the manifest decides the installs.
    pub dependencies_in: fn(&str) -> Option<String>,
    /// The usual names of the folder that holds them.
    pub installs: &'static [&'static str],
}

pub struct Manager {
    /// By which it is known.
    pub file: &'static str,
    pub command: &'static str,
}

/// Dependencies that a manifest names by a path, which may lead out of the repository.
pub struct PathDependencies {
    pub manifest: &'static str,
    pub paths_in: fn(&str) -> Vec<String>,
}
