//! The user's repository: where it is, and which files a copy of it holds.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::filters;
use crate::checkouts::disk::{files, names};
use crate::checkouts::error::{CheckoutError, Context, Result};
use crate::checkouts::git::{Call, Git, fields};

/// Coding agents read their instructions from these, which people often keep out of git.
const INSTRUCTIONS: [&str; 5] =
    ["AGENTS.md", "AGENTS.local.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md"];

/// Each entry then has a letter for its flags, its mode, its id and its stage.
const TRACKED: [&str; 2] = ["-v", "--stage"];

/// What git leaves in its directory during each operation.
const MARKS: [(&str, &str); 6] = [
    ("MERGE_HEAD", "merge"),
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("sequencer/todo", "cherry-pick or revert"),
];

pub struct Origin {
    pub root: PathBuf,
    pub git_dir: PathBuf,
    /// Differs from `git_dir` in a linked worktree.
    pub common_dir: PathBuf,
    pub object_format: String,
    /// Those of the `MARKS` that are no files, since the repository keeps its refs in a table.
    marks_in_the_reftable: Vec<&'static str>,
}

#[derive(Default)]
pub struct Listing {
    /// Tracked and untracked paths, some of which may not exist.
    pub files: BTreeSet<String>,
    /// Ignored files that `.worktreeinclude` names, or that instruct an agent.
    pub included: BTreeSet<String>,
    /// Submodules and other repositories within this one, each ending in `/`.
    pub nested: BTreeSet<String>,
    /// The repository's own files that `git update-index --assume-unchanged` has marked.
    pub assumed_unchanged: BTreeSet<String>,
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
        let mut marks_in_the_reftable = Vec::new();
        if Path::new(common_dir).join("reftable").is_dir() {
            for mark in ["CHERRY_PICK_HEAD", "REVERT_HEAD"] {
                if git.at(cwd).args(["rev-parse", "--verify", "--quiet", mark]).output()?.code == Some(0) {
                    marks_in_the_reftable.push(mark);
                }
            }
        }
        Ok(Self {
            marks_in_the_reftable,
            root: real(root)?,
            git_dir: real(git_dir)?,
            common_dir: real(common_dir)?,
            object_format: format.to_owned(),
        })
    }

    /// Where `directory` lies in it: empty, or ending in `/`.
    pub fn subdirectory(&self, directory: &Path) -> Result<String> {
        let real = crate::paths::real(directory).cannot("find", directory)?;
        let outside = |_| CheckoutError::NotARepository(directory.display().to_string());
        let inside = real.strip_prefix(&self.root).map_err(outside)?;
        inside.iter().map(|name| Ok(format!("{}/", names::text(Path::new(name))?))).collect()
    }

    /// Its last commit, if it has one.
    pub fn head(&self, git: &Git) -> Result<Option<String>> {
        let call = git.at(&self.root).args(["rev-parse", "--verify", "--quiet", "HEAD"]);
        let printed = call.output()?.accept(&[0, 1])?;
        Ok(Some(String::from_utf8_lossy(&printed).trim().to_owned()).filter(|id| !id.is_empty()))
    }

    /// Its branches and tags, as `packed-refs` lists them.
    pub fn refs(&self, git: &Git) -> Result<Vec<u8>> {
        let call = git.at(&self.root).args(["for-each-ref", "--format=%(objectname) %(refname)"]);
        call.args(["refs/heads", "refs/remotes", "refs/tags"]).run()
    }

    /// Directories that are not the user's files, even when they lie among them.
    pub fn off_limits(&self, checkouts: &Path) -> Result<Vec<PathBuf>> {
        let ours = crate::paths::real(checkouts).cannot("find", checkouts)?;
        let all = [self.git_dir.clone(), self.common_dir.clone(), ours];
        Ok(all.into_iter().filter(|directory| directory.starts_with(&self.root)).collect())
    }

    /// The full name of the branch, or nothing for a detached head.
    pub fn branch(&self, git: &Git) -> Result<String> {
        let printed =
            git.at(&self.root).args(["symbolic-ref", "--quiet", "HEAD"]).output()?.accept(&[0, 1])?;
        Ok(String::from_utf8_lossy(&printed).trim().to_owned())
    }

    /// The git of a copy would take such an operation's half-merged files for finished work.
    pub fn check_is_at_rest(&self) -> Result<()> {
        let is_there =
            |mark: &&str| self.git_dir.join(mark).exists() || self.marks_in_the_reftable.contains(mark);
        match MARKS.iter().find(|(mark, _)| is_there(mark)) {
            Some((_, operation)) => Err(CheckoutError::Unsupported(format!(
                "the repository is in the middle of a {operation}; finish or abort that, or do not isolate the task"
            ))),
            None => Ok(()),
        }
    }

    /// Makes calls of git in `directory` that may run the user's own filters, such as LFS, but none that
    /// the repository's settings define: a task that was not isolated may have written those.
    pub fn without_own_filters<'a>(
        &self,
        git: &'a Git,
        directory: &'a Path,
    ) -> Result<impl Fn() -> Call + use<'a>> {
        let printed = git.at(&self.root).args(["config", "--list", "--show-scope", "-z"]).run()?;
        let overrides = filters::overrides(&printed, |command| filters::can_be_started(command, git))?;
        Ok(move || {
            let call = git.at(directory).env("GIT_CONFIG_COUNT", overrides.len().to_string());
            overrides.iter().enumerate().fold(call, |call, (number, (key, value))| {
                call.env(&format!("GIT_CONFIG_KEY_{number}"), key)
                    .env(&format!("GIT_CONFIG_VALUE_{number}"), value)
            })
        })
    }

    /// `checkouts` holds all the copies.
    pub fn list(&self, git: &Git, checkouts: &Path) -> Result<Listing> {
        let from_the_root =
            |place: &PathBuf| Some(files::with_slashes(place.strip_prefix(&self.root).ok()?.to_str()?) + "/");
        let off_limits: Vec<_> = self.off_limits(checkouts)?.iter().filter_map(from_the_root).collect();
        let mut listing = Listing::default();
        let mut repositories = vec![String::new()];
        while let Some(prefix) = repositories.pop() {
            let directory = self.root.join(&prefix);
            let mut assumed_unchanged = Vec::new();
            let mut ask = |options: &[&str]| -> Result<Vec<String>> {
                let printed = git.at(&directory).args(["ls-files", "-z"]).args(options).run()?;
                let mut paths = Vec::new();
                for field in fields(&printed) {
                    let field = names::decode(field)?;
                    let path = match field.split_once('\t').filter(|_| options == TRACKED) {
                        Some((entry, path))
                            if entry.contains(" 160000 ") && self.has_directory(&prefix, path) =>
                        {
                            format!("{prefix}{path}/")
                        }
                        Some((entry, path)) if entry.starts_with('h') && prefix.is_empty() => {
                            assumed_unchanged.push(path.to_owned());
                            path.into()
                        }
                        Some((_, path)) => format!("{prefix}{path}"),
                        None => format!("{prefix}{field}"),
                    };
                    if !off_limits.iter().any(|directory| path.starts_with(directory)) {
                        paths.push(checked(path)?);
                    }
                }
                Ok(paths)
            };
            for path in ask(&TRACKED)?.into_iter().chain(ask(&["--others", "--exclude-standard"])?) {
                if !path.ends_with('/') {
                    listing.files.insert(path);
                } else if listing.nested.insert(path.clone()) && self.root.join(&path).join(".git").exists() {
                    repositories.push(path);
                }
            }
            if let Some(patterns) = patterns_to_include(&directory, checkouts)? {
                let named = ask(&["--others", "--ignored", "--exclude-from", names::text(&patterns)?])?;
                for path in named {
                    if listing.files.contains(&path) || listing.nested.contains(&path) {
                        continue;
                    } else if path.ends_with('/') {
                        listing.included.extend(self.files_of_a_clone(&path)?);
                    } else {
                        listing.included.insert(path);
                    }
                }
            }
            listing.assumed_unchanged.extend(assumed_unchanged);
        }
        let directories: BTreeSet<_> = listing.files.iter().flat_map(|path| names::parents(path)).collect();
        for prefix in directories.iter().map(|it| format!("{it}/")).chain([String::new()]) {
            let is_there = |path: &String| self.root.join(path).is_file() && self.has_directory("", &prefix);
            let candidates = INSTRUCTIONS.iter().map(|name| format!("{prefix}{name}")).filter(is_there);
            // Many disks also answer to a listed name in another case.
            let is_listed =
                |path: &String| listing.files.iter().any(|other| other.eq_ignore_ascii_case(path));
            listing
                .included
                .extend(candidates.filter(|path| !listing.files.contains(path) && !is_listed(path)));
        }
        Ok(listing)
    }

    /// Git names a repository within this one by its `folder` alone. Its history is left out.
    fn files_of_a_clone(&self, folder: &str) -> Result<Vec<String>> {
        let is_a_file_of_its =
            |entry: &std::fs::DirEntry| !names::is_dot_git(&entry.file_name().to_string_lossy());
        let mut paths = Vec::new();
        for entry in files::walk(&self.root.join(folder), is_a_file_of_its).filter(is_a_file_of_its) {
            let place = entry.path();
            paths.push(files::with_slashes(names::text(place.strip_prefix(&self.root).unwrap_or(&place))?));
        }
        Ok(paths)
    }

    fn has_directory(&self, prefix: &str, path: &str) -> bool {
        names::parents(&format!("{prefix}{path}/")).all(|parent| files::is_directory(&self.root.join(parent)))
    }
}

/// A file with the patterns of the ignored files to include, as git can read them however an editor saved them.
fn patterns_to_include(directory: &Path, checkouts: &Path) -> Result<Option<tempfile::TempPath>> {
    let patterns = match text_of(&directory.join(".worktreeinclude"))? {
        Some(patterns) => patterns,
        None => conductors_patterns(directory),
    };
    if patterns.is_empty() {
        return Ok(None);
    }
    let plain = tempfile::NamedTempFile::new_in(checkouts).cannot("write to", checkouts)?.into_temp_path();
    files::write(&plain, patterns).map(|()| Some(plain))
}

/// A file that cannot be read is reported when the set-up is looked for in it, which a caller can decline.
fn conductors_patterns(directory: &Path) -> String {
    let settings = text_of(&directory.join(".conductor/settings.toml")).ok().flatten().unwrap_or_default();
    let settings: toml_edit::DocumentMut = settings.parse().unwrap_or_default();
    let Some(globs) = settings.get("file_include_globs") else { return String::new() };
    let lines: Vec<_> = match globs.as_array() {
        Some(list) => list.iter().filter_map(|glob| glob.as_str()).collect(),
        None => globs.as_str().unwrap_or_default().lines().map(str::trim).collect(),
    };
    lines.join("\n")
}

fn text_of(path: &Path) -> Result<Option<String>> {
    if !path.is_file() {
        return Ok(None);
    }
    let bytes = std::fs::read(path).cannot("read", path)?;
    let text = crate::text::decode(&bytes)
        .map_err(|why| CheckoutError::Unsupported(format!("{}: {why}", path.display())))?;
    Ok(Some(text.replace("\r\n", "\n").replace('\r', "\n")))
}

fn checked(path: String) -> Result<String> {
    if path.split('/').any(|name| name == ".." || names::is_dot_git(name)) {
        return Err(CheckoutError::Unsupported(format!(
            "git reserves the name {path}; rename it, or have git ignore it"
        )));
    }
    Ok(path)
}
