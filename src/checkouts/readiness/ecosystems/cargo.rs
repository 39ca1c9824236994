//! Rust. Each directory gets a cargo home of its own, which starts with the user's settings and the crates
//! that the project locks, so nothing is downloaded again.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::checkouts::disk::files;
use crate::checkouts::error::{Context, Result};
use crate::checkouts::readiness::ecosystem::{Ecosystem, PathDependencies};
use crate::checkouts::readiness::site::{Site, Variable, path_in, text_of};

pub const CARGO: Ecosystem = Ecosystem {
    variables,
    kept_caches: &["cargo", "target"],
    path_dependencies: Some(PathDependencies { manifest: "Cargo.toml", paths_in }),
    ..Ecosystem::PLAIN
};

fn variables(site: &Site) -> Vec<Variable> {
    if !site.cache("cargo").is_dir() {
        return Vec::new();
    }
    let mut set = vec![site.in_the_cache("CARGO_HOME", "cargo")];
    let settings = text_of(&site.cache("cargo/config.toml"));
    if path_in(site.users, "CARGO_TARGET_DIR").is_some() || settings.contains("target-dir") {
        set.push(site.in_the_cache("CARGO_TARGET_DIR", "target"));
    }
    set
}

/// Every `path` in a table: those of dependencies, for any target or workspace, and of patches.
fn paths_in(manifest: &str) -> Vec<String> {
    let manifest: toml_edit::DocumentMut = manifest.parse().unwrap_or_default();
    let mut pending = vec![manifest.as_item()];
    let mut paths = Vec::new();
    while let Some(item) = pending.pop() {
        let Some(table) = item.as_table_like() else { continue };
        paths.extend(table.get("path").and_then(|path| path.as_str()).map(String::from));
        pending.extend(table.iter().filter(|(key, _)| *key != "metadata").map(|(_, inner)| inner));
    }
    paths
}

pub fn make_home(users: Option<&Path>, locks: &[PathBuf], home: &Path) -> Result<()> {
    files::remove(home)?;
    fs::create_dir_all(home).cannot("make the directory", home)?;
    let Some(users) = users else { return Ok(()) };
    let (mut wanted, mut uses_git) = (HashSet::from(["config.json".to_owned()]), false);
    for lock in locks.iter().filter_map(|path| fs::read_to_string(path).ok()) {
        let lock: toml_edit::DocumentMut = lock.parse().unwrap_or_default();
        for package in lock.get("package").and_then(|all| all.as_array_of_tables()).into_iter().flatten() {
            let [name, version, source] = ["name", "version", "source"]
                .map(|key| package.get(key).and_then(|it| it.as_str()).unwrap_or_default());
            wanted.extend([name.to_lowercase(), format!("{name}-{version}.crate")]);
            uses_git |= source.starts_with("git+");
        }
    }
    let under = |folder: &str| files::walk(&users.join(folder), |_| true).map(|entry| entry.path());
    let is_wanted = |path: &PathBuf| {
        path.file_name().and_then(|name| name.to_str()).is_some_and(|it| wanted.contains(it))
    };
    let settings =
        ["config.toml", "config"].map(|name| users.join(name)).into_iter().filter(|path| path.is_file());
    let crates = under("registry/index").chain(under("registry/cache")).filter(is_wanted);
    for source in settings.chain(crates).chain(under("git/db").take_while(|_| uses_git)) {
        let target = home.join(source.strip_prefix(users).unwrap_or(&source));
        let copied =
            target.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::copy(&source, &target));
        copied.cannot("copy", &source)?;
    }
    Ok(())
}
