//! Finds the projects in the user's repository, also those in its submodules.

use std::path::Path;

use crate::checkouts::disk::files;
use crate::checkouts::error::Result;
use crate::checkouts::git::{Git, fields};

/// The files with one of `names` that git does not ignore, and the repositories that were searched for them:
/// the root itself, which is empty, and those within it, each ending in `/`.
pub fn manifests_and_repositories(
    git: &Git,
    root: &Path,
    names: &[&str],
) -> Result<(Vec<String>, Vec<String>)> {
    let (mut manifests, mut repositories) = (Vec::new(), Vec::new());
    let mut pending = vec![String::new()];
    while let Some(prefix) = pending.pop() {
        let listing = ["ls-files", "-z", "--stage", "--others", "--exclude-standard"];
        let printed = git.at(&root.join(&prefix)).args(listing).run()?;
        for field in fields(&printed).flat_map(str::from_utf8) {
            let (entry, path) = field.split_once('\t').unwrap_or(("", field));
            if entry.starts_with("160000 ") || path.ends_with('/') {
                let inner = format!("{prefix}{}", path.trim_end_matches('/'));
                if files::is_directory(&root.join(&inner)) && root.join(&inner).join(".git").exists() {
                    pending.push(inner + "/");
                }
            } else if path.rsplit('/').next().is_some_and(|name| names.contains(&name)) {
                manifests.push(format!("{prefix}{path}"));
            }
        }
        repositories.push(prefix);
    }
    manifests.retain(|path| root.join(path).is_file());
    Ok((manifests, repositories))
}
