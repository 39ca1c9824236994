//! Keeps the user's work, committed or not, when an agent moves its git off the commits that hold it, as
//! `git reset --hard origin/main` does.

use std::collections::{BTreeSet, HashSet};
use std::fs;

use super::history::Given;
use super::markers::LABELS;
use super::open::OpenCopy;
use crate::checkouts::disk::files;
use crate::checkouts::error::Result;
use crate::checkouts::git::{Call, fields};
use crate::checkouts::merges::{MergedText, merge_text};
use crate::checkouts::snapshots::{FileEdit, Version};
use crate::core::Snapshot;

/// A copy's files, with the work put back that its git has dropped.
#[derive(Default)]
pub struct Whole {
    pub snapshot: Snapshot,
    /// Where that collides with what the agent wrote afterwards, a text file has conflict markers.
    pub marked: Vec<String>,
    /// Any other file is as the agent wrote it.
    pub overwritten: Vec<String>,
}

/// The commits that the agent's git no longer has.
struct Dropped {
    /// The last of the user's commits that it still has.
    fork: Option<String>,
    /// What they had changed.
    paths: BTreeSet<String>,
}

impl OpenCopy {
    pub fn with_dropped_work(&self, on_disk: &Snapshot) -> Result<Whole> {
        let (given, store) = (&self.history.given.files, &self.repository.store);
        let mut whole = Whole { snapshot: on_disk.clone(), ..Whole::default() };
        let dropped = if given == on_disk { None } else { self.dropped()? };
        let Some(Dropped { fork, paths }) = dropped else { return Ok(whole) };
        let mut repairs = Vec::new();
        for FileEdit { path, old: users, new: agents } in store.edits(given, on_disk)? {
            if !paths.contains(&path) {
                continue;
            }
            let older = self.version_at(fork.as_deref(), &path)?;
            let is_reverted = agents.as_ref().map(|it| &it.id) == older.as_ref().map(|it| &it.id);
            let repaired = match (&users, &agents) {
                _ if is_reverted || agents.is_none() => users,
                (Some(users), Some(agents)) if users.id != agents.id => {
                    let merged = match users.link || agents.link {
                        true => MergedText::Impossible,
                        false => {
                            merge_text(store, [Some(agents), older.as_ref(), Some(users)], LABELS, None)?
                        }
                    };
                    let text = match merged {
                        MergedText::Clean(text) => text,
                        MergedText::Marked(text) if self.loses_a_line(agents, older.as_ref(), users)? => {
                            whole.marked.push(path.clone());
                            text
                        }
                        MergedText::Marked(_) => continue,
                        MergedText::Impossible => {
                            whole.overwritten.push(path);
                            continue;
                        }
                    };
                    Some(store.put(text, agents.mode)?)
                }
                _ => continue,
            };
            repairs.push(FileEdit { path, old: agents, new: repaired });
        }
        whole.snapshot = store.edited(Some(on_disk), &repairs)?;
        Ok(whole)
    }

    fn dropped(&self) -> Result<Option<Dropped>> {
        let Given { head: users_head, uncommitted, .. } = &self.history.given;
        let Some(tip) = uncommitted.as_ref().map(|it| &it.commit).or(users_head.as_ref()) else {
            return Ok(None);
        };
        let (head, moves) = (self.agents_head(), self.moves());
        if head.as_ref() == Some(tip)
            || moves.as_ref().is_some_and(Vec::is_empty)
            || self.merge_base(Some(tip), head.as_ref())?.as_ref() == Some(tip)
        {
            return Ok(None);
        }
        let mut paths = uncommitted.as_ref().map(|it| it.paths.clone()).unwrap_or_default();
        // The two have no commit in common if the user has rewritten their history.
        let moved_to = || moves?.into_iter().rfind(|commit| self.is_the_users(commit));
        let fork = self.merge_base(users_head.as_ref(), head.as_ref())?.or_else(moved_to);
        if let Some((fork, users_head)) = fork.as_ref().zip(users_head.as_ref()) {
            let compare = ["diff-tree", "-r", "-z", "--name-only", "--no-renames", fork, users_head];
            let printed = self.with_the_agents_objects().args(compare).output()?.stdout;
            paths.extend(fields(&printed).flat_map(str::from_utf8).map(String::from));
        }
        Ok(Some(Dropped { fork: fork.or(users_head.clone()), paths }))
    }

    /// Whether the agent's version lacks a line that the user's has added to the older one.
    fn loses_a_line(&self, agents: &Version, older: Option<&Version>, users: &Version) -> Result<bool> {
        let read = |version| self.repository.store.read(version, u64::MAX).map(Option::unwrap_or_default);
        let [agents, older, users] = [read(agents)?, older.map_or(Ok(Vec::new()), read)?, read(users)?];
        let lines = |text| <[u8]>::split(text, |byte| *byte == b'\n').map(<[u8]>::trim_ascii_end);
        let kept: HashSet<_> = lines(&agents).chain(lines(&older)).collect();
        Ok(lines(&users).any(|line| !kept.contains(line)))
    }

    /// The commits that the agent has moved to, if its git has logged that. A commit is no move, even with
    /// `--amend`, since it takes nothing off the disk.
    fn moves(&self) -> Option<Vec<String>> {
        let log = self.read_from_the_agents_git("logs/HEAD").filter(|log| !log.is_empty())?;
        let target = |entry: &str| {
            let (mut ids, message) = (entry.split(' '), entry.split_once('\t').unwrap_or_default().1);
            let (from, to) = ids.next().zip(ids.next())?;
            (from != to && !message.starts_with("commit") && is_an_id(to)).then(|| to.to_owned())
        };
        Some(log.lines().filter_map(target).collect())
    }

    fn is_the_users(&self, commit: &str) -> bool {
        self.repository
            .git
            .at(self.history.repository.origin.as_ref())
            .args(["cat-file", "-e", commit])
            .run()
            .is_ok()
    }

    /// It is read as files, since git is never run with it.
    fn read_from_the_agents_git(&self, name: &str) -> Option<String> {
        let path = Some(self.folder.copy().join(".git").join(name)).filter(|path| files::is_file(path))?;
        fs::read_to_string(path).ok()
    }

    fn agents_head(&self) -> Option<String> {
        let read = |name: &str| self.read_from_the_agents_git(name);
        let head = read("HEAD").unwrap_or_default();
        let packed = |name: &str| {
            let refs = read("packed-refs")?;
            refs.lines().find_map(|line| Some(line.strip_suffix(name)?.strip_suffix(' ')?.to_owned()))
        };
        let head = match head.trim().strip_prefix("ref: ") {
            Some(name) => read(name).or_else(|| packed(name)).unwrap_or_default(),
            None => head,
        };
        Some(head.trim().to_owned()).filter(|id| is_an_id(id))
    }

    fn merge_base(&self, one: Option<&String>, other: Option<&String>) -> Result<Option<String>> {
        let Some((one, other)) = one.zip(other) else { return Ok(None) };
        let output = self.with_the_agents_objects().args(["merge-base", one, other]).output()?;
        Ok((output.code == Some(0)).then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned()))
    }

    fn version_at(&self, commit: Option<&str>, path: &str) -> Result<Option<Version>> {
        let Some(commit) = commit else { return Ok(None) };
        let output = self
            .with_the_agents_objects()
            .args(["cat-file", "blob", &format!("{commit}:{path}")])
            .output()?;
        (output.code == Some(0)).then(|| self.repository.store.put(output.stdout, 0o644)).transpose()
    }

    fn with_the_agents_objects(&self) -> Call {
        let objects = self.folder.copy().join(".git").join("objects");
        self.repository
            .git
            .sealed(&self.folder.git_dir(), &self.folder.git_dir())
            .env("GIT_ALTERNATE_OBJECT_DIRECTORIES", objects)
    }
}

/// Anything else that a task wrote could be taken for an option of git's.
fn is_an_id(text: &str) -> bool {
    !text.is_empty() && hex::decode(text).is_ok()
}
