//! A cargo home for one copy. It starts with the user's settings and the crates that the project locks,
//! so nothing is downloaded again.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::checkouts::disk::files;
use crate::checkouts::error::{Context, Result};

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
