//! Every copy under one directory: made, worked in, checked, reviewed and removed.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::applying::{Attempt, Candidate, Checking, Progress};
use super::check_directories::{self, CheckDirectory, Recipe, Subject, Surroundings};
use super::copies::{
    self, Conflicts, FileRequest, Folder, History, Inheritance, Inspection, OpenCopy, Outline, Reading,
    Reserved, Reserving, SetUpPlace, Sides, Source, Step,
};
use super::disk::files;
use super::error::{CheckoutError, Context, Result};
use super::git::{Environment, Git};
use super::repository::{Address, Journal, Origin, Repository};
use super::snapshots::FileEdit;
use super::{migrations, readiness};
use crate::api::{self, ApplyParams, Checkout, CheckoutState, DiffParams, FileChange, TaskDiff, UndoParams};
use crate::core::gates::Command;
use crate::core::review::copy_life::Contents;
use crate::core::review::{Refusal, Standing};
use crate::core::{CopyId, Snapshot, StepRef, TaskId};

/// Calls block, and may come from any thread or process.
#[derive(Clone)]
pub struct Checkouts {
    pub(super) root: PathBuf,
    pub(super) environment: Environment,
    git: Arc<OnceLock<Git>>,
}

impl Checkouts {
    pub fn at(root: PathBuf) -> Self {
        Self::with_environment(root, std::env::vars_os().collect())
    }

    pub(super) fn with_environment(root: PathBuf, environment: Environment) -> Self {
        // Git runs in other directories, and cannot read a `\\?\` path.
        let root = std::path::absolute(&root).unwrap_or(root);
        Self { root: crate::paths::plain(root), environment, git: Arc::default() }
    }

    /// The root of the repository that holds `cwd`.
    pub fn repository_of(&self, cwd: &Path) -> Result<PathBuf> {
        Ok(Origin::containing(&self.git()?, cwd)?.root)
    }

    /// What `dsh-rpc trust` names: the repository that holds `directory`, or else the directory itself.
    pub fn project_of(&self, directory: &Path) -> Result<PathBuf> {
        let directory = crate::paths::real(directory).cannot("find", directory)?;
        match self.repository_of(&directory) {
            // A task can write `core.worktree`, and have git name a repository that lies elsewhere.
            Ok(root) if directory.starts_with(&root) => Ok(root),
            Ok(_) | Err(CheckoutError::NotARepository(_) | CheckoutError::GitMissing) => Ok(directory),
            Err(error) => Err(error),
        }
    }

    /// A directory beside the copies, in which to find out what the sandbox allows there.
    pub fn trial_directory(&self) -> Result<PathBuf> {
        let directory = self.root.join(".trial");
        crate::home::create_private_dir(&directory).cannot("make the directory", &directory)?;
        Ok(directory)
    }

    pub fn path_of(&self, id: &CopyId) -> PathBuf {
        self.root.join(&**id).join("copy")
    }

    pub fn ids(&self) -> Vec<CopyId> {
        Folder::all(&self.root).into_iter().map(|folder| folder.id).collect()
    }

    pub(super) fn git(&self) -> Result<Git> {
        match self.git.get() {
            Some(git) => Ok(git.clone()),
            None => Git::find(&self.environment).map(|git| self.git.get_or_init(|| git).clone()),
        }
    }

    pub(super) fn folder(&self, id: &CopyId) -> Result<Folder> {
        let folder = Folder::new(&self.root, id)?;
        if migrations::is_due(&folder) {
            migrations::run(&self.git()?, &self.root)?;
        }
        Ok(folder)
    }

    pub(super) fn open(&self, id: &CopyId) -> Result<OpenCopy> {
        OpenCopy::load(self.git()?, self.folder(id)?)
    }

    /// For what needs the copy's files, or makes them again.
    fn open_live(&self, id: &CopyId) -> Result<OpenCopy> {
        let copy = self.open(id)?;
        if copy.folder.is_discarded() { Err(Refusal::Discarded.into()) } else { Ok(copy) }
    }

    pub(super) fn repository(&self, address: &Address) -> Result<Repository> {
        Repository::open(self.git()?, &self.root, address.clone())
    }
}

/// A task's work.
impl Checkouts {
    /// Reserves a copy for its first task, with the user's files as they are now. `begin` writes them.
    pub fn reserve(&self, step: &StepRef, source: Source) -> Result<Reserved> {
        let (git, folder) = (self.git()?, Folder::new(&self.root, &step.copy)?);
        let (origin, subdirectory, inheritance) = match source {
            Source::Directory(cwd) => {
                let origin = Origin::containing(&git, cwd)?;
                let subdirectory = origin.subdirectory(cwd)?;
                (origin, subdirectory, None)
            }
            Source::Task(parent) => {
                let mut copy = self.open(&parent.copy)?;
                let inheritance = copy.bequeath(&parent.task)?;
                (copy.origin()?, copy.history.subdirectory, inheritance)
            }
            Source::Files(pinned) => {
                let copy = self.open(&pinned.like)?;
                let inheritance = copy.pinned_for(&step.copy, pinned)?;
                (copy.origin()?, copy.history.subdirectory, Some(inheritance))
            }
        };
        let Inheritance { changes, change, ancestors, breaches } = inheritance.unwrap_or_default();
        let history = History {
            repository: Address::of(&origin)?,
            steps: vec![Step { tasks: vec![step.task.clone()], change, breaches, ..Step::default() }],
            subdirectory,
            changes,
            ancestors,
            ..History::default()
        };
        let lock = folder.lock()?;
        let mut copy = OpenCopy::new(git, folder, history, lock)?;
        let reserving = if matches!(source, Source::Files(_)) { Reserving::Pinned } else { Reserving::First };
        let made = copy.reserve(&origin, reserving).and_then(|()| copy.describe_as_reserved(true));
        made.inspect_err(|_| drop(files::remove(&copy.folder.path)))
    }

    /// Reserves the copy again, if its files have been cleared away, for a follow-up.
    pub fn reopen(&self, id: &CopyId) -> Result<Reserved> {
        self.open_live(id)?.enter()
    }

    /// From now on, the agent's commands in the copy look for programs on this `PATH` before DSH's.
    pub fn set_callers_path(&self, id: &CopyId, path: &str) -> Result<()> {
        files::write(&self.folder(id)?.callers_path(), path)
    }

    /// Writes the copy's files if need be, and starts the task's step, unless it `joins` the last one.
    pub fn begin(&self, step: &StepRef, joins: bool, protect: Vec<String>) -> Result<()> {
        let mut copy = self.open_live(&step.copy)?;
        copy.begin(&step.task, joins, protect)?;
        let checks = check_directories::folder_of(&self.root, &self.environment, &copy.history.repository);
        if !joins && files::is_directory(&copy.folder.copy().join(readiness::CACHE)) {
            readiness::seed_go_cache(&check_directories::first_directory(&checks), &copy.folder.copy());
        }
        Ok(())
    }

    /// `None` if `command` has already succeeded in the copy.
    pub fn begin_set_up(
        &self,
        id: &CopyId,
        command: &str,
        callers_path: Option<&str>,
        is_alone: bool,
    ) -> Result<Option<SetUpPlace>> {
        self.open_live(id)?.begin_set_up(command, callers_path, is_alone)
    }

    pub fn end_set_up(&self, id: &CopyId, passed: Option<String>, was_alone: bool) -> Result<()> {
        self.open_live(id)?.end_set_up(passed, was_alone)
    }

    /// Ends the task's step, and returns what that changed.
    pub fn seal(&self, step: &StepRef) -> Result<Vec<api::Change>> {
        self.open_live(&step.copy)?.seal(&step.task)
    }
}

/// Checking.
impl Checkouts {
    /// The files with which the task's step began.
    pub fn subject_before(&self, step: &StepRef) -> Result<Subject> {
        let copy = self.open(&step.copy)?;
        let reading = copy.reading()?;
        let own = reading.step(&step.task);
        Ok(copy.subject(reading.base_of(own)?, own.start.clone()))
    }

    /// The task's result as it stands, once the files that a check has `rewritten` have joined it.
    pub fn subject_after(
        &self,
        step: &StepRef,
        check: Option<&Command>,
        rewritten: &[FileEdit],
    ) -> Result<(Subject, Inspection)> {
        let mut copy = self.open(&step.copy)?;
        if copy.history.step_of(&step.copy, &step.task) == copy.history.last() {
            copy.take_in(rewritten)?;
        }
        let at = copy.current_step(&step.task)?;
        let own = &copy.history.steps[at];
        let subject = copy.subject(copy.reading()?.base_of(own)?, copy.history.change(&own.change).end);
        let (check, directory) = subject.start_of(check);
        let mut inspection =
            copies::inspect(&copy.repository.store, &subject.base, &subject.end, check, directory)?;
        inspection.protected = copy.protected_files_changed_by(own)?;
        Ok((subject, inspection))
    }

    /// For a task that works in the user's own files: a snapshot of the repository that holds `directory`, how
    /// that differs from the earlier snapshot `start`, and where `directory` lies in it.
    pub fn inspect_in_place(
        &self,
        directory: &Path,
        start: Option<&Snapshot>,
        check: &str,
        protects_files: bool,
    ) -> Result<(Snapshot, Inspection, String)> {
        let origin = Origin::containing(&self.git()?, directory)?;
        let subdirectory = origin.subdirectory(directory)?;
        let repository = self.repository(&Address::of(&origin)?)?;
        let _exclusive = repository.lock_settled(&origin)?;
        let files = repository.record_users_files(&origin)?.snapshot;
        let inspection = match start {
            Some(start) => match copies::inspect(&repository.store, start, &files, check, &subdirectory) {
                // `start` is pinned for only a day. A check can do without it, but `protect` cannot.
                Err(_) if !protects_files => Inspection::default(),
                inspected => inspected?,
            },
            None => repository.store.pin(&files).map(|()| Inspection::default())?,
        };
        Ok((files, inspection, subdirectory))
    }

    pub fn surroundings(&self, subject: Subject, recipe: Recipe) -> Result<Surroundings> {
        let repository = self.repository(&subject.repository)?;
        let origin = repository.origin()?;
        let listing = origin.list(&repository.git, &self.root)?;
        Surroundings::of(&repository, &origin, &listing, subject, recipe)
    }

    pub fn take_check_directory(&self, surroundings: Arc<Surroundings>) -> Result<CheckDirectory> {
        let address = &surroundings.subject.repository;
        let folder = check_directories::folder_of(&self.root, &self.environment, address);
        CheckDirectory::take(self.repository(address)?, &folder, surroundings)
    }

    /// What an agent has made in the copy that no apply brings, in words.
    pub fn left_behind(&self, id: &CopyId) -> Result<Vec<String>> {
        self.open(id)?.left_behind()
    }
}

/// Reviewing.
impl Checkouts {
    pub fn diff(&self, id: &CopyId, params: &DiffParams) -> Result<TaskDiff> {
        self.open(id)?.diff(params)
    }

    pub fn outline(&self, step: &StepRef) -> Result<Outline> {
        self.open(&step.copy)?.outline(&step.task)
    }

    pub fn sides(&self, id: &CopyId, file: &FileRequest) -> Result<Sides> {
        self.open(id)?.sides(file)
    }

    pub fn candidate(&self, step: &StepRef, params: &ApplyParams, checking: Checking) -> Result<Candidate> {
        self.open(&step.copy)?.into_candidate(&step.task, params, checking)
    }

    /// The candidates are all of one repository.
    pub fn apply(
        &self,
        candidates: &[Arc<Candidate>],
        params: &ApplyParams,
        progress: &Progress,
    ) -> Result<Attempt> {
        let Some(first) = candidates.first() else { return Ok(Attempt::Done(Vec::new())) };
        self.repository(&first.history.repository)?.apply(candidates, params, progress)
    }

    pub fn undo(&self, id: &CopyId, params: &UndoParams) -> Result<Vec<FileChange>> {
        self.open(id)?.undo(params)
    }

    pub fn try_undo(&self, step: &StepRef) -> Result<()> {
        self.open(&step.copy)?.try_undo(&step.task)
    }

    pub fn rebase(&self, id: &CopyId) -> Result<Conflicts> {
        self.open_live(id)?.rebase_if_pending()
    }
}

/// What is known without a look at the files. These take no lock, and tell what they can of a damaged copy.
impl Checkouts {
    fn read<T>(&self, id: &CopyId, read: impl FnOnce(&Reading) -> T) -> Option<T> {
        let folder = self.folder(id).ok()?;
        let history = folder.history().ok()??;
        Some(read(&Reading::new(&folder, &history, || self.git()).ok()?))
    }

    pub fn standing(&self, step: &StepRef) -> Standing {
        self.read(&step.copy, |reading| reading.standing(&step.task)).unwrap_or_else(|| {
            let state =
                if self.is_discarded(&step.copy) { CheckoutState::Discarded } else { CheckoutState::Open };
            let path = self.path_of(&step.copy).to_string_lossy().into();
            let checkout = Checkout {
                path,
                state,
                unapplied: Default::default(),
                ignored: Vec::new(),
                has_work_aside: false,
                problem: None,
            };
            Standing { checkout, end: None, applied_by: None }
        })
    }

    /// Whether it takes no further task.
    pub fn is_discarded(&self, id: &CopyId) -> bool {
        Folder::new(&self.root, id).map_or(true, |folder| folder.is_discarded() || !folder.path.exists())
    }

    /// Whether the task is reviewed by the copy as it stands, and not by a snapshot.
    pub fn is_latest(&self, step: &StepRef) -> bool {
        let is_last = |it: &Reading| it.history.step_of(&step.copy, &step.task) == it.history.last();
        self.read(&step.copy, is_last).unwrap_or(true)
    }

    /// Whether the task has begun a step whose end has not been recorded.
    pub fn is_unsealed(&self, step: &StepRef) -> bool {
        let is_open = |it: &Reading| {
            it.step(&step.task).is_open && it.step(&step.task).tasks.last() == Some(&step.task)
        };
        self.read(&step.copy, is_open).unwrap_or(false)
    }

    /// The tasks that have worked in the copy. A name may be only the start of a task's id.
    pub fn tasks_of(&self, id: &CopyId) -> Vec<TaskId> {
        self.read(id, |it| it.history.steps.iter().flat_map(|step| step.tasks.clone()).collect())
            .unwrap_or_default()
    }

    /// The tasks whose changes an apply of this one would bring, oldest first. They include those of its own step.
    pub fn tasks_brought_by(&self, step: &StepRef) -> Vec<TaskId> {
        let brought = self.read(&step.copy, |reading| reading.tasks_brought_by(&step.task));
        brought.into_iter().flatten().map(|(task, _)| task).collect()
    }

    /// The latest task after this one that has unapplied changes of its own.
    pub fn later_work(&self, step: &StepRef) -> Option<TaskId> {
        self.read(&step.copy, |reading| reading.later_work(&step.task))?
    }

    /// Those of `tasks_of` whose changes await a decision, and any whose step is not sealed.
    pub fn awaiting_review(&self, id: &CopyId) -> Vec<TaskId> {
        self.read(id, |reading| reading.awaiting_review()).unwrap_or_default()
    }

    pub fn contents(&self, id: &CopyId) -> Option<Contents> {
        self.read(id, |reading| reading.contents().ok())?
    }

    /// Whether an apply or an undo of any task of the copy's repository is under way, or was cut short.
    pub fn has_a_half_done_write(&self, id: &CopyId) -> bool {
        let journal = self.read(id, |reading| Journal::of(&reading.history.repository, &self.root));
        matches!(journal, Some(Ok(Some(_))))
    }

    /// The root of the user's repository.
    pub fn origin_of(&self, id: &CopyId) -> Option<String> {
        Some(self.folder(id).ok()?.history().ok()??.repository.origin)
    }

    /// Where in the repository its tasks start.
    pub fn subdirectory_of(&self, id: &CopyId) -> String {
        self.read(id, |reading| reading.history.subdirectory.clone()).unwrap_or_default()
    }

    /// Whether a turn has ended in the copy since the last look at it.
    pub fn is_unread(&self, id: &CopyId) -> bool {
        Folder::new(&self.root, id).is_ok_and(|folder| folder.mark_of_a_turn().exists())
    }

    /// Takes in what a turn that was no task's has written.
    pub fn look(&self, id: &CopyId) -> Result<()> {
        let mut copy = self.open(id)?;
        let _ = std::fs::remove_file(copy.folder.mark_of_a_turn());
        copy.look().map(drop)
    }
}
