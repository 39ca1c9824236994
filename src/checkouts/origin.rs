//! The user's repository: where it is, and which files a copy of it holds.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::error::{CheckoutError, Context, Result};
use super::git::{Git, fields};
use super::{files, names};

pub struct Origin {
    pub root: PathBuf,
    pub git_dir: PathBuf,
    /// Differs from `git_dir` in a linked worktree.
    pub common_dir: PathBuf,
    pub object_format: String,
}

#[derive(Default)]
pub struct Listing {
    /// Tracked and untracked paths, some of which may not exist.
    pub files: BTreeSet<String>,
    /// Ignored files that `.worktreeinclude` names.
    pub included: BTreeSet<String>,
    /// Submodules and other repositories within this one, each ending in `/`.
    pub nested: BTreeSet<String>,
}

impl Origin {
    pub fn containing(git: &Git, cwd: &Path) -> Result<Self> {
        let outside = || CheckoutError::NotARepository(cwd.display().to_string());
        let questions = ["--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format"];
        let output = git.at(cwd).args(["rev-parse", "--path-format=absolute"]).args(questions).output()?;
        if !cwd.is_dir()
            || ["not a git repository", "in a work tree"].iter().any(|why| output.stderr.contains(why))
        {
            return Err(outside());
        }
        let printed = output.accept(&[0])?;
        let [root, git_dir, common_dir, format] = names::decode(&printed)?.lines().collect::<Vec<_>>()[..]
        else {
            return Err(CheckoutError::Unsupported(format!(
                "the path {cwd:?} holds a line break; rename it"
            )));
        };
        let real = |path: &str| crate::paths::real(path).cannot("find", Path::new(path));
        Ok(Self {
            root: real(root)?,
            git_dir: real(git_dir)?,
            common_dir: real(common_dir)?,
            object_format: format.to_owned(),
        })
    }

    /// Refuses a repository further up, which git would find if this one had gone.
    pub fn rooted_at(git: &Git, root: &str) -> Result<Self> {
        let origin = Self::containing(git, Path::new(root))?;
        if origin.root == Path::new(root) {
            Ok(origin)
        } else {
            Err(CheckoutError::NotARepository(root.to_owned()))
        }
    }

    /// Directories that are not the user's files, even when they lie among them.
    pub fn off_limits(&self, checkouts: &Path) -> Result<Vec<PathBuf>> {
        let ours = crate::paths::real(checkouts).cannot("find", checkouts)?;
        let all = [self.git_dir.clone(), self.common_dir.clone(), ours];
        Ok(all.into_iter().filter(|directory| directory.starts_with(&self.root)).collect())
    }

    pub fn list(&self, git: &Git, checkouts: &Path) -> Result<Listing> {
        let off_limits = self.off_limits(checkouts)?;
        let mut listing = Listing::default();
        let mut repositories = vec![String::new()];
        while let Some(prefix) = repositories.pop() {
            let directory = self.root.join(&prefix);
            let ask = |options: &[&str]| -> Result<Vec<String>> {
                let printed = git.at(&directory).args(["ls-files", "-z"]).args(options).run()?;
                let mut paths = Vec::new();
                for field in fields(&printed) {
                    let field = names::decode(field)?;
                    let path = match field.split_once('\t').filter(|_| options == ["--stage"]) {
                        Some((entry, path))
                            if entry.starts_with("160000") && self.has_directory(&prefix, path) =>
                        {
                            format!("{prefix}{path}/")
                        }
                        Some((_, path)) => format!("{prefix}{path}"),
                        None => format!("{prefix}{field}"),
                    };
                    let place = self.root.join(&path);
                    if !off_limits.iter().any(|directory| place.starts_with(directory)) {
                        paths.push(checked(path)?);
                    }
                }
                Ok(paths)
            };
            for path in ask(&["--stage"])?.into_iter().chain(ask(&["--others", "--exclude-standard"])?) {
                if !path.ends_with('/') {
                    listing.files.insert(path);
                } else if listing.nested.insert(path.clone()) && self.root.join(&path).join(".git").exists() {
                    repositories.push(path);
                }
            }
            if directory.join(".worktreeinclude").is_file() {
                let named = ask(&["--others", "--ignored", "--exclude-from=.worktreeinclude"])?;
                let ignored = |path: &String| !path.ends_with('/') && !listing.files.contains(path);
                listing.included.extend(named.into_iter().filter(ignored));
            }
        }
        Ok(listing)
    }

    fn has_directory(&self, prefix: &str, path: &str) -> bool {
        names::parents(&format!("{prefix}{path}/")).all(|parent| files::is_directory(&self.root.join(parent)))
    }
}

fn checked(path: String) -> Result<String> {
    if path.split('/').any(|name| name == ".." || names::is_dot_git(name)) {
        return Err(CheckoutError::Unsupported(format!(
            "git reserves the name {path}; rename it, or have git ignore it"
        )));
    }
    Ok(path)
}
