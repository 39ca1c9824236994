//! Every copy under one directory: made, worked in, reviewed and removed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::copying::{Applied, Conflicts, OpenCopy, Reserved, Source};
use super::error::{CheckoutError, Context, Result};
use super::folder::{Folder, Record};
use super::git::{Environment, Git};
use super::history::{History, Parent, Step};
use super::origin::Origin;
use super::store::Store;
use super::{files, format_1, names};
use crate::api::{ApplyParams, Checkout, CheckoutState, DiffParams, FileChange, TaskDiff, UndoParams};

/// Calls block, and may come from any thread or process.
#[derive(Clone)]
pub struct Checkouts {
    pub(super) root: PathBuf,
    environment: Environment,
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

    /// From now on, the agent's commands in the copy look for programs on this `PATH` before DSH's.
    pub fn set_callers_path(&self, id: &str, path: &str) -> Result<()> {
        files::publish(&Folder::new(&self.root, id)?.callers_path(), path.as_bytes())
    }

    /// Reserves the copy `id` for `task`, with the user's files as they are now. `begin` writes them.
    pub fn reserve(&self, id: &str, task: &str, source: Source) -> Result<Reserved> {
        let (git, folder) = (self.git()?, Folder::new(&self.root, id)?);
        let mut step = Step { tasks: vec![task.into()], ..Step::default() };
        let is_scratch = matches!(source, Source::Scratch { .. });
        let (origin, record, parent) = match source {
            Source::Directory(cwd) => {
                let origin = Origin::containing(&git, cwd)?;
                let subdirectory = subdirectory(&origin, cwd)?;
                let record = Record { origin: names::text(&origin.root)?.to_owned(), subdirectory };
                (origin, record, None)
            }
            Source::Task { copy_id, task_id } | Source::Scratch { copy_id, task_id } => {
                let mut parent = self.open_live(copy_id)?;
                let at = parent.current_step(task_id)?;
                let Step { base, end, size, .. } = parent.history.steps[at].clone();
                let link = (base != end).then(|| Parent {
                    copy: copy_id.into(),
                    task: task_id.into(),
                    end: end.clone(),
                    base_before: None,
                });
                if link.is_some() {
                    parent.history.children.extend((!is_scratch).then(|| id.into()));
                    parent.save()?;
                    step = Step { start: end.clone(), base, end, size, ..step };
                }
                (parent.origin()?, parent.record, link)
            }
        };
        let lock = folder.lock()?;
        let history = History {
            object_format: origin.object_format.clone(),
            steps: vec![step],
            parent,
            is_scratch,
            ..History::default()
        };
        let mut copy = OpenCopy::new(git, folder, record, history, lock);
        let made =
            copy.folder.save_record(&copy.record).and_then(|()| copy.save()).and_then(|()| copy.enter());
        made.inspect_err(|_| drop(files::remove(&copy.folder.path)))
    }

    /// Reserves the copy again, if its files have been cleared away, for a follow-up.
    pub fn reopen(&self, id: &str) -> Result<Reserved> {
        self.open_live(id)?.enter()
    }

    /// Writes the copy's files if need be, and starts the step of `task`, unless it `joins` the last one.
    pub fn begin(&self, id: &str, task: &str, joins: bool) -> Result<()> {
        self.open_live(id)?.begin(task, joins)
    }

    /// Ends the step of `task`, unless a later task has done so.
    pub fn seal(&self, id: &str, task: &str) -> Result<()> {
        self.open_live(id)?.current_step(task).map(drop)
    }

    pub fn diff(&self, id: &str, params: &DiffParams) -> Result<TaskDiff> {
        self.open_live(id)?.diff(params)
    }

    pub fn apply(&self, id: &str, params: &ApplyParams) -> Result<Applied> {
        let applied = self.open_live(id)?.apply(params)?;
        if !params.dry_run && !applied.files.is_empty() {
            self.tell_relatives(id, &params.task_id, true);
        }
        Ok(applied)
    }

    pub fn undo(&self, id: &str, params: &UndoParams) -> Result<Vec<FileChange>> {
        let (files, applied_as) = self.open(id)?.undo(params)?;
        self.tell_relatives(id, &applied_as, false);
        Ok(files)
    }

    pub fn rebase(&self, id: &str) -> Result<Conflicts> {
        self.open_live(id)?.rebase_if_pending()
    }

    /// Deletes the copy, with whatever it holds.
    pub fn discard(&self, id: &str) -> Result<()> {
        let folder = Folder::new(&self.root, id)?;
        match self.open(id) {
            Ok(mut copy) => copy.discard(),
            Err(_) if !folder.path.exists() => Ok(()),
            // A copy whose records are damaged must still be removable.
            Err(_) => folder.set_discarded(true).and_then(|()| folder.remove_copy()),
        }
    }

    /// Removes the files unless they hold unapplied work. True if there are now none.
    pub fn tidy(&self, id: &str, dry_run: bool) -> Result<bool> {
        self.open(id)?.tidy(dry_run)
    }

    /// Migrates an old copy, and finishes an apply that was cut short. If the user's later edits are in
    /// the way of that, it is taken back.
    pub fn settle(&self, id: &str) -> Result<()> {
        let folder = Folder::new(&self.root, id)?;
        if folder.is_discarded() || folder.history()?.is_some_and(|history| history.journal.is_none()) {
            return Ok(());
        }
        let mut copy = self.open(id)?;
        copy.record_end()?;
        let Some(task_id) = copy.take_back_from_the_users_files()? else { return Ok(()) };
        drop(copy);
        match self.apply(id, &ApplyParams { task_id, ..ApplyParams::default() }) {
            Err(
                CheckoutError::Conflict { .. }
                | CheckoutError::Unresolved { .. }
                | CheckoutError::Moved { .. },
            ) => Ok(()),
            applied => applied.map(drop),
        }
    }

    /// How the copy stands for `task`. This runs no git and takes no lock, like the methods after it.
    pub fn describe(&self, id: &str, task: &str) -> Checkout {
        let (folder, history) = self.peek(id).unzip();
        let history = history.unwrap_or_default();
        let step = history.steps.get(history.step_of(id, task)).cloned().unwrap_or_default();
        let is_applying = history.journal.is_some_and(|journal| !journal.is_in_the_copy);
        let state = match folder {
            Some(_) if is_applying => CheckoutState::Applying,
            Some(folder) if !folder.is_discarded() && step.is_applied => CheckoutState::Applied,
            Some(folder) if !folder.is_discarded() => CheckoutState::Open,
            _ => CheckoutState::Discarded,
        };
        let copy = self.path_of(id);
        let ignored = history.ignored.iter().map(|path| copy.join(path).to_string_lossy().into()).collect();
        Checkout {
            path: copy.to_string_lossy().into(),
            state,
            unapplied: step.size,
            ignored,
            files: step.end,
        }
    }

    /// Whether `task` is reviewed by the copy as it stands, and not by a snapshot.
    pub fn is_latest(&self, id: &str, task: &str) -> bool {
        self.peek(id).is_none_or(|(_, history)| history.step_of(id, task) == history.last())
    }

    /// The tasks that have worked in the copy. For those of 0.6.0 it gives the copy's id, with which the first one's starts.
    pub fn tasks_of(&self, id: &str) -> Vec<String> {
        self.peek(id).into_iter().flat_map(|(_, history)| history.steps).flat_map(|step| step.tasks).collect()
    }

    /// The tasks whose changes an apply of `task` would bring, oldest first. They include those of its own step.
    pub fn tasks_brought_by(&self, id: &str, task: &str) -> Vec<String> {
        let Some((_, history)) = self.peek(id) else { return Vec::new() };
        let at = history.step_of(id, task);
        let Some(own) = history.steps.get(at) else { return Vec::new() };
        let parent = history
            .parent
            .as_ref()
            .filter(|parent| own.first == 0 && history.applies.is_empty() && parent.base_before.is_none());
        let of_the_parent = parent.map(|parent| self.tasks_brought_by(&parent.copy, &parent.task));
        let earlier = history.steps[..at].iter().skip(own.first).filter(|step| step.is_pending());
        let here = earlier.chain([own]).flat_map(|step| step.tasks.clone());
        of_the_parent.into_iter().flatten().chain(here).collect()
    }

    /// The latest task after `task` that has unapplied changes of its own.
    pub fn later_work(&self, id: &str, task: &str) -> Option<String> {
        let (_, history) = self.peek(id)?;
        let mut later = history.steps.iter().skip(history.step_of(id, task) + 1);
        later.rfind(|step| step.is_pending() && step.start != step.end)?.tasks.last().cloned()
    }

    pub fn has_installs(&self, id: &str) -> bool {
        self.peek(id).is_some_and(|(_, history)| history.has_installs || history.set_up_with.is_some())
    }

    /// Those of `tasks_of` whose changes await a decision.
    pub fn awaiting_review(&self, id: &str) -> Vec<String> {
        let Some((folder, history)) =
            self.peek(id).filter(|(folder, history)| !folder.is_discarded() && !history.is_scratch)
        else {
            return Vec::new();
        };
        if folder.path.join("base.json").exists() && !history.steps.iter().all(|step| step.is_applied) {
            return vec![id.into()];
        }
        history.awaiting_review().filter_map(|step| step.tasks.last().cloned()).collect()
    }

    pub fn half_applied(&self) -> Vec<String> {
        self.ids().into_iter().filter(|id| self.describe(id, "").state == CheckoutState::Applying).collect()
    }

    pub fn path_of(&self, id: &str) -> PathBuf {
        self.root.join(id).join("copy")
    }

    pub fn ids(&self) -> Vec<String> {
        let entries = files::list(&self.root).unwrap_or_default();
        let names = entries.iter().filter_map(|entry| entry.file_name().into_string().ok());
        let mut ids: Vec<_> =
            names.filter(|id| Folder::new(&self.root, id).is_ok_and(|it| it.path.is_dir())).collect();
        ids.sort();
        ids
    }

    /// Drops all that is stored about a copy that no task refers to, unless a task has changed files in it.
    pub fn forget(&self, id: &str) -> Result<()> {
        let folder = Folder::new(&self.root, id)?;
        let is_scratch = folder.history()?.is_some_and(|history| history.is_scratch);
        if folder.record()?.is_some() && !is_scratch && !self.tidy(id, false)? {
            return Ok(());
        }
        let _lock = folder.lock()?;
        files::remove(&folder.path)
    }

    /// Gives back the space of the snapshots that no copy needs.
    pub fn collect_garbage(&self) -> Result<()> {
        let stores = files::list(&self.root.join(Folder::STORES)).unwrap_or_default();
        let mut needed: HashMap<_, Vec<String>> = HashMap::new();
        for id in self.ids() {
            let folder = Folder::new(&self.root, &id)?;
            if let Some((record, history)) = folder.record()?.zip(folder.history()?) {
                needed.entry(folder.store_path(&record, &history)).or_default().extend(history.objects());
            }
        }
        for path in stores.iter().map(std::fs::DirEntry::path) {
            // A copy that is being reserved just now has written the index.
            let last_use =
                path.join("index").metadata().or_else(|_| path.metadata()).and_then(|it| it.modified());
            let is_idle =
                last_use.cannot("read", &path)?.elapsed().is_ok_and(|age| age.as_secs() > 24 * 60 * 60);
            match needed.remove(&path) {
                Some(kept) => Store::at(self.git()?, path).collect_garbage(kept.into_iter())?,
                None if is_idle => files::remove(&path.join("HEAD")).and_then(|()| files::remove(&path))?,
                None => {}
            }
        }
        Ok(())
    }

    /// What all the copies and their snapshots take.
    pub fn bytes_on_disk(&self) -> u64 {
        files::walk(&self.root, |_| true)
            .filter_map(|entry| entry.metadata().ok())
            .map(|found| found.len())
            .sum()
    }

    pub(super) fn peek(&self, id: &str) -> Option<(Folder, History)> {
        let folder = Folder::new(&self.root, id).ok().filter(|folder| folder.path.exists())?;
        let history = folder.history().ok().flatten().unwrap_or_else(|| format_1::outline(&folder));
        Some((folder, history))
    }

    fn open(&self, id: &str) -> Result<OpenCopy> {
        OpenCopy::load(self.git()?, Folder::new(&self.root, id)?)
    }

    pub(super) fn open_live(&self, id: &str) -> Result<OpenCopy> {
        Some(self.open(id)?).filter(|copy| !copy.folder.is_discarded()).ok_or(CheckoutError::Discarded)
    }

    pub(super) fn git(&self) -> Result<Git> {
        match self.git.get() {
            Some(git) => Ok(git.clone()),
            None => Git::find(&self.environment).map(|git| self.git.get_or_init(|| git).clone()),
        }
    }
}

pub(super) fn subdirectory(origin: &Origin, cwd: &Path) -> Result<String> {
    let real = |path: &Path| crate::paths::real(path).cannot("find", path);
    let (root, real_cwd) = (real(&origin.root)?, real(cwd)?);
    let inside =
        real_cwd.strip_prefix(root).map_err(|_| CheckoutError::NotARepository(cwd.display().to_string()))?;
    inside.iter().map(|name| Ok(format!("{}/", names::text(Path::new(name))?))).collect()
}
