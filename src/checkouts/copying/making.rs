//! A copy is reserved when its task is asked for, and its files are written when that task starts.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use super::open::OpenCopy;
use super::{git_dirs, scan};
use crate::checkouts::error::{CheckoutError, Context, Result};
use crate::checkouts::history::{Files, History, Step};
use crate::checkouts::origin::Origin;
use crate::checkouts::readiness::Installs;
use crate::checkouts::{files, names};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reserved {
    /// The root of the copy.
    pub path: String,
    /// The directory in the copy that the task starts in.
    pub directory: String,
    /// The directory of the user's that this stands for.
    pub made_for: String,
    /// It has just been given the user's files.
    pub is_new: bool,
    /// What the user had not committed is its last commit.
    pub has_uncommitted_work: bool,
}

/// What a new copy starts from.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// The repository that holds this directory.
    Directory(&'a Path),
    /// The unapplied result of a task in another copy.
    Task { copy_id: &'a str, task_id: &'a str },
    /// The same, for a copy that lasts for one check.
    Scratch { copy_id: &'a str, task_id: &'a str },
}

impl OpenCopy {
    /// Takes the user's files as they stand, and lays out all of the copy but those files.
    pub fn reserve(&mut self, origin: &Origin) -> Result<()> {
        let _exclusive = self.folder.lock_origin(&self.record)?;
        origin.check_is_at_rest()?;
        self.folder.clear_copy()?;
        let users = self.record_users_files(origin)?;
        let copy = self.folder.copy();
        git_dirs::make_ours(&self.git, origin, &self.folder, &self.store)?;
        self.history.given = git_dirs::make_theirs(&self.git, origin, &self.folder, &users.listing)?;
        self.history.needs_a_new_git = false;
        if copy.join(".GIT").exists() {
            check_spellings(&users.listing.files)?;
        }
        users.listing.nested.iter().try_for_each(|directory| files::make_parents(&copy, directory))?;
        users.listing.included.iter().try_for_each(|path| copy_ignored(&origin.root, &copy, path))?;
        self.history.included = users.listing.included;
        self.history.branch = Some(origin.branch(&self.git)?);
        for step in self.history.steps.iter_mut().filter(|step| step.end.is_empty()) {
            let snapshot = &users.snapshot;
            *step = Step {
                start: snapshot.clone(),
                end: snapshot.clone(),
                base: snapshot.clone(),
                ..step.clone()
            };
        }
        self.history.files = Files::Reserved { users: users.snapshot, bytes: users.bytes };
        self.save()
    }

    /// Makes sure of the directory that a task starts in. Were it a link, the sandbox would move with it.
    pub fn enter(&mut self) -> Result<Reserved> {
        let is_new = self.history.files == Files::Absent;
        if is_new {
            self.reserve(&self.origin()?)?;
        } else if self.history.needs_a_new_git {
            self.mend_their_git()?;
        }
        let (copy, subdirectory) = (self.folder.copy(), &self.record.subdirectory);
        files::make_parents(&copy, subdirectory)?;
        let within = |root: &Path| {
            let place =
                subdirectory.split_terminator('/').fold(root.to_owned(), |path, name| path.join(name));
            names::text(&place).map(str::to_owned)
        };
        Ok(Reserved {
            path: names::text(&copy)?.to_owned(),
            directory: within(&copy)?,
            made_for: within(Path::new(&self.record.origin))?,
            is_new,
            has_uncommitted_work: self.history.given.uncommitted.is_some(),
        })
    }

    /// Writes the files of a reserved copy: the user's, with whatever its last step has not had applied.
    pub fn fill(&mut self) -> Result<()> {
        let Files::Reserved { users, bytes } = self.history.files.clone() else { return Ok(()) };
        self.folder.check_room(bytes)?;
        (self.history.residue, self.history.set_up_with) = (None, None);
        let (before, last) = (self.history.clone(), self.history.last());
        let step = &mut self.history.steps[last];
        if !step.is_pending() {
            (step.base, step.end) = (users.clone(), users.clone());
        }
        step.start = step.end.clone();
        let index = self.folder.index();
        let (written, installs) = std::thread::scope(|scope| {
            let search = scope.spawn(|| Installs::find(&self.git, self.record.origin.as_ref()));
            (self.store.write_out(&step.end, &self.folder.copy(), &index), search.join())
        });
        // A repository that has gone has no installs, and its task can still run.
        self.clone_installs(installs.ok().and_then(Result::ok).unwrap_or_default(), &written?)?;
        // DSH lists a turn's changed files with our git directory. With an index it reads only those.
        files::copy_with_time(&index, &self.folder.git_dir().join("index"))?;
        self.carry_added_files_over()?;
        self.count_changes(&before)?;
        (self.history.files, self.history.is_behind) = (Files::Present, false);
        self.save()?;
        self.catch_up_if_clean(&users)
    }

    /// Removes the files unless they hold something that would be lost. True if there are now none.
    pub fn tidy(&mut self, dry_run: bool) -> Result<bool> {
        if self.history.files == Files::Present && !self.folder.is_discarded() {
            self.record_end()?;
            let History { steps, ignored, journal, .. } = &self.history;
            let is_pending = steps.last().is_some_and(Step::is_pending);
            let has_work_aside = scan::has_work_aside(&self.folder)? || self.folder.aside().exists();
            if is_pending || journal.is_some() || !ignored.is_empty() || has_work_aside {
                return Ok(false);
            }
        }
        if !dry_run {
            self.history.files = Files::Absent;
            self.save()?;
            self.folder.clear_copy()?;
        }
        Ok(true)
    }
}

fn copy_ignored(from: &Path, to: &Path, path: &str) -> Result<()> {
    let (source, target) = (from.join(path), to.join(path));
    files::make_parents(to, path)?;
    match files::inspect(&source)? {
        Some(found) if found.is_symlink() => {
            files::make_link(&files::target_for_a_copy(from, path)?, &target, &source)
        }
        Some(found) if found.is_file() => fs::copy(&source, &target).map(drop).cannot("copy", &source),
        _ => Ok(()),
    }
}

/// For a disk on which names that differ only in case are one.
fn check_spellings(paths: &BTreeSet<String>) -> Result<()> {
    let mut seen = HashMap::new();
    for path in paths.iter().flat_map(|path| names::parents(path).chain([path.as_str()])) {
        if let Some(other) = seen.insert(path.to_lowercase(), path).filter(|other| *other != path) {
            return Err(CheckoutError::Unsupported(format!(
                "{path} and {other} differ only in case, and this disk cannot hold both; make them one, with `git mv`"
            )));
        }
    }
    Ok(())
}
