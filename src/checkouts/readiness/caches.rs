//! What tools keep for themselves: which of it is no result of a task's, and which may outlast a check.

use std::path::Path;

use super::ecosystems::ALL;
use super::site::CACHE;

const OF_TOOLS: [&str; 34] = [
    ".DS_Store",
    ".angular",
    ".cache",
    ".coverage",
    ".dart_tool",
    ".eslintcache",
    ".gradle",
    ".hypothesis",
    ".mypy_cache",
    ".next",
    ".nox",
    ".nuxt",
    ".nx",
    ".nyc_output",
    ".parcel-cache",
    ".pnp.cjs",
    ".pnp.loader.mjs",
    ".pnpm-store",
    ".pytest_cache",
    ".ruff_cache",
    ".svelte-kit",
    ".tox",
    ".turbo",
    ".venv",
    ".vite",
    ".vite-temp",
    ".yarn",
    "__pycache__",
    "coverage",
    "node_modules",
    "obj",
    "target",
    "vendor",
    "venv",
];
const ENDINGS_OF_TOOLS: [&str; 4] = [".pyc", ".egg-info", ".tsbuildinfo", ".o"];

/// For the name of a file or a folder that git ignores.
pub fn is_a_cache(name: &str) -> bool {
    OF_TOOLS.contains(&name) || ENDINGS_OF_TOOLS.iter().any(|ending| name.ends_with(ending))
}

/// Whether the directory `path` of a check directory can carry nothing from one run into the next one's verdict.
/// `will_have` says whether the next run has a file there.
pub fn is_kept_between_runs(root: &Path, path: &str, will_have: impl Fn(&str) -> bool) -> bool {
    let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
    match name {
        _ if parent == CACHE => ALL.iter().any(|ecosystem| ecosystem.kept_caches.contains(&name)),
        "target" => {
            will_have(format!("{parent}/Cargo.toml").trim_start_matches('/'))
                && root.join(path).join("CACHEDIR.TAG").is_file()
        }
        // The project's own are not kept: Python compares only whole seconds, and an install does not change.
        "__pycache__" => path.contains("/site-packages/"),
        _ => false,
    }
}
