//! A copy is reserved when its task is asked for, and its files are written when that task starts.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::git_dirs;
use super::history::{Files, History, Leftovers, SetUp};
use super::open::OpenCopy;
use crate::api::ChangeSize;
use crate::checkouts::disk::{files, names, stamps};
use crate::checkouts::error::{CheckoutError, Context, Result};
use crate::checkouts::readiness::{self, Installs};
use crate::checkouts::repository::{Identity, Origin};
use crate::core::review::{Change, Changes};
use crate::core::{ChangeId, CopyId, Pinned, StepRef, TaskId};

/// Reading this much again takes git about as long as waiting for the next second does.
const WORTH_A_SECOND: u64 = 128 << 20;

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
    /// Its last commit is the unapplied work of the task that it starts from.
    pub has_inherited_work: bool,
}

/// What a new copy starts from.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// The repository that holds this directory.
    Directory(&'a Path),
    /// The unapplied result of a task in another copy.
    Task(&'a StepRef),
    Files(&'a Pinned),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reserving {
    /// For its first step, on the user's present files.
    First,
    /// For its first step, on exactly the files that this already has.
    Pinned,
    /// For a follow-up, after its files were cleared away.
    Again,
}

/// What a new copy takes over from the task that it starts from.
#[derive(Default)]
pub struct Inheritance {
    pub changes: Changes,
    pub change: ChangeId,
    pub ancestors: Vec<(TaskId, ChangeId)>,
    pub breaches: Vec<String>,
}

impl OpenCopy {
    /// `None` if the user's files have all of that task's work.
    pub fn bequeath(&mut self, task: &TaskId) -> Result<Option<Inheritance>> {
        let at = self.current_step(task)?;
        let step = &self.history.steps[at];
        let reading = self.reading()?;
        if !reading.has_work(step) {
            return Ok(None);
        }
        let mut changes = Changes::default();
        changes.adopt(&self.history.changes, &step.change);
        Ok(Some(Inheritance {
            changes,
            change: step.change.clone(),
            ancestors: reading.tasks_brought_by(task),
            breaches: self.protected_files_changed_by(step)?,
        }))
    }

    pub fn pinned_for(&self, copy: &CopyId, Pinned { base, files, .. }: &Pinned) -> Result<Inheritance> {
        let size = if base == files {
            ChangeSize::default()
        } else {
            ChangeSize::of(&self.repository.store.summary(base, files)?)
        };
        let mut history = History::default();
        let change = history
            .add_change(copy, Change { base: base.clone(), end: files.clone(), size, ..Change::default() });
        Ok(Inheritance { changes: history.changes, change, ..Inheritance::default() })
    }

    /// Takes the user's files as they stand, and lays out all of the copy but those files.
    pub fn reserve(&mut self, origin: &Origin, reserving: Reserving) -> Result<()> {
        let _exclusive = self.repository.lock_settled(origin)?;
        if reserving != Reserving::Pinned {
            origin.check_is_at_rest()?;
        }
        readiness::Siblings::check(&self.repository.git, &origin.root)?;
        self.folder.clear_copy()?;
        let copy = self.folder.copy();
        let git = self.repository.git.clone();
        // Git's own view of the user's work is gathered while the snapshot is taken.
        let (users, survey) = std::thread::scope(|scope| {
            let survey = scope.spawn(|| git_dirs::Survey::of(&git, origin));
            (self.repository.record_users_files(origin), survey.join())
        });
        let survey = survey.map_err(|_| CheckoutError::Failed("git could not be asked".into()))??;
        let users = users?;
        files::check_room(&self.folder.root, users.bytes)?;

        let current = self.history.last_step().change.clone();
        let change = match self.history.changes.get(&current) {
            None => self.history.add_change(&self.folder.id, Change::empty(users.snapshot.clone())),
            Some(_) if reserving == Reserving::Pinned => current,
            Some(_) => self.moved_onto(&users.snapshot)?,
        };
        let end = self.history.change(&change).end;
        if reserving != Reserving::Again {
            let step = self.history.last_step();
            step.change = change.clone();
            step.start = end.clone();
        }
        self.history.inherited = (end != users.snapshot).then_some(end);
        git_dirs::make_ours(origin, &survey, &self.folder, &self.repository.store)?;
        self.history.given = self.make_their_git(origin, &survey, &users)?;
        self.history.needs_a_new_git = false;
        if copy.join(".GIT").exists() {
            check_spellings(&users.listing.files)?;
        }
        users.listing.nested.iter().try_for_each(|directory| files::make_parents(&copy, directory))?;
        self.history.included.clear();
        for path in users.listing.included {
            copy_ignored(&origin.root, &copy, &path)?;
            let stamp = files::inspect(&copy.join(&path))?.map(|found| stamps::of_source(&found));
            self.history.included.insert(path, stamp);
        }
        self.history.identity = Some(Identity::of(origin, survey.head.clone())?);
        self.history.branch = Some(survey.branch);
        self.history.files = Files::Reserved { change, bytes: users.bytes };
        self.save()
    }

    /// Makes sure of the directory that a task starts in. It must be no link, which would take the sandbox elsewhere.
    pub fn enter(&mut self) -> Result<Reserved> {
        let is_new = self.history.files == Files::Absent;
        if is_new {
            self.reserve(&self.origin()?, Reserving::Again)?;
        } else if self.history.needs_a_new_git {
            self.mend_their_git()?;
        }
        self.describe_as_reserved(is_new)
    }

    pub fn describe_as_reserved(&self, is_new: bool) -> Result<Reserved> {
        let (copy, subdirectory) = (self.folder.copy(), &self.history.subdirectory);
        files::make_parents(&copy, subdirectory)?;
        let within = |root: &Path| names::text(&files::within(root, subdirectory)).map(str::to_owned);
        let has_inherited_work = self.history.inherited.is_some();
        Ok(Reserved {
            path: names::text(&copy)?.to_owned(),
            directory: within(&copy)?,
            made_for: within(Path::new(&self.history.repository.origin))?,
            is_new,
            has_uncommitted_work: self.history.given.has_users_work && !has_inherited_work,
            has_inherited_work,
        })
    }

    /// Writes the files of a reserved copy, and lets its last step start from them.
    pub fn fill(&mut self) -> Result<()> {
        let Files::Reserved { change, bytes } = self.history.files.clone() else { return Ok(()) };
        files::check_room(&self.folder.root, bytes)?;
        let end = self.history.change(&change).end;
        let (index, copy) = (self.folder.index(), self.folder.copy());
        let (git, origin) = (&self.repository.git, Path::new(&self.history.repository.origin));
        let (written, installs) = std::thread::scope(|scope| {
            let search = scope.spawn(|| Installs::find(git, origin));
            (self.repository.store.write_out(&end, &copy, &index), search.join())
        });
        let written_at = SystemTime::now();
        self.history.set_up = SetUp::default();
        self.history.leftovers = Leftovers::default();
        self.history.installs.clear();
        // A repository that has gone has no installs, and its task can still run.
        self.clone_installs(installs.ok().and_then(Result::ok).unwrap_or_default(), &written?)?;
        if bytes >= WORTH_A_SECOND {
            outdate_files(&index, written_at)?;
        }
        // DSH lists a turn's changed files with our git directory. With an index it reads only those.
        files::copy_with_time(&index, &self.folder.git_dir().join("index"))?;
        let step = self.history.last_step();
        step.change = change;
        step.start = end;
        self.carry_added_files_over()?;
        self.history.files = Files::Present;
        self.note_is_ready();
        self.save()
    }

    /// `listed` are the paths of the copy's snapshot.
    pub(super) fn clone_installs(&mut self, installs: Installs, listed: &[String]) -> Result<()> {
        files::check_room(&self.folder.root, installs.bytes)?;
        let cloned = installs.clone_into(&self.relocation(), listed, &self.repository.git.environment)?;
        self.history.leftovers.has_installs = !cloned.is_empty();
        self.history.installs.extend(cloned);
        self.history.python_projects = readiness::python::projects_among(listed.iter());
        Ok(())
    }

    /// Whatever is written in its installs from now on is an agent's doing.
    pub(super) fn note_is_ready(&mut self) {
        self.history.ready_at = jiff::Timestamp::now().as_nanosecond();
    }

    /// For a copy whose git has just lost the index that knew of `git add --force`.
    pub(super) fn carry_added_files_over(&mut self) -> Result<()> {
        let Change { base, end, .. } = self.history.current();
        let edits = self.repository.store.edits(&base, &end)?.into_iter();
        self.history.carried_over = edits.filter(|edit| edit.old.is_none()).map(|edit| edit.path).collect();
        Ok(())
    }
}

/// Git reads again each file that is not at least a second older than its index.
fn outdate_files(index: &Path, written_at: SystemTime) -> Result<()> {
    let into_the_second =
        written_at.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().subsec_nanos();
    let next_second = written_at + Duration::from_millis(1020) - Duration::from_nanos(into_the_second.into());
    std::thread::sleep(next_second.duration_since(SystemTime::now()).unwrap_or_default());
    fs::File::options()
        .write(true)
        .open(index)
        .and_then(|file| file.set_modified(next_second))
        .cannot("write", index)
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
