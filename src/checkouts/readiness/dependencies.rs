//! Notices that a change asks for other packages, and says how to install those.

use std::collections::BTreeMap;

use super::ecosystem::{Manager, Packages};
use super::ecosystems::ALL;
use crate::checkouts::disk::names;
use crate::checkouts::error::Result;
use crate::checkouts::snapshots::{FileEdit, Store, Version};
use crate::text::decode;

const LARGEST_MANIFEST: u64 = 4 << 20;

/// Brings one project's installs up to date.
#[derive(Clone, Debug, PartialEq)]
pub struct Update {
    /// From the repository's root: empty, or ending in `/`.
    pub folder: String,
    pub command: &'static str,
    /// Where its installs would lie, from the repository's root.
    pub installs: Vec<String>,
    /// The ids of the manifests and lockfiles that call for it.
    pub inputs: Vec<String>,
}

/// The updates that `edits` call for. `has` says whether the files after them have a path.
pub fn updates(store: &Store, edits: &[FileEdit], has: impl Fn(&str) -> bool) -> Result<Vec<Update>> {
    let mut updates = BTreeMap::<_, Update>::new();
    for packages in ALL.iter().filter_map(|ecosystem| ecosystem.packages.as_ref()) {
        for edit in edits {
            let Some(new) = &edit.new else { continue };
            if !packages.changes_the_installs(store, edit, new)? {
                continue;
            }
            let Some((folder, manager)) = packages.manager_of(&edit.path, &has) else { continue };
            let own_folder = &edit.path[..edit.path.rfind('/').map_or(0, |at| at + 1)];
            let update = updates.entry((folder.clone(), packages.manifest)).or_insert_with(|| Update {
                folder: folder.clone(),
                command: manager.command,
                installs: Vec::new(),
                inputs: Vec::new(),
            });
            update.inputs.push(new.id.clone());
            for place in [&folder, own_folder] {
                update.installs.extend(packages.installs.iter().map(|name| format!("{place}{name}")));
            }
            update.installs.sort();
            update.installs.dedup();
        }
    }
    Ok(updates.into_values().collect())
}

impl Packages {
    fn changes_the_installs(&self, store: &Store, edit: &FileEdit, new: &Version) -> Result<bool> {
        let name = edit.path.rsplit('/').next().unwrap_or_default();
        if name != self.manifest {
            return Ok(self.managers.iter().any(|manager| manager.file == name));
        }
        let dependencies_of = |version: Option<&Version>| -> Result<String> {
            let bytes =
                version.map(|it| store.read(it, LARGEST_MANIFEST)).transpose()?.flatten().unwrap_or_default();
            Ok(decode(&bytes).ok().and_then(|text| (self.dependencies_in)(&text)).unwrap_or_default())
        };
        Ok(dependencies_of(edit.old.as_ref())? != dependencies_of(Some(new))?)
    }

    /// That of the nearest lockfile, which for a workspace lies above the manifest, or else the manifest's own.
    fn manager_of(&self, path: &str, has: impl Fn(&str) -> bool) -> Option<(String, &Manager)> {
        let folders: Vec<_> =
            names::parents(path).rev().map(|it| format!("{it}/")).chain([String::new()]).collect();
        let (without_a_lock, with_a_lock) = self.managers.split_last()?;
        for folder in &folders {
            if let Some(manager) =
                with_a_lock.iter().find(|manager| has(&format!("{folder}{}", manager.file)))
            {
                return Some((folder.clone(), manager));
            }
        }
        Some((folders.into_iter().next()?, without_a_lock))
    }
}
