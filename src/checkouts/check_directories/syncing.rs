//! Makes a check directory hold exactly what it should. A file is written only if it differs, and then gets a
//! new time, so that `make` and cargo see the change.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::contents::{Contents, Source};
use crate::checkouts::disk::stamps::{self, Stamp};
use crate::checkouts::disk::{files, names, platform};
use crate::checkouts::error::{Context, Result};
use crate::checkouts::readiness::{Relocation, clone_file, clone_link, is_kept_between_runs};
use crate::checkouts::snapshots::{Store, Version};

/// Windows in particular spends most of a small file's time waiting.
const THREADS: usize = 4;

/// What is known to be in a check directory. Whatever does not match it is written again.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Manifest {
    /// For each file that we wrote: a stamp of its source, and its own stamp.
    pub written: HashMap<String, (Stamp, Stamp)>,
    /// The base that its git directory is for.
    pub git_is_for: String,
    pub cargo_is_for: Option<Stamp>,
    /// Names what the `products` were made for. Absent while they are being made.
    pub products_are_for: Option<String>,
    pub products: Products,
    /// The installs that could not be brought up to date, and are taken from the agent's copy.
    pub borrowed: Vec<String>,
}

/// What the set-up and the package managers have made of the files that we wrote.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Products {
    /// Each with its stamp. `None` is a file that they have removed.
    pub files: BTreeMap<String, Option<Stamp>>,
    pub directories: BTreeSet<String>,
}

/// What is on the disk, without the caches that are kept.
#[derive(Default)]
pub struct Survey {
    pub files: HashMap<String, Stamp>,
    pub directories: HashMap<String, u32>,
    /// Names that are not Unicode, and directories that cannot be read.
    strays: Vec<PathBuf>,
}

impl Survey {
    pub fn of(root: &Path, contents: &Contents) -> Result<Self> {
        let mut survey = Self::default();
        let mut pending = vec![String::new()];
        while let Some(prefix) = pending.pop() {
            for entry in files::list(&root.join(&prefix))? {
                let (Ok(name), Ok(found)) = (entry.file_name().into_string(), entry.metadata()) else {
                    survey.strays.push(entry.path());
                    continue;
                };
                let path = format!("{prefix}{name}");
                if !found.is_dir() {
                    survey.files.insert(path, stamps::of_written(&found));
                } else if cfg!(unix) && platform::mode(&found) & 0o700 != 0o700 {
                    survey.strays.push(entry.path());
                } else if contents.directories.contains(&path)
                    || !is_kept_between_runs(root, &path, |it| contents.has(it))
                {
                    pending.push(format!("{path}/"));
                    survey.directories.insert(path, platform::mode(&found));
                }
            }
        }
        Ok(survey)
    }
}

impl Products {
    /// Whether no run has harmed them. Those in `replaced` are not needed.
    pub fn are_intact(&self, survey: &Survey, replaced: &HashSet<String>) -> bool {
        let is_intact = |(path, stamp): (&String, &Option<Stamp>)| {
            stamp.is_none() || replaced.contains(path) || survey.files.get(path) == stamp.as_ref()
        };
        self.files.iter().all(is_intact)
    }
}

pub struct Syncing<'a> {
    pub store: &'a Store,
    /// From the user's directory to this one.
    pub relocation: &'a Relocation,
    /// From the agent's copy to this one.
    pub from_the_copy: &'a Relocation,
    pub contents: &'a Contents,
    /// The paths that the change touches. There the snapshot wins over a product.
    pub changed: &'a HashSet<String>,
}

impl Syncing<'_> {
    /// Returns whether the manifest has changed.
    pub fn run(&self, manifest: &mut Manifest, survey: Survey) -> Result<bool> {
        let root = &self.relocation.copy;
        let Manifest { written, products, .. } = manifest;
        let product_at = |path: &str| products.files.get(path).filter(|_| !self.changed.contains(path));
        let is_right = |path: &String, stamp: Stamp| match (product_at(path), self.contents.files.get(path)) {
            (Some(product), _) => product.is_some() && !self.contents.directories.contains(path),
            (None, Some(source)) => written.get(path) == Some(&(stamps::of(source), stamp)),
            (None, None) => false,
        };
        let mut right = HashSet::new();
        for (path, stamp) in &survey.files {
            if is_right(path, *stamp) {
                right.insert(path.as_str());
            } else {
                files::remove(&root.join(path))?;
            }
        }
        survey.strays.iter().try_for_each(|stray| files::remove(stray))?;
        self.sync_directories(&survey, products)?;

        let is_missing = |path: &&String| !right.contains(path.as_str()) && product_at(path).is_none();
        let missing: Vec<_> = self.contents.files.iter().filter(|(path, _)| is_missing(path)).collect();
        self.write(&missing)?;
        let count = written.len();
        written.retain(|path, _| self.contents.has(path));
        for (path, source) in &missing {
            if let Some(found) = files::inspect(&root.join(path))? {
                written.insert((*path).clone(), (stamps::of(source), stamps::of_written(&found)));
            }
        }
        Ok(!missing.is_empty() || written.len() != count)
    }

    fn sync_directories(&self, survey: &Survey, products: &Products) -> Result<()> {
        let root = &self.relocation.copy;
        let is_a_product = |path: &String| {
            products.directories.contains(path)
                && !names::parents(path).chain([&**path]).any(|it| self.changed.contains(it))
        };
        let of_the_root = root.metadata().cannot("read", root)?;
        let usual = platform::mode(&of_the_root);
        for (path, mode) in &survey.directories {
            let place = root.join(path);
            if is_a_product(path) {
                continue;
            } else if !self.contents.directories.contains(path) {
                files::remove(&place)?;
            } else if *mode != usual {
                fs::set_permissions(&place, platform::permissions(&of_the_root, usual))
                    .cannot("write", &place)?;
            }
        }
        let wanted =
            self.contents.directories.iter().chain(products.directories.iter().filter(|it| is_a_product(it)));
        // In this order, a directory comes before what is in it.
        for path in wanted.filter(|path| !survey.directories.contains_key(*path)).collect::<BTreeSet<_>>() {
            files::make_parents(root, &format!("{path}/"))?;
        }
        Ok(())
    }

    fn write(&self, missing: &[(&String, &Source)]) -> Result<()> {
        let root = &self.relocation.copy;
        let relocation_from = |is_the_copy| if is_the_copy { self.from_the_copy } else { self.relocation };
        let mut clones = Vec::new();
        let mut links = Vec::new();
        for (path, source) in missing {
            let place = root.join(path);
            match source {
                Source::Snapshot(version) if !version.link => self.store.restore(version, &place, &place)?,
                Source::File(from, _) => files::copy_with_time(from, &place)?,
                Source::Installed { is_a_link: false, is_from_the_copy, .. } => {
                    clones.push((relocation_from(*is_from_the_copy), Path::new(path)))
                }
                Source::Snapshot(_) | Source::Installed { .. } => links.push((path, source)),
            }
        }
        files::side_by_side(&clones, THREADS, |(relocation, path)| clone_file(relocation, path))?;
        // Last, since Windows must be told whether a link leads to a directory.
        for (path, source) in links {
            match source {
                Source::Snapshot(version) => self.write_link(path, version)?,
                Source::Installed { is_from_the_copy, .. } => {
                    clone_link(relocation_from(*is_from_the_copy), path.as_ref())?
                }
                Source::File(..) => {}
            }
        }
        Ok(())
    }

    /// One that names the user's directory would have the check run on the user's files.
    fn write_link(&self, path: &str, version: &Version) -> Result<()> {
        let target = self.store.read(version, u64::MAX)?.unwrap_or_default();
        let target = names::decode(&target)?;
        let moved = self.relocation.path(target.as_ref());
        let place = self.relocation.copy.join(path);
        files::make_link(moved.as_deref().map_or(Ok(target), names::text)?, &place, &place)
    }
}

/// Whether the file that we wrote at `path` is as we left it.
pub fn is_untouched(manifest: &Manifest, path: &str, found: &Metadata) -> bool {
    let stamp = stamps::of_written(found);
    manifest.written.get(path).is_some_and(|(_, written)| *written == stamp)
        || manifest.products.files.get(path) == Some(&Some(stamp))
}
