//! What a check directory is to hold, and where each file comes from.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::checkouts::disk::stamps::{self, Stamp};
use crate::checkouts::disk::{files, names};
use crate::checkouts::error::Result;
use crate::checkouts::readiness::{CACHE, Installs};
use crate::checkouts::snapshots::Version;

#[derive(Hash)]
pub enum Source {
    Snapshot(Version),
    /// The file or link of the same path in the user's directory, or else in the agent's copy.
    Installed {
        is_a_link: bool,
        is_from_the_copy: bool,
        stamp: Stamp,
    },
    /// Any other file of ours.
    File(PathBuf, Stamp),
}

/// Whatever is added first wins, so a snapshot's files cannot be hidden by an install.
#[derive(Default)]
pub struct Contents {
    pub files: HashMap<String, Source>,
    pub directories: HashSet<String>,
}

impl Contents {
    pub fn of_snapshot(versions: HashMap<String, Version>) -> Self {
        let mut contents = Self::default();
        for (path, version) in versions {
            contents.add_file(path, Source::Snapshot(version));
        }
        contents.add_directory(CACHE);
        contents
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    pub fn add_installs(
        &mut self,
        installs: &Installs,
        is_from_the_copy: bool,
        is_wanted: impl Fn(&str) -> bool,
    ) {
        let name_of = |path: &Path| path.to_str().map(files::with_slashes).filter(|path| is_wanted(path));
        for folder in installs.folders.iter().filter_map(|path| name_of(path)) {
            self.add_directory(&folder);
        }
        for (is_a_link, entries) in [(false, &installs.files), (true, &installs.links)] {
            for (path, stamp) in entries.iter().filter_map(|(path, stamp)| Some((name_of(path)?, *stamp))) {
                self.add_file(path, Source::Installed { is_a_link, is_from_the_copy, stamp });
            }
        }
    }

    pub fn add_included(&mut self, origin: &Path, path: &str) -> Result<()> {
        if let Some(found) = files::inspect(&origin.join(path))?.filter(|found| !found.is_dir()) {
            let stamp = stamps::of_source(&found);
            self.add_file(
                path.into(),
                Source::Installed { is_a_link: found.is_symlink(), is_from_the_copy: false, stamp },
            );
        }
        Ok(())
    }

    pub fn add_git_dir(&mut self, git_dir: &Path) {
        self.add_directory(".git/refs/heads");
        self.add_directory(".git/hooks");
        for entry in files::walk(git_dir, |_| true) {
            let source = entry.path();
            let name = source.strip_prefix(git_dir).ok().and_then(Path::to_str).map(files::with_slashes);
            if let Some((name, found)) = name.zip(entry.metadata().ok()) {
                self.add_file(format!(".git/{name}"), Source::File(source, stamps::of_written(&found)));
            }
        }
    }

    /// Returns false if a file is in its way.
    pub fn add_directory(&mut self, path: &str) -> bool {
        if self.directories.contains(path) {
            return true;
        }
        let has_room =
            !self.has(path) && names::parents(path).next_back().is_none_or(|it| self.add_directory(it));
        if has_room {
            self.directories.insert(path.into());
        }
        has_room
    }

    fn add_file(&mut self, path: String, source: Source) {
        let has_room = !self.directories.contains(&path)
            && names::parents(&path).next_back().is_none_or(|parent| self.add_directory(parent));
        if has_room {
            self.files.entry(path).or_insert(source);
        }
    }
}
