//! Go: a build cache that starts warm, and the user's modules.
//!
//! Go knows a compiled package by the folder of its sources. So the user's module cache is used where it lies, for as
//! long as it has all that the project needs, and what one directory has compiled then serves the others.

use std::fs;
use std::path::{Path, PathBuf};

use crate::checkouts::disk::files;
use crate::checkouts::readiness::ecosystem::{Ecosystem, PathDependencies};
use crate::checkouts::readiness::site::{
    CACHE, Site, Variable, in_the_home, path_in, settings_folder, text_of,
};

pub const GO: Ecosystem = Ecosystem {
    variables,
    kept_caches: &["go"],
    path_dependencies: Some(PathDependencies { manifest: "go.mod", paths_in }),
    ..Ecosystem::PLAIN
};

const LARGEST_SEED: u64 = 1 << 30;

fn variables(site: &Site) -> Vec<Variable> {
    let mut set = vec![site.in_the_cache("GOCACHE", "go")];
    let manifests: Vec<_> = site.files_named("go.mod").collect();
    let Some(users) = users_modules(site) else { return set };
    if manifests.iter().all(|manifest| has_all_of(&text_of(manifest), &users)) {
        return set;
    }
    for sums in manifests.iter().map(|manifest| text_of(&manifest.with_file_name("go.sum"))) {
        for line in sums.lines() {
            if let [module, version, _] = line.split_whitespace().collect::<Vec<_>>()[..] {
                lend_module(site, &users, &escaped(module), &escaped(version.trim_end_matches("/go.mod")));
            }
        }
    }
    set.push(site.in_the_cache("GOMODCACHE", "go-modules"));
    set
}

fn users_modules(site: &Site) -> Option<PathBuf> {
    let written =
        settings_folder(site.users).map(|folder| text_of(&folder.join("go/env"))).unwrap_or_default();
    let setting = |name: &str| {
        let in_the_file = written.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
        path_in(site.users, name).or(in_the_file.map(PathBuf::from))
    };
    let workspace = setting("GOPATH").and_then(|paths| std::env::split_paths(&paths).next());
    setting("GOMODCACHE")
        .or_else(|| Some(workspace.or_else(|| in_the_home(site.users, "go"))?.join("pkg/mod")))
}

fn has_all_of(manifest: &str, modules: &Path) -> bool {
    let replacements: Vec<_> = manifest.lines().filter_map(|line| line.split_once("=>")).collect();
    let is_replaced =
        |module: &str| replacements.iter().any(|(old, _)| old.split_whitespace().any(|word| word == module));
    manifest.lines().all(|line| {
        let (statement, comment) = line.split_once("//").unwrap_or((line, ""));
        let needed = statement.rsplit("=>").next().unwrap_or_default().trim().trim_start_matches("require ");
        let [module, version] = needed.split_whitespace().collect::<Vec<_>>()[..] else { return true };
        if !module.contains('.') || !version.starts_with('v') || (is_replaced(module) && !line.contains("=>"))
        {
            return true;
        }
        let (module, version) = (escaped(module), escaped(version));
        // The sources of an indirect one may be for another system, and so never have been fetched.
        match comment.contains("indirect") {
            true => modules.join(format!("cache/download/{module}/@v/{version}.mod")).exists(),
            false => modules.join(format!("{module}@{version}")).exists(),
        }
    })
}

fn lend_module(site: &Site, users: &Path, module: &str, version: &str) {
    let downloads =
        ["mod", "zip", "ziphash"].map(|ending| format!("cache/download/{module}/@v/{version}.{ending}"));
    for path in downloads.into_iter().chain([format!("{module}@{version}")]) {
        // A task wrote `go.sum`, and no name in it may lead out of the cache.
        if !path.contains(['\\', ':']) && path.split('/').all(|name| !name.is_empty() && name != "..") {
            site.lend(&users.join(&path), &format!("go-modules/{path}"));
        }
    }
}

/// As the module cache spells it, for disks that ignore case.
fn escaped(name: &str) -> String {
    let escape =
        |c: char| if c.is_ascii_uppercase() { format!("!{}", c.to_ascii_lowercase()) } else { c.into() };
    name.chars().map(escape).collect()
}

fn paths_in(manifest: &str) -> Vec<String> {
    let statements = manifest.lines().filter_map(|line| line.split("//").next());
    let targets =
        statements.filter_map(|statement| Some(statement.split_once("=>")?.1.trim().trim_matches('"')));
    targets.filter(|target| target.starts_with('.')).map(String::from).collect()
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
