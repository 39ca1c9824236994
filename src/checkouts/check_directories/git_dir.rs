//! The git directory of a check directory. To it, `HEAD` is the change's base, and the change is uncommitted.

use std::path::Path;

use crate::checkouts::copies::git_dirs;
use crate::checkouts::disk::files;
use crate::checkouts::error::Result;
use crate::checkouts::git::config_for;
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
    git_dirs::lay_out(git_dir, origin, &(config_for(&origin.object_format) + &settings))?;
    git_dirs::borrow_objects(git_dir, &[&origin.common_dir, &repository.store.path])?;
    git_dirs::bring(&origin.common_dir, git_dir, "shallow")?;
    repository.store.keep_raw(git_dir)?;
    files::write(&git_dir.join("HEAD"), "ref: refs/heads/main\n")?;

    let call = || git.sealed(git_dir, git_dir);
    let head = origin.head(git)?;
    let is_the_base = |commit: &String| {
        call().args(["rev-parse", &format!("{commit}^{{tree}}")]).line().is_ok_and(|tree| tree == **base)
    };
    let tip = match head {
        Some(head) if is_the_base(&head) => head,
        parent => {
            let committing = call().args(["commit-tree", "--no-gpg-sign", "-m", "The user's files", base]);
            committing.args(parent.iter().flat_map(|parent| ["-p", parent])).line()?
        }
    };
    call().args(["read-tree", base]).run()?;
    git_dirs::write_refs(git_dir, &origin.refs(git)?, &origin.branch(git)?, Some(&tip))
}
