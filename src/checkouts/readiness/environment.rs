//! The variables that every command in a copy gets. They are set by a _prelude_, which stands before the command
//! and so inside the sandbox: outside it, a `PATH` that leads into the copy would run a task's programs.

use std::path::{Path, PathBuf};

use super::caches::CACHE;
use super::python::{MANIFESTS, sources_of, virtual_environment_in};
use super::relocation::Relocation;
use crate::checkouts::disk::{files, names};
use crate::checkouts::error::Result;
use crate::checkouts::git::{Environment, variable};
use crate::shell::Shell;

/// Each variable with its folder in the cache.
const CACHES: [(&str, &str); 10] = [
    ("DSH_RPC_CACHE", "other"),
    ("XDG_CACHE_HOME", "other"),
    ("SPAWN_WRAP_SHIM_ROOT", "nyc"),
    ("npm_config_cache", "npm"),
    ("pnpm_config_store_dir", "pnpm"),
    ("YARN_CACHE_FOLDER", "yarn"),
    ("BUN_INSTALL_CACHE_DIR", "bun"),
    ("PIP_CACHE_DIR", "pip"),
    ("UV_CACHE_DIR", "uv"),
    ("GOCACHE", "go"),
];
/// Browsers and models that the user has downloaded into their cache stay where they are.
const DOWNLOADS: [(&str, &str); 4] = [
    ("PLAYWRIGHT_BROWSERS_PATH", "ms-playwright"),
    ("CYPRESS_CACHE_FOLDER", "Cypress"),
    ("HF_HOME", "huggingface"),
    ("COREPACK_HOME", "node/corepack"),
];
const SCRIPTS: &str = if cfg!(windows) { "Scripts" } else { "bin" };

/// `subdirectory` is where the copy's tasks start, and `python_projects` are those below the root.
pub fn prelude(
    relocation: &Relocation,
    subdirectory: &str,
    python_projects: &[String],
    users: &Environment,
    callers_path: Option<&str>,
) -> String {
    let copy = &relocation.copy;
    let places: Vec<_> =
        names::parents(subdirectory).rev().map(|it| copy.join(it)).chain([copy.clone()]).collect();
    let holder_of = |name: &str| places.iter().find(|place| place.join(name).exists());
    let own_project = MANIFESTS.into_iter().find_map(holder_of).cloned();
    let projects: Vec<_> = python_projects.iter().map(|folder| copy.join(folder)).collect();
    let of_projects: Vec<_> = projects.iter().filter_map(|project| virtual_environment_in(project)).collect();
    let the_only_one = of_projects.first().filter(|_| of_projects.len() == 1).cloned();
    let environment = places.iter().find_map(|place| virtual_environment_in(place)).or(the_only_one);
    let mut set = caches(copy, users, holder_of("pnpm-lock.yaml").is_some());
    set.extend(environment.clone().map(|path| ("VIRTUAL_ENV", path)));

    // nyc, which many npm projects measure coverage with, fails unless it can write to the home directory.
    let users_home =
        variable(users, "HOME").filter(|_| cfg!(unix) && holder_of("node_modules/nyc").is_some());
    set.extend(
        users_home.and_then(|home| writable_home(copy, home.as_ref()).ok()).map(|home| ("HOME", home)),
    );

    let moved = |name: &str| {
        let paths = variable(users, name).into_iter().flat_map(std::env::split_paths);
        paths.filter_map(|path| relocation.path(&path)).collect::<Vec<_>>()
    };
    // An interpreter outside the copy may have the user's directory installed. This comes before that.
    let others = projects.iter().filter(|project| Some(*project) != own_project.as_ref());
    let sources = own_project.iter().chain(others).filter_map(|project| sources_of(project));
    let callers = callers_path.into_iter().flat_map(std::env::split_paths);
    let callers = callers.map(|entry| relocation.path(&entry).unwrap_or(entry));
    let scripts = environment.map(|path| path.join(SCRIPTS));
    let searched = [
        ("PATH", scripts.into_iter().chain(callers).chain(moved("PATH")).collect()),
        ("PYTHONPATH", moved("PYTHONPATH").into_iter().chain(sources).collect()),
        ("NODE_PATH", moved("NODE_PATH")),
    ];

    let shell = Shell::NATIVE;
    let exports = set.iter().map(|(name, path)| shell.export(name, &shell.quote(&path.to_string_lossy())));
    let prepended =
        searched.into_iter().filter(|(_, paths)| !paths.is_empty()).filter_map(|(name, paths)| {
            Some(shell.prepend(name, &std::env::join_paths(paths).ok()?.to_string_lossy()))
        });
    // Windows PowerShell would otherwise refuse to run `npm.ps1`, which it prefers to `npm.cmd`.
    let policy = cfg!(windows).then(|| shell.export("PSExecutionPolicyPreference", "'Bypass'"));
    // On one line, so that the line numbers in a command's errors stay its own.
    exports.chain(prepended).chain(policy).map(|statement| statement + "; ").collect()
}

/// Where the user's own downloads of a tool lie, which it would no longer find once `XDG_CACHE_HOME` has moved.
fn users_download(users: &Environment, name: &str, folder: &str) -> Option<PathBuf> {
    let in_variable = |name| variable(users, name).map(PathBuf::from);
    let caches = [
        in_variable("XDG_CACHE_HOME"),
        in_variable("LOCALAPPDATA").filter(|_| name == "COREPACK_HOME"),
        in_variable("HOME").or_else(|| in_variable("USERPROFILE")).map(|home| home.join(".cache")),
    ];
    caches.into_iter().flatten().map(|cache| cache.join(folder)).find(|path| path.is_dir())
}

fn caches(copy: &Path, users: &Environment, uses_pnpm: bool) -> Vec<(&'static str, PathBuf)> {
    let cache = copy.join(CACHE);
    // A task may have put anything in place of `.git`, and then does without.
    let _ = files::make_parents(copy, &format!("{CACHE}/other/"));
    let mut set: Vec<_> = CACHES.map(|(name, folder)| (name, cache.join(folder))).into();
    for (name, folder) in DOWNLOADS.iter().filter(|(name, _)| variable(users, name).is_none()) {
        set.extend(users_download(users, name, folder).map(|path| (*name, path)));
    }
    // npm warns of a setting that it does not know.
    set.extend(uses_pnpm.then(|| ("npm_config_store_dir", cache.join("pnpm"))));
    if cache.join("cargo").is_dir() {
        let settings = Some(cache.join("cargo/config.toml")).filter(|path| files::is_file(path));
        let settings = settings.and_then(|path| std::fs::read_to_string(path).ok()).unwrap_or_default();
        let builds_elsewhere =
            variable(users, "CARGO_TARGET_DIR").is_some() || settings.contains("target-dir");
        set.push(("CARGO_HOME", cache.join("cargo")));
        set.extend(builds_elsewhere.then(|| ("CARGO_TARGET_DIR", cache.join("target"))));
    }
    set
}

/// A directory in the cache, with a link to each thing in the user's home.
fn writable_home(copy: &Path, users: &Path) -> Result<PathBuf> {
    files::make_parents(copy, &format!("{CACHE}/home/"))?;
    let home = copy.join(CACHE).join("home");
    for entry in files::list(users)? {
        let link = home.join(entry.file_name());
        if files::inspect(&link)?.is_none() {
            files::make_link(names::text(&entry.path())?, &link, &link)?;
        }
    }
    Ok(home)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn corepack_keeps_the_downloads_that_it_has_on_windows() {
        let folder = tempfile::tempdir().unwrap();
        let (local, copy) = (folder.path().join("Local"), folder.path().join("copy"));
        std::fs::create_dir_all(local.join("node/corepack")).unwrap();
        let users: Environment = [("LOCALAPPDATA".into(), local.clone().into())].into();
        assert!(caches(&copy, &users, false).contains(&("COREPACK_HOME", local.join("node/corepack"))));
    }
}
