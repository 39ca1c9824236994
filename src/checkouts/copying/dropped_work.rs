//! Keeps the user's work, committed or not, when an agent moves its git off the commits that hold it, as
//! `git reset --hard origin/main` does.

use std::collections::{BTreeSet, HashSet};
use std::fs;

use super::open::OpenCopy;
use super::rebasing::LABELS;
use crate::checkouts::error::Result;
use crate::checkouts::files;
use crate::checkouts::git::{Call, fields};
use crate::checkouts::history::Given;
use crate::checkouts::merging::{Merged, merge_text};
use crate::checkouts::store::{Change, Snapshot, Version};

/// The commits that the agent's git no longer has.
struct Dropped {
    /// The last of the user's commits that it still has.
    fork: Option<String>,
    /// What they had changed.
    paths: BTreeSet<String>,
}

impl OpenCopy {
    /// `on_disk`, with whatever went with those commits put back. Where that collides with what the agent
    /// wrote afterwards, the file gets conflict markers, which an apply refuses.
    pub fn with_dropped_work(&mut self, base: &Snapshot, on_disk: &Snapshot) -> Result<Snapshot> {
        let dropped = if base == on_disk { None } else { self.dropped()? };
        let Some(Dropped { fork, paths }) = dropped else { return Ok(on_disk.clone()) };
        let mut repairs = Vec::new();
        for Change { path, old: users, new: agents } in self.store.changes(base, on_disk)? {
            if !paths.contains(&path) {
                continue;
            }
            let older = self.version_at(fork.as_deref(), &path)?;
            let is_reverted = agents.as_ref().map(|it| &it.id) == older.as_ref().map(|it| &it.id);
            let repaired = match (&users, &agents) {
                _ if is_reverted || agents.is_none() => users,
                (Some(users), Some(agents)) if !users.link && !agents.link => {
                    let older = older.map_or_else(|| self.store.put(Vec::new(), agents.mode), Ok)?;
                    let text = match merge_text(&self.store, [agents, &older, users], LABELS)? {
                        Merged::Clean(text) => text,
                        Merged::Marked(text) if self.loses_a_line([agents, &older, users])? => {
                            self.history.unresolved.retain(|other| *other != path);
                            self.history.unresolved.push(path.clone());
                            text
                        }
                        Merged::Marked(_) | Merged::Impossible => continue,
                    };
                    Some(self.store.put(text, agents.mode)?)
                }
                _ => continue,
            };
            repairs.push(Change { path, old: agents, new: repaired });
        }
        self.store.edited(Some(on_disk), &repairs)
    }

    fn dropped(&self) -> Result<Option<Dropped>> {
        let Given { head: users_head, uncommitted } = &self.history.given;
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
    fn loses_a_line(&self, versions: [&Version; 3]) -> Result<bool> {
        let [agents, older, users] = versions.map(|version| self.store.read(version, u64::MAX));
        let [agents, older, users] = [agents?, older?, users?].map(Option::unwrap_or_default);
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
        self.git.at(self.record.origin.as_ref()).args(["cat-file", "-e", commit]).run().is_ok()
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
        (output.code == Some(0)).then(|| self.store.put(output.stdout, 0o644)).transpose()
    }

    fn with_the_agents_objects(&self) -> Call {
        let objects = self.folder.copy().join(".git").join("objects");
        self.git
            .sealed(&self.folder.git_dir(), &self.folder.git_dir())
            .env("GIT_ALTERNATE_OBJECT_DIRECTORIES", objects)
    }
}

/// Anything else that a task wrote could be taken for an option of git's.
fn is_an_id(text: &str) -> bool {
    !text.is_empty() && hex::decode(text).is_ok()
}
