//! The commits that a copy's git begins with. All that the agent is given is committed there, so that an
//! agent which tidies up with git removes none of it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::git_dirs::{self, Survey};
use super::history::{Given, Uncommitted};
use super::open::OpenCopy;
use crate::checkouts::disk::files;
use crate::checkouts::error::Result;
use crate::checkouts::git::{Call, Git, despite_rewrites, fields};
use crate::checkouts::repository::{Origin, UsersFiles};
use crate::checkouts::snapshots::Version;
use crate::core::Snapshot;

const FILTERED: &str = "Filtered files, as they are on the user's disk";
const SUBMODULES: &str =
    "Submodules, as plain folders\n\nKeep this commit. Edit their files like any others.";
const UNCOMMITTED: &str =
    "The user's uncommitted work\n\nKeep this commit. It is not yours, and is not copied back.";
const INHERITED: &str =
    "The work of the task before this one\n\nKeep this commit. Your work goes on from it.";

/// The task's git directory, which no agent has had yet.
struct Theirs<'a> {
    git: &'a Git,
    path: PathBuf,
    tip: Option<String>,
    /// What the commits of ours have changed.
    paths: BTreeSet<String>,
}

impl OpenCopy {
    pub(super) fn make_their_git(
        &self,
        origin: &Origin,
        survey: &Survey,
        users: &UsersFiles,
    ) -> Result<Given> {
        let path = self.folder.copy().join(".git");
        git_dirs::lay_out_theirs(origin, survey, &path, &self.repository.store)?;
        let mut theirs =
            Theirs { git: &self.repository.git, path, tip: survey.head.clone(), paths: BTreeSet::new() };

        let (mut present, absent) = uncommitted_paths(&survey.status, users);
        present.extend(theirs.overlooked_edits(&origin.root, &users.listing.assumed_unchanged)?);
        let filtered: BTreeSet<_> = survey.filtered.difference(&present).cloned().collect();
        if self.stage_from_the_store(&theirs, &users.snapshot, &filtered)? {
            theirs.commit(&origin.root, FILTERED, filtered)?;
        }
        // As links to commits, they would hide an agent's edits from its git, and fail `git submodule update`.
        let in_submodules = &files_in_nested_repositories(users) - &present;
        if self.stage_from_the_store(&theirs, &users.snapshot, &in_submodules)? {
            theirs.commit(&origin.root, SUBMODULES, in_submodules)?;
        }
        let has_users_work = !present.is_empty() || !absent.is_empty();
        if has_users_work {
            theirs.remove(&origin.root, &absent)?;
            // The store has these already, and reading them again would take as long as copying them.
            self.stage_from_the_store(&theirs, &users.snapshot, &(&present & &users.large))?;
            theirs.stage(&origin.root, &(&present - &users.large))?;
            theirs.commit(&origin.root, UNCOMMITTED, &present | &absent)?;
        }
        if let Some(inherited) = &self.history.inherited {
            self.commit_inherited(&mut theirs, &users.snapshot, inherited)?;
        }

        git_dirs::write_refs(&theirs.path, &survey.refs, &survey.branch, theirs.tip.as_deref())?;
        let own_tip = theirs.tip.filter(|tip| Some(tip) != survey.head.as_ref());
        Ok(Given {
            head: survey.head.clone(),
            uncommitted: own_tip.map(|commit| Uncommitted { commit, paths: theirs.paths }),
            has_users_work,
            files: self.history.inherited.clone().unwrap_or_else(|| users.snapshot.clone()),
        })
    }

    /// Returns whether the snapshot has any of those paths.
    fn stage_from_the_store(
        &self,
        theirs: &Theirs,
        snapshot: &Snapshot,
        paths: &BTreeSet<String>,
    ) -> Result<bool> {
        if paths.is_empty() {
            return Ok(false);
        }
        let contents = self.repository.store.contents(snapshot)?;
        let versions: Vec<_> = paths.iter().filter_map(|path| Some((path, contents.get(path)?))).collect();
        theirs.stage_versions(&versions).map(|()| !versions.is_empty())
    }

    /// The files are written out for a moment, so that git converts their line endings as it does the copy's.
    fn commit_inherited(&self, theirs: &mut Theirs, users: &Snapshot, inherited: &Snapshot) -> Result<()> {
        let store = &self.repository.store;
        let scratch = self.folder.scratch()?;
        let (mut present, mut absent) = (BTreeSet::new(), BTreeSet::new());
        for edit in store.edits(users, inherited)? {
            let Some(version) = &edit.new else {
                absent.insert(edit.path);
                continue;
            };
            files::make_parents(&scratch, &edit.path)?;
            store.restore(version, &scratch.join(&edit.path), &self.folder.copy().join(&edit.path))?;
            present.insert(edit.path);
        }
        theirs.remove(&scratch, &absent)?;
        theirs.stage(&scratch, &present)?;
        theirs.commit(&scratch, INHERITED, &present | &absent)?;
        self.folder.remove_scratch()
    }
}

fn files_in_nested_repositories(users: &UsersFiles) -> BTreeSet<String> {
    let listing = &users.listing;
    let mut paths = BTreeSet::new();
    for folder in &listing.nested {
        paths.extend(
            listing.files.range(folder.clone()..).take_while(|file| file.starts_with(folder)).cloned(),
        );
    }
    paths
}

/// Those that the user's files have, and those that they no longer have.
fn uncommitted_paths(status: &[u8], users: &UsersFiles) -> (BTreeSet<String>, BTreeSet<String>) {
    let listed = &users.listing.files;
    let (mut present, mut absent) = (BTreeSet::new(), BTreeSet::new());
    for (code, path) in fields(status).flat_map(str::from_utf8).filter_map(|entry| entry.split_at_checked(3))
    {
        if listed.contains(path) {
            present.insert(path.to_owned());
        } else if !code.starts_with('?') {
            absent.insert(path.to_owned());
        } else if path.ends_with('/') {
            // Another repository, which in the copy is a plain directory.
            present
                .extend(listed.range(path.to_owned()..).take_while(|file| file.starts_with(path)).cloned());
        }
    }
    (present, absent)
}

impl Theirs<'_> {
    fn call(&self, work_tree: &Path) -> Call {
        let call = self.git.at(work_tree).env("GIT_DIR", &self.path).env("GIT_WORK_TREE", work_tree);
        call.args([
            "-c",
            "core.safecrlf=false",
            "-c",
            "user.name=dsh-rpc",
            "-c",
            "user.email=dsh-rpc@localhost",
        ])
    }

    /// `git status` hides an edit to a file that is assumed unchanged, and `git checkout` would still overwrite it.
    fn overlooked_edits(&self, work_tree: &Path, assumed: &BTreeSet<String>) -> Result<Vec<String>> {
        if assumed.is_empty() {
            return Ok(Vec::new());
        }
        self.call(work_tree)
            .args(["update-index", "--no-assume-unchanged", "-z", "--stdin"])
            .paths(assumed)
            .run()?;
        self.call(work_tree).args(["update-index", "-q", "--refresh"]).output()?;
        let printed =
            self.call(work_tree).args(["diff-files", "--name-only", "-z", "--ignore-submodules"]).run()?;
        Ok(fields(&printed)
            .flat_map(str::from_utf8)
            .map(String::from)
            .filter(|it| assumed.contains(it))
            .collect())
    }

    fn remove(&self, work_tree: &Path, paths: &BTreeSet<String>) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        self.call(work_tree)
            .args(["update-index", "--force-remove", "-z", "--stdin"])
            .paths(paths)
            .run()
            .map(drop)
    }

    fn stage(&self, work_tree: &Path, paths: &BTreeSet<String>) -> Result<()> {
        despite_rewrites(|| {
            files::remove(&self.path.join("index.lock"))?;
            let adding = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
            self.call(work_tree).args(adding).paths(paths).run().map(drop)
        })
    }

    fn stage_versions(&self, versions: &[(&String, &Version)]) -> Result<()> {
        let entries =
            versions.iter().map(|(path, version)| format!("{} {}\t{path}", version.git_mode(), version.id));
        self.call(&self.path)
            .args(["update-index", "--replace", "-z", "--index-info"])
            .paths(entries)
            .run()
            .map(drop)
    }

    fn commit(&mut self, work_tree: &Path, message: &str, paths: BTreeSet<String>) -> Result<()> {
        let tree = self.call(work_tree).args(["write-tree", "--missing-ok"]).line()?;
        let parents = self.tip.iter().flat_map(|parent| ["-p", parent]);
        let committing = self.call(work_tree).args(["commit-tree", "--no-gpg-sign", "-m", message, &tree]);
        self.tip = Some(committing.args(parents).line()?);
        self.paths.extend(paths);
        Ok(())
    }
}
