//! Notices that a change asks for other packages, and says how to install those.

use std::collections::BTreeMap;

use serde_json::Value;
use toml_edit::DocumentMut;

use crate::checkouts::disk::names;
use crate::checkouts::error::Result;
use crate::checkouts::snapshots::{FileEdit, Store, Version};
use crate::text::{decode, parse_json};

const LARGEST_MANIFEST: u64 = 4 << 20;

/// A package manager whose installs lie in the repository. Cargo and Go fetch what they lack by themselves.
struct Manager {
    /// By which it is known. The last of an ecosystem is a manifest, for a project without a lockfile.
    file: &'static str,
    command: &'static str,
}

struct Ecosystem {
    managers: &'static [Manager],
    manifest: &'static str,
    /// What in the manifest decides the installs.
    dependencies_in: fn(&str) -> Option<String>,
    /// The usual names of the folder that holds them.
    installs: &'static [&'static str],
}

const ECOSYSTEMS: [Ecosystem; 2] = [
    Ecosystem {
        managers: &[
            Manager { file: "pnpm-lock.yaml", command: "pnpm install --no-frozen-lockfile --prefer-offline" },
            Manager { file: "yarn.lock", command: "yarn install" },
            Manager { file: "bun.lock", command: "bun install" },
            Manager {
                file: "package-lock.json",
                command: "npm install --no-audit --no-fund --prefer-offline",
            },
            Manager { file: "package.json", command: "npm install --no-audit --no-fund --prefer-offline" },
        ],
        manifest: "package.json",
        dependencies_in: node_dependencies,
        installs: &["node_modules", ".pnp.cjs"],
    },
    Ecosystem {
        managers: &[
            Manager { file: "uv.lock", command: "uv sync --inexact" },
            Manager { file: "poetry.lock", command: "poetry install --no-interaction" },
            Manager {
                file: "requirements.txt",
                command: "python -m pip install --require-virtualenv -r requirements.txt",
            },
            Manager { file: "pyproject.toml", command: "python -m pip install --require-virtualenv -e ." },
        ],
        manifest: "pyproject.toml",
        dependencies_in: python_dependencies,
        installs: &[".venv", "venv"],
    },
];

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
    for ecosystem in &ECOSYSTEMS {
        for edit in edits {
            let Some(new) = &edit.new else { continue };
            if !ecosystem.changes_the_installs(store, edit, new)? {
                continue;
            }
            let Some((folder, manager)) = ecosystem.manager_of(&edit.path, &has) else { continue };
            let own_folder = &edit.path[..edit.path.rfind('/').map_or(0, |at| at + 1)];
            let update = updates.entry((folder.clone(), ecosystem.manifest)).or_insert_with(|| Update {
                folder: folder.clone(),
                command: manager.command,
                installs: Vec::new(),
                inputs: Vec::new(),
            });
            update.inputs.push(new.id.clone());
            for place in [&folder, own_folder] {
                update.installs.extend(ecosystem.installs.iter().map(|name| format!("{place}{name}")));
            }
            update.installs.sort();
            update.installs.dedup();
        }
    }
    Ok(updates.into_values().collect())
}

impl Ecosystem {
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

fn node_dependencies(manifest: &str) -> Option<String> {
    let manifest: Value = parse_json(manifest).ok()?;
    let decides = |key: &str| {
        key.to_lowercase().ends_with("dependencies")
            || ["overrides", "resolutions", "workspaces"].contains(&key)
    };
    let deciding = manifest.as_object()?.iter().filter(|(key, _)| decides(key));
    Some(deciding.map(|(key, value)| format!("{key} {value}\n")).collect())
}

fn python_dependencies(manifest: &str) -> Option<String> {
    let manifest: DocumentMut = manifest.parse().ok()?;
    let places: [&[&str]; 6] = [
        &["project", "dependencies"],
        &["project", "optional-dependencies"],
        &["dependency-groups"],
        &["tool", "poetry", "dependencies"],
        &["tool", "poetry", "group"],
        &["tool", "uv", "sources"],
    ];
    let at = |keys: &[&str]| keys.iter().try_fold(manifest.as_item(), |item, key| item.get(key));
    let as_value = |item: &toml_edit::Item| item.clone().into_value().ok();
    Some(places.into_iter().filter_map(at).filter_map(as_value).map(|value| value.to_string()).collect())
}
