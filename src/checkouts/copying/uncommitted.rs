//! Keeps the user's uncommitted work when an agent moves its git off the commit that holds it, as
//! `git reset --hard origin/main` does.

use std::fs;

use super::open::OpenCopy;
use crate::checkouts::error::Result;
use crate::checkouts::files;
use crate::checkouts::git::Call;
use crate::checkouts::history::Uncommitted;
use crate::checkouts::merging::{Merged, merge_text};
use crate::checkouts::store::{Change, Snapshot, Version};

impl OpenCopy {
    /// `on_disk`, with whatever of that work went with the commit put back.
    pub fn with_uncommitted_work(&self, base: &Snapshot, on_disk: &Snapshot) -> Result<Snapshot> {
        let Some(uncommitted) = &self.history.uncommitted else { return Ok(on_disk.clone()) };
        if base == on_disk || self.still_has(&uncommitted.commit)? {
            return Ok(on_disk.clone());
        }
        let mut repairs = Vec::new();
        for Change { path, old: users, new: agents } in self.store.changes(base, on_disk)? {
            if !uncommitted.paths.contains(&path) {
                continue;
            }
            let committed = self.committed_version(uncommitted, &path)?;
            let is_reverted = agents.as_ref().map(|it| &it.id) == committed.as_ref().map(|it| &it.id);
            let repaired = match (&users, &committed, &agents) {
                _ if is_reverted || agents.is_none() => users,
                (Some(users), Some(committed), Some(agents)) if !users.link && !agents.link => {
                    match merge_text(&self.store, [agents, committed, users], ["", ""])? {
                        Merged::Clean(text) => Some(self.store.put(text, agents.mode)?),
                        // The agent has rewritten the very lines, which is a change like any other.
                        Merged::Marked(_) | Merged::Impossible => continue,
                    }
                }
                _ => continue,
            };
            repairs.push(Change { path, old: agents, new: repaired });
        }
        self.store.edited(Some(on_disk), &repairs)
    }

    /// Whether the agent's head descends from `commit`. Its refs are read as files, since its git directory is never used.
    fn still_has(&self, commit: &str) -> Result<bool> {
        let git_dir = self.folder.copy().join(".git");
        let read = |name: &str| {
            let path = Some(git_dir.join(name)).filter(|path| files::is_file(path))?;
            fs::read_to_string(path).ok()
        };
        let head = read("HEAD").unwrap_or_default();
        let packed = |name: &str| {
            let refs = read("packed-refs")?;
            refs.lines().find_map(|line| Some(line.strip_suffix(name)?.strip_suffix(' ')?.to_owned()))
        };
        let head = match head.trim().strip_prefix("ref: ") {
            Some(name) => read(name).or_else(|| packed(name)).unwrap_or_default(),
            None => head,
        };
        let head = head.trim();
        if head == commit || head.len() != commit.len() || hex::decode(head).is_err() {
            return Ok(head == commit);
        }
        Ok(self.with_the_agents_objects().args(["merge-base", "--is-ancestor", commit, head]).output()?.code
            == Some(0))
    }

    fn committed_version(&self, uncommitted: &Uncommitted, path: &str) -> Result<Option<Version>> {
        let Some(parent) = &uncommitted.parent else { return Ok(None) };
        let output = self
            .with_the_agents_objects()
            .args(["cat-file", "blob", &format!("{parent}:{path}")])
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
