//! Lays out two git directories: the task's, inside the copy, and ours, beside it.
//!
//! `git clone` would bring templates, hooks and a remote to push to, and leave the index behind.

use std::fs;
use std::path::Path;

use super::error::{Context, Result};
use super::folder::Folder;
use super::git::{Git, fields};
use super::origin::Origin;
use super::{files, names};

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

pub fn make(git: &Git, origin: &Origin, folder: &Folder) -> Result<()> {
    let ask = |args: &[&str]| git.at(&origin.root).args(args);
    let settings = ask(&["config", "--list", "-z"]).run()?;
    // A copy's paths are longer than the original's, and Git for Windows stops at 260 characters.
    let shared = format_section(origin) + "[core]\nlongpaths = true\n" + &select(&settings, &FOR_BOTH);

    let ours = folder.git_dir();
    lay_out(&ours, origin, b"ref: refs/heads/main\n", &shared)?;

    let theirs = folder.copy().join(".git");
    let branch = ask(&["symbolic-ref", "--quiet", "HEAD"]).output()?.accept(&[0, 1])?;
    let head =
        if branch.is_empty() { ask(&["rev-parse", "HEAD"]).run()? } else { [b"ref: ", &branch[..]].concat() };
    lay_out(&theirs, origin, &head, &(shared + &select(&settings, &FOR_THE_TASK)))?;
    let refs =
        ["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags"];
    files::write(&theirs.join("packed-refs"), ask(&refs).run()?)?;
    let objects = origin.common_dir.join("objects");
    files::write(&theirs.join("objects/info/alternates"), format!("{}\n", names::text(&objects)?))?;
    for name in ["shallow", "info/attributes"] {
        bring(&origin.common_dir, &theirs, name)?;
    }
    for name in ["index", "info/sparse-checkout"] {
        bring(&origin.git_dir, &theirs, name)?;
    }
    let entries = files::list(&origin.git_dir)?;
    let entries = entries.iter().filter_map(|entry| entry.file_name().into_string().ok());
    entries
        .filter(|name| name.starts_with("sharedindex."))
        .try_for_each(|name| bring(&origin.git_dir, &theirs, &name))
}

fn lay_out(git_dir: &Path, origin: &Origin, head: &[u8], config: &str) -> Result<()> {
    for name in ["objects", "refs/heads"] {
        fs::create_dir_all(git_dir.join(name)).cannot("make the directory", git_dir)?;
    }
    files::write(&git_dir.join("HEAD"), head)?;
    files::write(&git_dir.join("config"), config)?;
    bring(&origin.common_dir, git_dir, "info/exclude")
}

fn bring(from: &Path, to: &Path, name: &str) -> Result<()> {
    let source = from.join(name);
    if source.is_file() {
        files::write(&to.join(name), fs::read(&source).cannot("read", &source)?)
    } else {
        Ok(())
    }
}

fn format_section(origin: &Origin) -> String {
    match origin.object_format.as_str() {
        "sha1" => "[core]\nrepositoryformatversion = 0\n".to_owned(),
        format => format!("[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {format}\n"),
    }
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
