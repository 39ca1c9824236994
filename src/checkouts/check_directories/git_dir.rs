//! The git directory of a check directory. To it, `HEAD` is the change's base, and the change is uncommitted.

use std::path::Path;

use crate::checkouts::copies::git_dirs;
use crate::checkouts::disk::files;
use crate::checkouts::error::Result;
use crate::checkouts::git::{Git, config_for, fields};
use crate::checkouts::repository::{Origin, Repository};
use crate::core::Snapshot;

pub fn make(repository: &Repository, origin: &Origin, base: &Snapshot, git_dir: &Path) -> Result<()> {
    let git = &repository.git;
    files::remove(git_dir)?;
    // A snapshot has the line endings of the user's disk, which `git diff --check` must not take for blanks.
    let settings = format!(
        "[core]\nlongpaths = true\nfilemode = {}\nwhitespace = cr-at-eol\n[user]\nname = dsh-rpc\nemail = dsh-rpc@localhost\n",
        cfg!(unix)
    );
    let users_settings = git.at(&origin.root).args(["config", "--list", "-z"]).run()?;
    let sources = git_dirs::sources_of_what_is_missing(&users_settings);
    git_dirs::lay_out(git_dir, origin, &(config_for(&origin.object_format) + &settings + &sources))?;
    git_dirs::borrow_objects(git_dir, &[&origin.common_dir, &repository.store.path])?;
    git_dirs::bring(&origin.common_dir, git_dir, "shallow")?;
    repository.store.keep_raw(git_dir)?;
    files::write(&git_dir.join("HEAD"), "ref: refs/heads/main\n")?;

    let call = || git.sealed(git_dir, git_dir);
    call().args(["read-tree", base]).run()?;
    // A snapshot has only files, and a set-up can fetch only the submodules that git knows of.
    let absent = absent_submodules(git, origin)?;
    let tree = match absent.is_empty() {
        true => base.to_string(),
        false => {
            call().args(["update-index", "-z", "--index-info"]).paths(absent).run()?;
            call().args(["write-tree", "--missing-ok"]).line()?
        }
    };
    let head = origin.head(git)?;
    let is_the_base = |commit: &String| {
        call().args(["rev-parse", &format!("{commit}^{{tree}}")]).line().is_ok_and(|its| its == tree)
    };
    let tip = match head {
        Some(head) if is_the_base(&head) => head,
        parent => {
            let committing = call().args(["commit-tree", "--no-gpg-sign", "-m", "The user's files", &tree]);
            committing.args(parent.iter().flat_map(|parent| ["-p", parent])).line()?
        }
    };
    git_dirs::write_refs(git_dir, &origin.refs(git)?, &origin.branch(git)?, Some(&tip))
}

/// The index entries of those that the user has not checked out.
fn absent_submodules(git: &Git, origin: &Origin) -> Result<Vec<String>> {
    if !origin.root.join(".gitmodules").exists() {
        return Ok(Vec::new());
    }
    let printed = git.at(&origin.root).args(["ls-files", "-z", "--stage"]).run()?;
    let is_absent = |path: &str| !origin.root.join(path).join(".git").exists();
    let submodules = fields(&printed).flat_map(str::from_utf8).filter(|entry| entry.starts_with("160000 "));
    let absent = submodules.filter(|entry| entry.split_once('\t').is_some_and(|(_, path)| is_absent(path)));
    Ok(absent.map(String::from).collect())
}
