//! Describes changes as a patch.
//!
//! `git apply` reads a file through the user's line-ending rules and filters, so a patch must
//! describe files in that form. The rules come from the user's repository, never from the copy.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::PathBuf;

use super::blobs::{Store, Version};
use super::trees::{FileEdit, NOT_OF_EMPTY_FILES};
use crate::checkouts::disk::{files, names};
use crate::checkouts::error::{CheckoutError, Context, Result};
use crate::checkouts::git::{Call, Git, fields};
use crate::checkouts::repository::Origin;

const LIMIT: u64 = 64 << 20;
const CONVERSIONS: &[&str] = &["text", "eol", "crlf", "filter", "ident", "working-tree-encoding"];

pub struct Patch<'a> {
    pub store: &'a Store,
    /// `None` if the user's repository has gone. The task's work can still be read.
    pub origin: Option<&'a Origin>,
    pub changes: &'a [FileEdit],
}

impl Patch<'_> {
    pub fn write(&self) -> Result<String> {
        if self.changes.is_empty() {
            return Ok(String::new());
        }
        if self.least_size()? > LIMIT {
            return Err(CheckoutError::TooLarge { limit: LIMIT });
        }
        let directory = tempfile::tempdir_in(&self.store.path).cannot("write to", &self.store.path)?;
        let (scratch, old) = self.stage(directory.path().into())?;
        // `git apply` cannot take a rename while a file and a directory swap places.
        let paths: HashSet<_> = self.changes.iter().map(|change| change.path.as_str()).collect();
        let has_a_swap =
            paths.iter().flat_map(|path| names::parents(path)).any(|parent| paths.contains(parent));
        let renames = if has_a_swap { "--no-renames" } else { "--find-renames" };
        let print = |attributes, renames| {
            scratch
                .diff(&old, attributes)?
                .args(["--binary", "--full-index", renames, NOT_OF_EMPTY_FILES])
                .limit(LIMIT)
                .run()
        };
        if let Ok(patch) = String::from_utf8(print("", renames)?) {
            return Ok(patch);
        }
        // A file in another encoding goes as a binary patch, which is ASCII. Git finds other renames
        // among binary files than among texts, so the two forms line up only without any.
        let (text, binary) = (print("", "--no-renames")?, print("* -diff\n", "--no-renames")?);
        let mut patch = String::new();
        for (text, binary) in sections(&text).into_iter().zip(sections(&binary)) {
            let section = str::from_utf8(text).or_else(|_| str::from_utf8(binary));
            patch += section.map_err(|_| {
                let header = String::from_utf8_lossy(text).lines().next().unwrap_or_default().to_owned();
                CheckoutError::Unsupported(format!(
                    "`{header}` cannot be shown as UTF-8; apply the task instead"
                ))
            })?;
        }
        if patch.len() as u64 > LIMIT { Err(CheckoutError::TooLarge { limit: LIMIT }) } else { Ok(patch) }
    }

    /// How many bytes the files gain or lose, which a patch has to spell out. A moved file costs none.
    fn least_size(&self) -> Result<u64> {
        let old: Vec<_> = self.changes.iter().filter_map(|change| change.old.as_ref()).collect();
        let new: Vec<_> = self.changes.iter().filter_map(|change| change.new.as_ref()).collect();
        let sizes = self.store.sizes(old.iter().chain(&new).copied())?;
        let (old, new) = sizes.split_at(old.len().min(sizes.len()));
        Ok(old.iter().sum::<u64>().abs_diff(new.iter().sum()))
    }

    /// Puts the old versions in a tree, whose id it returns, and the new ones in an index.
    fn stage(&self, path: PathBuf) -> Result<(Scratch<'_>, String)> {
        let scratch = Scratch { git: &self.store.git, git_dir: self.store.path.clone(), path };
        let rules = self.rules()?;
        let mut versions: Vec<(&str, &str, &Version)> = Vec::new();
        for FileEdit { path, old, new } in self.changes {
            versions.extend(old.iter().map(|version| ("old", path.as_str(), version)));
            versions.extend(new.iter().map(|version| ("new", path.as_str(), version)));
        }

        // Files are numbered, in one directory for each rule, so no name of the task's reaches the disk.
        let mut groups = Vec::new();
        let mut list = String::new();
        for (number, (_, path, version)) in versions.iter().enumerate() {
            let rule = rules.get(*path).filter(|_| !version.link).map_or("-text", String::as_str);
            let group = groups.iter().position(|known| *known == rule).unwrap_or_else(|| {
                groups.push(rule);
                groups.len() - 1
            });
            let name = format!("{group}/{number}");
            files::make_parents(&scratch.path, &name)?;
            let place = scratch.path.join(&name);
            self.store.restore(
                &Version { link: false, mode: 0o600, id: version.id.clone() },
                &place,
                &place,
            )?;
            list += &format!("{name}\n");
        }
        let lines = groups.iter().enumerate().map(|(group, rule)| format!("/{group}/* {rule}\n"));
        files::write(&scratch.path.join(".gitattributes"), lines.collect::<String>())?;
        let ids = scratch.hash(self.origin, list)?;

        for wanted in ["old", "new"] {
            let entries = versions.iter().zip(ids.lines()).filter(|((side, ..), _)| *side == wanted);
            let entries =
                entries.map(|((_, path, version), id)| format!("{} {id}\t{path}\0", version.git_mode()));
            scratch
                .call(wanted)
                .args(["update-index", "-z", "--index-info"])
                .input(entries.collect::<String>())
                .run()?;
        }
        let old = scratch.call("old").args(["write-tree"]).run()?;
        Ok((scratch, String::from_utf8_lossy(&old).trim().to_owned()))
    }

    /// The user's conversions for each changed path, as `.gitattributes` spells them.
    fn rules(&self) -> Result<HashMap<String, String>> {
        let mut rules = HashMap::<_, String>::new();
        let Some(origin) = self.origin else { return Ok(rules) };
        let paths: String = self.changes.iter().map(|change| format!("{}\0", change.path)).collect();
        let call = self.store.git.at(&origin.root).args(["check-attr", "--stdin", "-z"]).args(CONVERSIONS);
        let printed = call.input(paths).run()?;
        let printed: Vec<_> = fields(&printed).map(String::from_utf8_lossy).collect();
        for [path, name, value] in printed.as_chunks().0 {
            *rules.entry(path.to_string()).or_default() += &match value.as_ref() {
                "set" => format!(" {name}"),
                "unset" => format!(" -{name}"),
                "unspecified" => format!(" !{name}"),
                value => format!(" {name}={value}"),
            };
        }
        Ok(rules)
    }
}

/// A working tree, objects and indexes that last for one comparison.
struct Scratch<'a> {
    git: &'a Git,
    git_dir: PathBuf,
    path: PathBuf,
}

impl Scratch<'_> {
    fn call(&self, index: &str) -> Call {
        (self.git.sealed(&self.git_dir, &self.path))
            .env("GIT_OBJECT_DIRECTORY", self.path.join("objects"))
            .env("GIT_INDEX_FILE", self.path.join(index))
            .args(["-c", "core.fsync=none"])
    }

    /// Stores the listed files as the user's git would, and returns their ids, one on each line.
    fn hash(&self, origin: Option<&Origin>, list: String) -> Result<String> {
        let objects = self.path.join("objects");
        fs::create_dir(&objects).cannot("make the directory", &objects)?;
        let call = match origin {
            Some(origin) => origin.without_own_filters(self.git, &self.path)?()
                .env("GIT_DIR", &origin.git_dir)
                .env("GIT_WORK_TREE", &self.path),
            None => self.git.sealed(&self.git_dir, &self.path),
        };
        let call = call.env("GIT_OBJECT_DIRECTORY", objects);
        let call = call.args(["-c", "core.safecrlf=false", "-c", "core.loosecompression=0"]);
        let printed = call.args(["hash-object", "-w", "--stdin-paths"]).input(list).run()?;
        Ok(String::from_utf8_lossy(&printed).into_owned())
    }

    fn diff(&self, old: &str, attributes: &str) -> Result<Call> {
        files::write(&self.path.join(".gitattributes"), attributes)?;
        Ok(self.call("new").args(["diff-index", "--cached", old]))
    }
}

/// A patch, file by file. Every line of a hunk has a prefix, so none can pass for a header.
fn sections(patch: &[u8]) -> Vec<&[u8]> {
    let (mut sections, mut start, mut end) = (Vec::new(), 0, 0);
    for line in patch.split_inclusive(|byte| *byte == b'\n') {
        if end > start && line.starts_with(b"diff --git ") {
            sections.push(&patch[start..end]);
            start = end;
        }
        end += line.len();
    }
    sections.push(&patch[start..]);
    sections
}
