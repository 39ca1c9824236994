//! Works out, three-way, what a task's changes make of the user's files. It writes none of them.

use std::collections::BTreeSet;

use super::contents::{Change, Contents, Version};
use super::error::{CheckoutError, Context, Result};
use super::files;
use super::folder::Folder;
use super::git::Git;
use super::working_tree::WorkingTree;

/// A merge holds three versions in memory.
const LARGEST_MERGE: u64 = 64 << 20;

pub struct Merge<'a> {
    pub git: &'a Git,
    pub folder: &'a Folder,
    pub contents: &'a Contents,
    pub tree: &'a WorkingTree<'a>,
}

impl Merge<'_> {
    /// Steps from the user's versions to the merged ones, or else every conflict.
    pub fn plan(&self, changes: &[Change]) -> Result<Vec<Change>> {
        let (mut steps, mut conflicts) = (Vec::new(), BTreeSet::new());
        for change in changes {
            let Change { path, old: base, new: theirs } = change;
            let ours = self.tree.version(path)?;
            let untouched = self.tree.holds(path, base.as_ref())?;
            let agreed = self.tree.holds(path, theirs.as_ref())?;
            let merged = match (*base, ours, *theirs) {
                (Some(base), Some(ours), Some(theirs)) if !(base.link || ours.link || theirs.link) => {
                    let mode = merged_mode(&base, &ours, &theirs);
                    if agreed && mode == ours.mode {
                        continue;
                    }
                    let bytes = if untouched || agreed {
                        Some(theirs)
                    } else {
                        self.merge_files([ours, base, theirs])?
                    };
                    bytes.map(|mut merged| {
                        merged.mode = mode;
                        Some(merged)
                    })
                }
                _ if agreed => continue,
                _ => untouched.then_some(*theirs),
            };
            match merged {
                Some(new) => steps.push(Change { path: path.clone(), old: ours, new }),
                None => drop(conflicts.insert(path.clone())),
            }
        }
        conflicts.extend(self.tree.obstructed(&steps)?);
        if conflicts.is_empty() {
            Ok(steps)
        } else {
            Err(CheckoutError::Conflict { files: conflicts.into_iter().collect() })
        }
    }

    /// `None` is a conflict.
    fn merge_files(&self, versions: [Version; 3]) -> Result<Option<Version>> {
        if versions.iter().any(|version| version.len > LARGEST_MERGE) {
            return Ok(None);
        }
        let [ours, base, theirs] =
            versions.map(|it| self.contents.read(&it).cannot("read", &self.folder.path));
        let texts = [ours?, base?, theirs?];
        if texts[1] == texts[2] {
            return Ok(Some(versions[0]));
        }
        if texts.iter().any(|text| text.contains(&0)) {
            return Ok(None);
        }
        // Tools often rewrite every line ending of a file, which would collide with any other edit.
        let merged = match texts.each_ref().map(|text| uses_crlf(text)) {
            [Some(ours), Some(base), Some(theirs)] if ours != base || theirs != base => {
                let merged = self.merge_lines(&texts.map(|text| with_endings(&text, false)))?;
                merged.map(|text| with_endings(&text, !base))
            }
            _ => self.merge_lines(&texts)?,
        };
        let stored = merged.map(|text| self.contents.append(&text[..], text.len() as u64, versions[0].mode));
        stored.transpose().cannot("write to", &self.folder.path)
    }

    fn merge_lines(&self, texts: &[Vec<u8>; 3]) -> Result<Option<Vec<u8>>> {
        let scratch = self.folder.scratch()?;
        let names = ["ours", "base", "theirs"];
        names.iter().zip(texts).try_for_each(|(name, text)| files::write(&scratch.join(name), text))?;
        let call =
            self.git.sealed(&self.folder.git_dir(), &scratch).args(["merge-file", "--stdout", "--quiet"]);
        let output = call.args(names).output()?;
        // The exit code counts the conflicts.
        if matches!(output.code, Some(1..=127)) { Ok(None) } else { output.accept(&[0]).map(Some) }
    }
}

/// The user's permissions, made executable or not if the task did that.
fn merged_mode(base: &Version, ours: &Version, theirs: &Version) -> u32 {
    match (base.executable(), theirs.executable()) {
        (false, true) => ours.mode | (ours.mode & 0o444) >> 2,
        (true, false) => ours.mode & !0o111,
        _ => ours.mode,
    }
}

/// `None` if the text has both endings, or no line break.
fn uses_crlf(text: &[u8]) -> Option<bool> {
    let lines = text.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n"));
    let mut endings = lines.map(|line| line.ends_with(b"\r\n"));
    endings.next().filter(|first| endings.all(|ending| ending == *first))
}

fn with_endings(text: &[u8], crlf: bool) -> Vec<u8> {
    let mut converted = Vec::with_capacity(text.len());
    for line in text.split_inclusive(|byte| *byte == b'\n') {
        match line.strip_suffix(b"\r\n").or_else(|| line.strip_suffix(b"\n")) {
            Some(body) => converted.extend([body, if crlf { b"\r\n" } else { b"\n" }].concat()),
            None => converted.extend(line),
        }
    }
    converted
}
