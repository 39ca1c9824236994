//! What tools keep for themselves: which of it is no result of a task's, and which may outlast a check.

use std::fs;
use std::path::Path;

use crate::checkouts::disk::files;

/// The sandbox has one writable root. In its `.git`, no tool takes a cache for sources.
pub const CACHE: &str = ".git/cache";

/// The folders in [`CACHE`] whose tools check each entry against what it was made from.
const SELF_CHECKING: [&str; 9] = ["npm", "pnpm", "yarn", "bun", "pip", "uv", "go", "cargo", "target"];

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
const LARGEST_SEED: u64 = 1 << 30;

/// For the name of a file or a folder that git ignores.
pub fn is_a_cache(name: &str) -> bool {
    OF_TOOLS.contains(&name) || ENDINGS_OF_TOOLS.iter().any(|ending| name.ends_with(ending))
}

/// Whether the directory `path` of a check directory can carry nothing from one run into the next one's verdict.
/// `will_have` says whether the next run has a file there.
pub fn is_kept_between_runs(root: &Path, path: &str, will_have: impl Fn(&str) -> bool) -> bool {
    let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
    match name {
        _ if parent == CACHE => SELF_CHECKING.contains(&name),
        "target" => {
            will_have(format!("{parent}/Cargo.toml").trim_start_matches('/'))
                && root.join(path).join("CACHEDIR.TAG").is_file()
        }
        // The project's own are not kept: Python compares only whole seconds, and an install does not change.
        "__pycache__" => path.contains("/site-packages/"),
        _ => false,
    }
}

/// Gives `to` what Go has already compiled in the check directory `from`. A failure costs only a cold build.
pub fn seed_go_cache(from: &Path, to: &Path) {
    let (source, target) = (from.join(CACHE).join("go"), to.join(CACHE).join("go"));
    if from == to || target.exists() || !files::is_directory(&source) {
        return;
    }
    let mut bytes = 0;
    for entry in
        files::walk(&source, |_| true).filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()))
    {
        let path = entry.path();
        let place = target.join(path.strip_prefix(&source).unwrap_or(&path));
        let copied = place.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::copy(&path, &place));
        bytes += copied.unwrap_or(0);
        if bytes > LARGEST_SEED {
            return;
        }
    }
}
