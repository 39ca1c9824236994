//! Lays out two git directories: the task's, inside the copy, and ours, beside it.
//!
//! `git clone` would bring templates, hooks and a remote to push to, and leave the index behind.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use super::scan::has_work_aside;
use crate::checkouts::error::{Context, Result};
use crate::checkouts::folder::Folder;
use crate::checkouts::git::{Git, config_for, despite_rewrites, fields};
use crate::checkouts::history::{Given, Uncommitted};
use crate::checkouts::origin::{Listing, Origin};
use crate::checkouts::readiness::CACHE;
use crate::checkouts::store::Store;
use crate::checkouts::{files, names};

const UNCOMMITTED: &str =
    "The user's uncommitted work\n\nKeep this commit. It is not yours, and is not copied back.";

/// Which files are ignored.
const FOR_BOTH: [&str; 3] = ["core.excludesfile", "core.ignorecase", "core.precomposeunicode"];

/// How files compare with the index, and who commits. An entry that ends in a dot is a whole section.
const FOR_THE_TASK: [&str; 10] = [
    "core.attributesfile",
    "core.autocrlf",
    "core.eol",
    "core.filemode",
    "core.quotepath",
    "core.sparsecheckout",
    "core.sparsecheckoutcone",
    "core.symlinks",
    "filter.",
    "user.",
];

/// It decides which of the copy's files are ignored, and DSH lists a turn's changes with it.
pub fn make_ours(git: &Git, origin: &Origin, folder: &Folder, store: &Store) -> Result<()> {
    let ours = folder.git_dir();
    lay_out(&ours, origin, &config(git, origin, &[])?)?;
    files::write(&ours.join("HEAD"), "ref: refs/heads/main\n")?;
    files::write(
        &ours.join("objects/info/alternates"),
        format!("{}\n", names::text(&store.path.join("objects"))?),
    )?;
    store.keep_raw(&ours)
}

/// The user's uncommitted work becomes its last commit, so that an agent which tidies up does not drop it.
pub fn make_theirs(git: &Git, origin: &Origin, folder: &Folder, listing: &Listing) -> Result<Given> {
    let ask = |args: &[&str]| git.at(&origin.root).args(args);
    let theirs = folder.copy().join(".git");
    lay_out(&theirs, origin, &config(git, origin, &FOR_THE_TASK)?)?;
    borrow_objects_and_index(origin, &theirs)?;
    let branch = origin.branch(git)?;
    let head = ask(&["rev-parse", "--verify", "--quiet", "HEAD"]).output()?.accept(&[0, 1])?;
    let head = Some(String::from_utf8_lossy(&head).trim().to_owned()).filter(|id| !id.is_empty());
    files::write(&theirs.join("HEAD"), "ref: refs/heads/main\n")?;
    let uncommitted = despite_rewrites(|| {
        files::remove(&theirs.join("index.lock"))?;
        commit_the_rest(git, origin, &theirs, head.clone(), listing)
    })?;

    let tip = uncommitted.as_ref().map(|it| it.commit.clone()).or(head.clone());
    let refs =
        ["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags"];
    let refs = ask(&refs).run()?;
    let own = format!(" {branch}\n");
    let mut refs: Vec<u8> = refs
        .split_inclusive(|byte| *byte == b'\n')
        .filter(|line| !line.ends_with(own.as_bytes()))
        .flatten()
        .copied()
        .collect();
    if branch.is_empty() {
        files::write(&theirs.join("HEAD"), tip.unwrap_or_default() + "\n")?;
    } else {
        refs.extend(tip.map(|tip| tip + &own).unwrap_or_default().bytes());
        files::write(&theirs.join("HEAD"), format!("ref: {branch}\n"))?;
    }
    files::write(&theirs.join("packed-refs"), refs).map(|()| Given { head, uncommitted })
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

/// It reads the user's files, since the index knows which of those are unchanged.
fn commit_the_rest(
    git: &Git,
    origin: &Origin,
    theirs: &Path,
    parent: Option<String>,
    listing: &Listing,
) -> Result<Option<Uncommitted>> {
    let in_the_origin = origin.without_own_filters(git, &origin.root)?;
    let status =
        ["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all"];
    let printed = in_the_origin().args(status).run()?;
    let (mut present, mut absent) = (BTreeSet::new(), BTreeSet::new());
    for (code, path) in
        fields(&printed).flat_map(str::from_utf8).filter_map(|entry| entry.split_at_checked(3))
    {
        if listing.files.contains(path) {
            present.insert(path.to_owned());
        } else if !code.starts_with('?') {
            absent.insert(path.to_owned());
        } else if path.ends_with('/') {
            // Another repository, which in the copy is a plain directory.
            present.extend(
                listing.files.range(path.to_owned()..).take_while(|file| file.starts_with(path)).cloned(),
            );
        }
    }
    let call = || {
        let call = in_the_origin().env("GIT_DIR", theirs).env("GIT_WORK_TREE", &origin.root);
        call.args([
            "-c",
            "core.safecrlf=false",
            "-c",
            "user.name=dsh-rpc",
            "-c",
            "user.email=dsh-rpc@localhost",
        ])
    };
    // `git status` hides an edit to such a file, and `git checkout` would still overwrite it.
    let assumed = &listing.assumed_unchanged;
    if !assumed.is_empty() {
        call().args(["update-index", "--no-assume-unchanged", "-z", "--stdin"]).paths(assumed).run()?;
        call().args(["update-index", "-q", "--refresh"]).output()?;
        let printed = call().args(["diff-files", "--name-only", "-z", "--ignore-submodules"]).run()?;
        present.extend(
            fields(&printed).flat_map(str::from_utf8).map(String::from).filter(|it| assumed.contains(it)),
        );
    }
    if present.is_empty() && absent.is_empty() {
        return Ok(None);
    }
    call().args(["update-index", "--force-remove", "-z", "--stdin"]).paths(&absent).run()?;
    call().args(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]).paths(&present).run()?;
    let tree = call().args(["write-tree", "--missing-ok"]).line()?;
    let parents = parent.iter().flat_map(|parent| ["-p", parent]);
    let commit =
        call().args(["commit-tree", "--no-gpg-sign", "-m", UNCOMMITTED, &tree]).args(parents).line()?;
    Ok(Some(Uncommitted { commit, paths: &present | &absent }))
}

fn config(git: &Git, origin: &Origin, also: &[&str]) -> Result<String> {
    let settings = git.at(&origin.root).args(["config", "--list", "-z"]).run()?;
    // A copy's paths are longer than the original's, and Git for Windows stops at 260 characters.
    Ok(config_for(&origin.object_format)
        + "[core]\nlongpaths = true\n"
        + &select(&settings, &[&FOR_BOTH, also].concat()))
}

fn borrow_objects_and_index(origin: &Origin, theirs: &Path) -> Result<()> {
    let objects = origin.common_dir.join("objects");
    files::write(&theirs.join("objects/info/alternates"), format!("{}\n", names::text(&objects)?))?;
    for name in ["shallow", "info/attributes"] {
        bring(&origin.common_dir, theirs, name)?;
    }
    for name in ["index", "info/sparse-checkout"] {
        bring(&origin.git_dir, theirs, name)?;
    }
    let entries = files::list(&origin.git_dir)?;
    let entries = entries.iter().filter_map(|entry| entry.file_name().into_string().ok());
    entries
        .filter(|name| name.starts_with("sharedindex."))
        .try_for_each(|name| bring(&origin.git_dir, theirs, &name))
}

fn lay_out(git_dir: &Path, origin: &Origin, config: &str) -> Result<()> {
    for name in ["objects", "refs/heads"] {
        fs::create_dir_all(git_dir.join(name)).cannot("make the directory", git_dir)?;
    }
    files::write(&git_dir.join("config"), config)?;
    bring(&origin.common_dir, git_dir, "info/exclude")
}

fn bring(from: &Path, to: &Path, name: &str) -> Result<()> {
    let source = from.join(name);
    if source.is_file() { files::copy_with_time(&source, &to.join(name)) } else { Ok(()) }
}

/// The `wanted` settings, as a config file.
fn select(settings: &[u8], wanted: &[&str]) -> String {
    let quote =
        |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"));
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
