//! What a set-up command or a check needs of the directory that it runs in.

use std::path::{Path, PathBuf};

use super::open::OpenCopy;
use crate::checkouts::error::Result;
use crate::checkouts::git::{Git, variable};
use crate::checkouts::readiness::{self, Installs, Relocation};
use crate::checkouts::store::{Snapshot, Store, Version};

/// A longer file is no test that a person wrote, and is not read.
const LARGEST_TEXT: u64 = 4 << 20;

/// A repository's files, as a command is about to find them.
pub struct Place {
    pub root: PathBuf,
    /// The task's directory below that: empty, or ending in `/`.
    pub subdirectory: String,
    pub files: Snapshot,
    /// What is under review lies between this and `files`.
    pub base: Snapshot,
    /// The user's repository, which for a copy differs from `root`.
    pub origin: PathBuf,
    pub set_up_with: Option<String>,
    /// Sets the variables of a command in a copy.
    pub prelude: String,
    pub(in crate::checkouts) ignored: Vec<String>,
    pub(in crate::checkouts) git: Git,
    pub(in crate::checkouts) store: PathBuf,
}

/// A changed file. It has its texts only if they were asked for.
pub struct Edit {
    pub path: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

impl Place {
    pub fn edits(&self, needs_text: impl Fn(&str) -> bool) -> Result<Vec<Edit>> {
        let store = Store::at(self.git.clone(), self.store.clone());
        let read = |version: &Version| {
            let bytes = store.read(version, LARGEST_TEXT)?;
            // A file that is too long then counts as changed in every line.
            Ok(bytes.map_or_else(|| version.id.clone(), |bytes| String::from_utf8_lossy(&bytes).into()))
        };
        let mut edits = Vec::new();
        for change in store.changes(&self.base, &self.files)? {
            let [old, new]: [Result<_>; 2] = [&change.old, &change.new]
                .map(|version| version.as_ref().filter(|_| needs_text(&change.path)).map(read).transpose());
            edits.push(Edit { path: change.path, old: old?, new: new? });
        }
        Ok(edits)
    }

    /// The command, with every path of the user's repository leading into the copy.
    pub fn relocated(&self, command: &str) -> String {
        Relocation::new(&self.origin, &self.root).command(command, std::env::home_dir().as_deref())
    }
}

impl OpenCopy {
    /// The copy as it stands. Its files are written first, if they have been cleared away.
    pub fn place(&mut self, callers_path: Option<&str>) -> Result<Place> {
        self.enter()?;
        self.fill()?;
        self.write_prelude()?;
        let ignored = self.record_end()?.map(|(_, ignored)| ignored).unwrap_or_default();
        let step = &self.history.steps[self.history.last()];
        Ok(Place {
            root: self.folder.copy(),
            subdirectory: self.record.subdirectory.clone(),
            files: step.end.clone(),
            base: step.base.clone(),
            origin: self.record.origin.clone().into(),
            set_up_with: self.history.set_up_with.clone(),
            prelude: self.prelude(callers_path),
            ignored,
            git: self.git.clone(),
            store: self.store.path.clone(),
        })
    }

    /// `lib/host/commands.mjs` puts this file before each of the agent's commands.
    pub fn write_prelude(&self) -> Result<()> {
        let callers_path = std::fs::read_to_string(self.folder.callers_path()).ok();
        let (prelude, path) = (self.prelude(callers_path.as_deref()), self.folder.path.join("prelude"));
        if std::fs::read_to_string(&path).is_ok_and(|written| written == prelude) {
            return Ok(());
        }
        crate::checkouts::files::publish(&path, prelude.as_bytes())
    }

    fn prelude(&self, callers_path: Option<&str>) -> String {
        let (subdirectory, projects) = (&self.record.subdirectory, &self.history.python_projects);
        readiness::prelude(&self.relocation(), subdirectory, projects, &self.git.environment, callers_path)
    }

    /// `listed` are the paths of the copy's snapshot.
    pub(super) fn clone_installs(&mut self, installs: Installs, listed: &[String]) -> Result<()> {
        self.folder.check_room(installs.bytes)?;
        let cargo_home = variable(&self.git.environment, "CARGO_HOME").map(PathBuf::from);
        let cargo_home = cargo_home.or_else(|| Some(std::env::home_dir()?.join(".cargo")));
        let cloned = installs.clone_into(&self.relocation(), listed, cargo_home.as_deref())?;
        self.history.has_installs = !cloned.is_empty();
        self.history.included.extend(cloned);
        self.history.python_projects = readiness::python::projects_among(listed);
        Ok(())
    }

    fn relocation(&self) -> Relocation {
        Relocation::new(Path::new(&self.record.origin), &self.folder.copy())
    }
}
