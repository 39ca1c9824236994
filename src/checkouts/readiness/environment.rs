//! The variables that every command in a copy gets. They are set by a _prelude_, which stands before the command
//! and so inside the sandbox: outside it, a `PATH` that leads into the copy would run a task's programs.

use std::path::PathBuf;

use super::ecosystems::ALL;
use super::relocation::Relocation;
use super::site::{CACHE, Site, Variable, in_the_home, path_in};
use crate::checkouts::disk::files;
use crate::checkouts::git::{Environment, variable};
use crate::shell::Shell;

/// Browsers and models that the user has downloaded into their cache stay where they are.
const DOWNLOADS: [(&str, &str); 4] = [
    ("PLAYWRIGHT_BROWSERS_PATH", "ms-playwright"),
    ("CYPRESS_CACHE_FOLDER", "Cypress"),
    ("HF_HOME", "huggingface"),
    ("COREPACK_HOME", "node/corepack"),
];

/// `subdirectory` is where the copy's tasks start, and `python_projects` are those below the root.
pub fn prelude(
    relocation: &Relocation,
    subdirectory: &str,
    python_projects: &[String],
    users: &Environment,
    callers_path: Option<&str>,
) -> String {
    let site = Site::new(&relocation.copy, subdirectory, python_projects, users);
    // A task may have put anything in place of `.git`, and then does without.
    let _ = files::make_parents(site.root, &format!("{CACHE}/other/"));
    let moved = |name: &'static str| {
        let paths = variable(users, name).into_iter().flat_map(std::env::split_paths);
        Variable::Prepend(name, paths.filter_map(|path| relocation.path(&path)).collect())
    };
    let callers = callers_path.into_iter().flat_map(std::env::split_paths);
    let callers = callers.map(|entry| relocation.path(&entry).unwrap_or(entry));

    // Of two that are prepended to one variable, the later is searched first.
    let mut set = general_caches(&site);
    set.extend([moved("PATH"), Variable::Prepend("PATH", callers.collect())]);
    set.extend(ALL.iter().flat_map(|ecosystem| (ecosystem.variables)(&site)));
    set.extend([moved("PYTHONPATH"), moved("NODE_PATH")]);
    if cfg!(windows) {
        // Windows PowerShell would otherwise refuse to run `npm.ps1`, which it prefers to `npm.cmd`.
        set.push(Variable::Set("PSExecutionPolicyPreference", "Bypass".into()));
    }
    // On one line, so that the line numbers in a command's errors stay its own.
    set.iter().filter_map(statement).map(|statement| statement + "; ").collect()
}

fn statement(variable: &Variable) -> Option<String> {
    let shell = Shell::NATIVE;
    match variable {
        Variable::Set(name, value) => Some(shell.export(name, &shell.quote(value))),
        Variable::Prepend(_, paths) if paths.is_empty() => None,
        Variable::Prepend(name, paths) => {
            Some(shell.prepend(name, &std::env::join_paths(paths).ok()?.to_string_lossy()))
        }
    }
}

fn general_caches(site: &Site) -> Vec<Variable> {
    let mut set =
        vec![site.in_the_cache("DSH_RPC_CACHE", "other"), site.in_the_cache("XDG_CACHE_HOME", "other")];
    for (name, folder) in DOWNLOADS.iter().filter(|(name, _)| variable(site.users, name).is_none()) {
        set.extend(users_download(site.users, name, folder).map(|path| Variable::path(name, &path)));
    }
    set
}

/// Where the user's own downloads of a tool lie, which it would no longer find once `XDG_CACHE_HOME` has moved.
fn users_download(users: &Environment, name: &str, folder: &str) -> Option<PathBuf> {
    let caches = [
        path_in(users, "XDG_CACHE_HOME"),
        path_in(users, "LOCALAPPDATA").filter(|_| name == "COREPACK_HOME"),
        in_the_home(users, ".cache"),
    ];
    caches.into_iter().flatten().map(|cache| cache.join(folder)).find(|path| path.is_dir())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn corepack_keeps_the_downloads_that_it_has_on_windows() {
        let local = tempfile::tempdir().unwrap();
        let downloads = local.path().join("node/corepack");
        std::fs::create_dir_all(&downloads).unwrap();
        let users: Environment = [("LOCALAPPDATA".into(), local.path().into())].into();
        assert_eq!(users_download(&users, "COREPACK_HOME", "node/corepack"), Some(downloads));
    }
}
