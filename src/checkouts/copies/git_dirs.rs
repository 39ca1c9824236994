//! Lays out two git directories: the task's, inside the copy, and ours, beside it.
//!
//! `git clone` would bring templates, hooks and a remote to push to, and leave the index behind.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use super::folder::Folder;
use super::work_aside::has_work_aside;
use crate::checkouts::disk::{files, names};
use crate::checkouts::error::{Context, Result};
use crate::checkouts::git::{Git, config_for, despite_rewrites, fields};
use crate::checkouts::readiness::CACHE;
use crate::checkouts::repository::Origin;
use crate::checkouts::snapshots::Store;

/// No repository has this address.
const NOWHERE: &str = "/dev/null/a-copy-does-not-push";

/// Which files are ignored.
const FOR_BOTH: [&str; 3] = ["core.excludesfile", "core.ignorecase", "core.precomposeunicode"];

/// How files compare with the index, and who commits. An entry that ends in a dot is a whole section.
const FOR_THE_TASK: [&str; 9] = [
    "core.attributesfile",
    "core.autocrlf",
    "core.eol",
    "core.filemode",
    "core.quotepath",
    "core.sparsecheckout",
    "core.sparsecheckoutcone",
    "core.symlinks",
    "user.",
];

/// What the user's git says of their repository.
pub struct Survey {
    pub branch: String,
    pub head: Option<String>,
    pub refs: Vec<u8>,
    /// What `git status` prints.
    pub status: Vec<u8>,
    /// The tracked files that pass through a filter, such as LFS or git-crypt.
    pub filtered: BTreeSet<String>,
    settings: Vec<u8>,
}

impl Survey {
    pub fn of(git: &Git, origin: &Origin) -> Result<Self> {
        let ask = origin.without_own_filters(git, &origin.root)?;
        let settings = git.at(&origin.root).args(["config", "--list", "-z"]).run()?;
        let status = [
            "status",
            "--porcelain",
            "-z",
            "--untracked-files=all",
            "--no-renames",
            "--ignore-submodules=all",
        ];
        let mut filtered = BTreeSet::new();
        if fields(&settings).any(|setting| setting.starts_with(b"filter.")) {
            let with_a_filter = ["--", ".", ":(exclude,attr:!filter)", ":(exclude,attr:-filter)"];
            let printed = ask().args(["ls-files", "-z"]).args(with_a_filter).run()?;
            filtered.extend(fields(&printed).flat_map(str::from_utf8).map(String::from));
        }
        Ok(Self {
            branch: origin.branch(git)?,
            head: origin.head(git)?,
            refs: origin.refs(git)?,
            status: despite_rewrites(|| ask().args(status).run())?,
            filtered,
            settings,
        })
    }

    /// The configuration of a git directory of ours, with the user's settings of these names.
    fn config(&self, origin: &Origin, also: &[&str]) -> String {
        // A copy's paths are longer than the original's, and Git for Windows stops at 260 characters.
        config_for(&origin.object_format)
            + "[core]\nlongpaths = true\n"
            + &select(&self.settings, &[&FOR_BOTH, also].concat())
    }
}

/// It decides which of the copy's files are ignored, and DSH lists a turn's changes with it.
pub fn make_ours(origin: &Origin, survey: &Survey, folder: &Folder, store: &Store) -> Result<()> {
    let ours = folder.git_dir();
    lay_out(&ours, origin, &survey.config(origin, &[]))?;
    files::write(&ours.join("HEAD"), "ref: refs/heads/main\n")?;
    borrow_objects(&ours, &[&store.path])?;
    store.keep_raw(&ours)
}

/// All of the task's git directory but its commits.
pub fn lay_out_theirs(origin: &Origin, survey: &Survey, theirs: &Path, store: &Store) -> Result<()> {
    let config = survey.config(origin, &FOR_THE_TASK) + &sources_of_what_is_missing(&survey.settings);
    lay_out(theirs, origin, &config)?;
    borrow_objects(theirs, &[&origin.common_dir, &store.path])?;
    bring(&origin.common_dir, theirs, "shallow")?;
    // A filter's keys and files are in the user's git directory. Without them it fails, and git removes the file.
    let mut attributes = fs::read(origin.common_dir.join("info/attributes")).unwrap_or_default();
    attributes.extend(b"\n* -filter\n");
    files::write(&theirs.join("info/attributes"), attributes)?;
    for name in ["index", "info/sparse-checkout"] {
        bring(&origin.git_dir, theirs, name)?;
    }
    let entries = files::list(&origin.git_dir)?;
    let entries = entries.iter().filter_map(|entry| entry.file_name().into_string().ok());
    for name in entries.filter(|name| name.starts_with("sharedindex.")) {
        bring(&origin.git_dir, theirs, &name)?;
    }
    files::write(&theirs.join("HEAD"), "ref: refs/heads/main\n")
}

/// Gives `git_dir` the user's `refs`, with their `branch` checked out and at `tip`.
pub fn write_refs(git_dir: &Path, refs: &[u8], branch: &str, tip: Option<&str>) -> Result<()> {
    let own = format!(" {branch}\n");
    let others = refs.split_inclusive(|byte| *byte == b'\n').filter(|line| !line.ends_with(own.as_bytes()));
    // Git can do without the header, but every build with the .NET SDK reads this file, and fails.
    let mut packed = b"# pack-refs with: \n".to_vec();
    packed.extend(others.flatten());
    if branch.is_empty() {
        files::write(&git_dir.join("HEAD"), format!("{}\n", tip.unwrap_or_default()))?;
    } else {
        packed.extend(tip.map(|tip| format!("{tip}{own}")).unwrap_or_default().bytes());
        files::write(&git_dir.join("HEAD"), format!("ref: {branch}\n"))?;
    }
    files::write(&git_dir.join("packed-refs"), packed)
}

/// The task may have put anything there, so all but the cache is replaced. A stash or a branch of its own is set aside.
pub fn remove_theirs(folder: &Folder) -> Result<()> {
    let theirs = folder.copy().join(".git");
    let (cache, parked) = (folder.copy().join(CACHE), folder.scratch()?.join("cache"));
    let has_a_cache =
        files::is_directory(&theirs) && files::is_directory(&cache) && fs::rename(&cache, &parked).is_ok();
    if has_work_aside(folder)? {
        fs::create_dir_all(folder.aside()).cannot("make the directory", &folder.aside())?;
        let number = files::list(&folder.aside())?.len() + 1;
        fs::rename(&theirs, folder.aside().join(format!("{number}.git"))).cannot("move", &theirs)?;
    }
    files::remove(&theirs)?;
    if has_a_cache {
        fs::create_dir(&theirs).and_then(|()| fs::rename(&parked, &cache)).cannot("move", &parked)?;
    }
    folder.remove_scratch()
}

pub fn borrow_objects(git_dir: &Path, lenders: &[&Path]) -> Result<()> {
    let mut lines = String::new();
    for lender in lenders {
        lines += &format!("{}\n", names::text(&lender.join("objects"))?);
    }
    files::write(&git_dir.join("objects/info/alternates"), lines)
}

pub fn lay_out(git_dir: &Path, origin: &Origin, config: &str) -> Result<()> {
    for name in ["objects", "refs/heads", "hooks"] {
        fs::create_dir_all(git_dir.join(name)).cannot("make the directory", git_dir)?;
    }
    files::write(&git_dir.join("config"), config)?;
    bring(&origin.common_dir, git_dir, "info/exclude")
}

pub fn bring(from: &Path, to: &Path, name: &str) -> Result<()> {
    let source = from.join(name);
    if source.is_file() { files::copy_with_time(&source, &to.join(name)) } else { Ok(()) }
}

/// The part of a config file with which git can fetch, but not push: the objects that a partial clone lacks, and
/// the submodules that the user has not checked out. `settings` is what `git config --list -z` prints.
pub fn sources_of_what_is_missing(settings: &[u8]) -> String {
    let settings: BTreeMap<_, _> =
        fields(settings).flat_map(str::from_utf8).filter_map(|setting| setting.split_once('\n')).collect();
    let mut config = String::new();
    for (key, url) in &settings {
        let Some((section, name)) = key.strip_suffix(".url").and_then(|it| it.split_once('.')) else {
            continue;
        };
        let is_a_promisor = settings.get(&*format!("remote.{name}.promisor")) == Some(&"true")
            || settings.get("extensions.partialclone") == Some(&name);
        let (name, url) = (quote(name), quote(url));
        if section == "remote" && is_a_promisor {
            config += &format!("[remote {name}]\nurl = {url}\npushurl = {NOWHERE}\npromisor = true\n");
        } else if section == "submodule" {
            config += &format!("[submodule {name}]\nurl = {url}\n");
        }
    }
    config
}

fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

/// The `wanted` settings, as a config file.
fn select(settings: &[u8], wanted: &[&str]) -> String {
    let line = |setting: &[u8]| {
        let setting = str::from_utf8(setting).ok()?;
        let (key, value) = setting.split_once('\n').unwrap_or((setting, "true"));
        wanted.iter().find(|want| key == **want || (want.ends_with('.') && key.starts_with(**want)))?;
        let (section, name) = key.rsplit_once('.')?;
        let section = match section.split_once('.') {
            Some((section, subsection)) => format!("{section} {}", quote(subsection)),
            None => section.to_owned(),
        };
        Some(format!("[{section}]\n{name} = {}\n", quote(value)))
    };
    fields(settings).filter_map(line).collect()
}
