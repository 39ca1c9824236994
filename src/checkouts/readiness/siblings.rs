//! Checkouts beside the user's repository that a manifest names by a relative path, such as `../store`.
//! Each gets a link beside a copy or a check directory, which is outside what the sandbox lets a command write.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::caches::is_a_cache;
use super::ecosystems::ALL;
use super::relocation::normalized;
use super::site::text_of;
use crate::checkouts::disk::stamps::{self, Stamp};
use crate::checkouts::disk::{files, names};
use crate::checkouts::error::{CheckoutError, Result};
use crate::checkouts::git::Git;
use crate::checkouts::repository::manifests_and_repositories;

const BESIDE_A_COPY: [&str; 11] = [
    "copy",
    "copy.json",
    "earlier",
    "git",
    "index",
    "index.lock",
    "discarded",
    "path",
    "prelude",
    "scratch",
    "unread",
];
const MOST_MANIFESTS: usize = 5000;
const MOST_FILES_WATCHED: usize = 50_000;

#[derive(Default)]
pub struct Siblings {
    /// By the name of each.
    folders: BTreeMap<String, PathBuf>,
    /// A manifest, and a path in it that no link beside a copy can stand for.
    out_of_reach: Option<(PathBuf, String)>,
}

impl Siblings {
    pub(super) fn manifest_names() -> Vec<&'static str> {
        ALL.iter().filter_map(|ecosystem| Some(ecosystem.path_dependencies.as_ref()?.manifest)).collect()
    }

    /// Refuses a repository whose project could not be built in a copy.
    pub fn check(git: &Git, origin: &Path) -> Result<()> {
        let (manifests, _) = manifests_and_repositories(git, origin, &Self::manifest_names())?;
        match Self::named_in(origin, &manifests).out_of_reach {
            None => Ok(()),
            Some((manifest, path)) => Err(CheckoutError::Unsupported(format!(
                "{} depends on {path}, which a copy of the repository cannot reach; \
                 give that path in full, or do not isolate the task",
                manifest.display()
            ))),
        }
    }

    /// `manifests` are from the root of `origin`. What the user does not have either is passed over.
    pub(super) fn named_in(origin: &Path, manifests: &[String]) -> Self {
        let mut siblings = Self::default();
        for kind in ALL.iter().filter_map(|ecosystem| ecosystem.path_dependencies.as_ref()) {
            let mut pending: Vec<_> = manifests.iter().map(|path| origin.join(path)).collect();
            pending.retain(|path| path.ends_with(kind.manifest));
            let mut seen = HashSet::new();
            while let Some(manifest) = pending.pop().filter(|_| seen.len() < MOST_MANIFESTS) {
                for path in (kind.paths_in)(&text_of(&manifest)) {
                    let target = normalized(&manifest.with_file_name(&path));
                    let is_outside = Path::new(&path).is_relative() && !target.starts_with(origin);
                    if !is_outside || !target.join(kind.manifest).is_file() || !seen.insert(target.clone()) {
                        continue;
                    }
                    pending.push(target.join(kind.manifest));
                    match sibling_holding(origin, &target) {
                        Some((name, folder)) => drop(siblings.folders.insert(name, folder)),
                        None => siblings.out_of_reach = Some((manifest.clone(), path)),
                    }
                }
            }
        }
        siblings
    }

    /// A check's result depends on their files, as it does on the installs.
    pub(super) fn stamps(&self) -> impl Iterator<Item = Stamp> {
        let holds_sources = |entry: &std::fs::DirEntry| {
            let name = entry.file_name();
            name != ".git" && !is_a_cache(&name.to_string_lossy())
        };
        let entries = self.folders.values().flat_map(move |folder| files::walk(folder, holds_sources));
        let entries = entries.take(MOST_FILES_WATCHED);
        entries
            .filter_map(|entry| Some(stamps::of((entry.path(), stamps::of_source(&entry.metadata().ok()?)))))
    }

    pub fn link_beside(&self, root: &Path) -> Result<()> {
        for (name, folder) in &self.folders {
            let link = root.with_file_name(name);
            // Another check directory may be making the same link.
            if files::inspect(&link)?.is_none()
                && let Err(error) = files::make_link(names::text(folder)?, &link, &link)
                && !link.is_symlink()
            {
                return Err(error);
            }
        }
        Ok(())
    }
}

fn sibling_holding(origin: &Path, target: &Path) -> Option<(String, PathBuf)> {
    let name = target.strip_prefix(origin.parent()?).ok()?.iter().next()?.to_str()?;
    (!is_ours(&name.to_lowercase())).then(|| (name.to_owned(), origin.with_file_name(name)))
}

/// We would write through a link that had the name of a copy's records, or of a check directory or its records.
fn is_ours(name: &str) -> bool {
    let is_numbered =
        |start: &&str| name.strip_prefix(start).is_some_and(|rest| rest.starts_with(char::is_numeric));
    BESIDE_A_COPY.contains(&name) || ["check-", "unconfined-"].iter().any(is_numbered)
}
