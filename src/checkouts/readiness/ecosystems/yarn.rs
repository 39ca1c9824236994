//! Yarn. From version 2 on it has no `node_modules`, but a map with a relative path to each package's archive.

use std::path::Path;

use crate::checkouts::disk::files;
use crate::checkouts::readiness::ecosystem::{Ecosystem, Rewrite};
use crate::checkouts::readiness::relocation::{Relocation, normalized};
use crate::checkouts::readiness::site::{Site, Variable, text_of};

pub const YARN: Ecosystem = Ecosystem {
    installs: &[
        ".pnp.cjs",
        ".pnp.data.json",
        ".pnp.loader.mjs",
        ".yarn",
        ".yarn/cache",
        ".yarn/unplugged",
        ".yarn/install-state.gz",
    ],
    rewrite: Some(Rewrite { names: &[".pnp.cjs", ".pnp.data.json"], text: with_the_archives_in_reach }),
    variables,
    // Not `yarn-global`: its archives are run as they lie there.
    kept_caches: &["yarn"],
    ..Ecosystem::PLAIN
};

const KEY: &str = r#""packageLocation": ""#;
/// `FOLDER/__virtual__/NAME/2/REST` stands for `FOLDER/../../REST`.
const VIRTUAL: &str = "/__virtual__/";

fn variables(site: &Site) -> Vec<Variable> {
    let mut set = vec![site.in_the_cache("YARN_GLOBAL_FOLDER", "yarn-global")];
    // A later Yarn that keeps its archives in the project would move them, and write that into a tracked map.
    let is_later =
        |lock: &Path| lock.with_file_name(".yarnrc.yml").exists() || text_of(lock).contains("__metadata:");
    if !site.files_named("yarn.lock").any(|lock| is_later(lock)) {
        set.push(site.in_the_cache("YARN_CACHE_FOLDER", "yarn"));
    }
    set
}

fn with_the_archives_in_reach(relocation: &Relocation, path: &Path, map: &str) -> String {
    let folder = path.parent().unwrap_or(path);
    let mut pieces = map.split(KEY);
    let mut moved = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (location, rest) = piece.split_at(piece.find('"').unwrap_or(0));
        let new = moved_location(relocation, folder, location);
        moved.extend([KEY, new.as_deref().unwrap_or(location), rest]);
    }
    moved
}

/// `None` for a package that has been cloned with the project. `folder` holds the map.
fn moved_location(relocation: &Relocation, folder: &Path, location: &str) -> Option<String> {
    let (old, new) = (relocation.origin.join(folder), relocation.copy.join(folder));
    let Some((base, after)) = location.split_once(VIRTUAL) else {
        let (ups, rest) = way_to(relocation, &old.join(location), &new)?;
        return Some(format!("{}{rest}", "../".repeat(ups)));
    };
    let [name, ups, rest] = after.splitn(3, '/').collect::<Vec<_>>()[..] else { return None };
    let target = old.join(base).join("../".repeat(ups.parse::<u8>().ok()?.into())).join(rest);
    let (ups, rest) = way_to(relocation, &target, &new.join(base))?;
    Some(format!("{base}{VIRTUAL}{name}/{ups}/{rest}"))
}

/// How many folders to go up from `start`, and the path from there, if `target` has stayed where it was.
fn way_to(relocation: &Relocation, target: &Path, start: &Path) -> Option<(usize, String)> {
    let target = normalized(target);
    if target.strip_prefix(&relocation.origin).is_ok_and(|inside| !inside.starts_with(".git")) {
        return None;
    }
    let start = normalized(start);
    for (ups, above) in start.ancestors().enumerate() {
        if let Ok(rest) = target.strip_prefix(above) {
            return Some((ups, files::with_slashes(rest.to_str()?) + "/"));
        }
    }
    // It is on another drive. Yarn takes the drives for the folders of one root.
    Some((start.ancestors().count(), files::with_slashes(target.to_str()?) + "/"))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_the_packages_outside_the_repository_get_another_path() {
        let relocation = Relocation::new("/u/app".as_ref(), "/u/state/copies/app".as_ref());
        let moved = |location| moved_location(&relocation, "web".as_ref(), location);
        assert_eq!(moved("../../.yarn/a.zip/a/").unwrap(), "../../../../.yarn/a.zip/a/");
        assert_eq!(
            moved("./.yarn/__virtual__/a-1/3/.yarn/a.zip/a/").unwrap(),
            "./.yarn/__virtual__/a-1/5/.yarn/a.zip/a/"
        );
        for cloned in ["./", "../lib/", "./.yarn/cache/a.zip/a/", "./.yarn/__virtual__/a-1/1/packages/a/"] {
            assert_eq!(moved(cloned), None);
        }
    }
}
