//! A user's repository and a home, with the real git cut off from this machine's configuration.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::super::applying::{Applied, Attempt, Checking, Progress};
use super::super::disk::{files, platform};
use super::super::git::Environment;
use super::super::{CheckoutError, Checkouts, Conflicts, Reserved, Source};
use crate::api::{ApplyParams, Checkout, CheckoutState, DiffParams, FileChange, TaskDiff, UndoParams};
pub use crate::core::review::Refusal;
use crate::core::review::copy_life::Occasion;
use crate::core::{CopyId, StepRef, TaskId};

pub const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

/// Each path's kind and bytes.
pub type Tree = BTreeMap<String, (&'static str, Vec<u8>)>;

type Result<T> = std::result::Result<T, CheckoutError>;

/// The copies, by plain names. A copy's first task has the copy's own id.
pub struct Named(pub Checkouts);

pub fn step(copy: &str, task: &str) -> StepRef {
    StepRef { copy: CopyId::new(copy), task: TaskId::new(task) }
}

fn texts(ids: Vec<impl ToString>) -> Vec<String> {
    ids.iter().map(ToString::to_string).collect()
}

impl Named {
    pub fn create(&self, id: &str, cwd: &Path) -> Result<Reserved> {
        let reserved = self.reopen(id).or_else(|_| self.reserve(id, id, Source::Directory(cwd)))?;
        self.begin(id, id, false).map(|()| reserved)
    }

    pub fn reserve(&self, id: &str, task: &str, source: Source) -> Result<Reserved> {
        self.0.reserve(&step(id, task), source)
    }

    pub fn reopen(&self, id: &str) -> Result<Reserved> {
        self.0.reopen(&CopyId::new(id))
    }

    /// The step is sealed at once. What a test writes afterwards is found by the next look.
    pub fn begin(&self, id: &str, task: &str, joins: bool) -> Result<()> {
        self.0.begin(&step(id, task), joins, Vec::new())?;
        self.0.seal(&step(id, task)).map(drop)
    }

    pub fn describe(&self, id: &str, task: &str) -> Checkout {
        self.0.standing(&step(id, task)).checkout
    }

    pub fn state(&self, id: &str) -> CheckoutState {
        self.describe(id, id).state
    }

    pub fn diff(&self, id: &str, params: &DiffParams) -> Result<TaskDiff> {
        self.0.diff(&CopyId::new(id), params)
    }

    pub fn changes(&self, id: &str) -> Result<Vec<FileChange>> {
        Ok(self
            .diff(id, &DiffParams { task_id: self.latest(id), stat: true, ..DiffParams::default() })?
            .files)
    }

    pub fn diff_all(&self, id: &str) -> Result<TaskDiff> {
        self.diff(id, &DiffParams { task_id: self.latest(id), ..DiffParams::default() })
    }

    pub fn apply(&self, id: &str, params: &ApplyParams) -> Result<Applied> {
        let candidate = self.0.candidate(&step(id, &params.task_id), params, Checking::default())?;
        match self.0.apply(&[candidate.into()], params, &Progress::default())? {
            Attempt::Done(mut results) => Ok(results.remove(0)?),
            Attempt::CheckFirst(_) => panic!("there is no check"),
        }
    }

    pub fn apply_all(&self, id: &str) -> Result<Vec<FileChange>> {
        Ok(self.apply(id, &applying(&self.latest(id)))?.files)
    }

    pub fn undo(&self, id: &str, params: &UndoParams) -> Result<Vec<FileChange>> {
        self.0.undo(&CopyId::new(id), params)
    }

    pub fn rebase(&self, id: &str) -> Result<Conflicts> {
        self.0.rebase(&CopyId::new(id))
    }

    /// As `dsh-rpc clean` does.
    pub fn tidy(&self, id: &str, dry_run: bool) -> Result<bool> {
        self.0.tidy(&CopyId::new(id), Occasion { is_asked_for: true, ..Occasion::default() }, dry_run)
    }

    pub fn discard(&self, id: &str) -> Result<()> {
        self.0.discard(&CopyId::new(id))
    }

    pub fn forget(&self, id: &str) -> Result<()> {
        self.0.forget(&CopyId::new(id))
    }

    pub fn path_of(&self, id: &str) -> PathBuf {
        self.0.path_of(&CopyId::new(id))
    }

    pub fn ids(&self) -> Vec<String> {
        texts(self.0.ids())
    }

    pub fn tasks_of(&self, id: &str) -> Vec<String> {
        texts(self.0.tasks_of(&CopyId::new(id)))
    }

    pub fn awaiting_review(&self, id: &str) -> Vec<String> {
        texts(self.0.awaiting_review(&CopyId::new(id)))
    }

    pub fn latest(&self, id: &str) -> String {
        self.tasks_of(id).pop().unwrap_or_default()
    }
}

pub fn applying(task: &str) -> ApplyParams {
    ApplyParams { task_id: task.into(), ..ApplyParams::default() }
}

pub fn undoing(task: &str) -> UndoParams {
    UndoParams { task_id: task.into(), force: false }
}

pub struct World {
    pub top: PathBuf,
    pub repo: PathBuf,
    pub checkouts: Named,
    environment: Environment,
    _keep: tempfile::TempDir,
}

impl World {
    /// A repository with no commit.
    pub fn empty() -> Self {
        let keep = tempfile::tempdir().unwrap();
        let top = crate::paths::real(keep.path()).unwrap();
        let config = "[user]\nname = 测试\nemail = t@example.com\n[init]\ndefaultBranch = main\n\
                      [protocol \"file\"]\nallow = always\n[maintenance]\nauto = false\n";
        write(&top, "gitconfig", config);
        let kept =
            ["PATH", "SYSTEMROOT"].map(|name| (name.into(), std::env::var_os(name).unwrap_or_default()));
        let own = [
            ("HOME", top.clone()),
            ("GIT_CONFIG_GLOBAL", top.join("gitconfig")),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("GIT_CEILING_DIRECTORIES", top.clone()),
        ];
        let environment: Environment =
            kept.into_iter().chain(own.map(|(name, value)| (name.into(), value.into()))).collect();
        let checkouts = Named(Checkouts::with_environment(top.join("主目录/checkouts"), environment.clone()));
        let world = Self { repo: top.join("我的 repo"), top, checkouts, environment, _keep: keep };
        world.git(&world.top, &["init", "--template=", "我的 repo"]);
        world
    }

    pub fn with(files: &[(&str, &str)]) -> Self {
        let world = Self::empty();
        files.iter().for_each(|(path, text)| write(&world.repo, path, text));
        world.commit(&world.repo);
        world
    }

    /// Checkouts at `root`, with one variable changed.
    pub fn checkouts_with(&self, root: &Path, name: &str, value: &Path) -> Named {
        let others = self.environment.iter().filter(|(other, _)| other != name).cloned();
        Named(Checkouts::with_environment(
            root.to_owned(),
            others.chain([(name.into(), value.into())]).collect(),
        ))
    }

    pub fn git(&self, directory: &Path, args: &[&str]) -> String {
        let mut command = Command::new("git");
        command.env_clear().envs(self.environment.iter().cloned()).current_dir(directory);
        let output = command.args(args).output().unwrap();
        assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    pub fn commit(&self, directory: &Path) {
        self.git(directory, &["add", "--all"]);
        self.git(directory, &["commit", "--allow-empty", "--message", "work"]);
    }

    /// Makes the copy `t`.
    pub fn copy(&self) -> PathBuf {
        self.checkouts.create("t", &self.repo).unwrap().path.into()
    }

    pub fn changed(&self) -> Vec<String> {
        paths(self.checkouts.changes("t").unwrap())
    }

    pub fn apply(&self) -> Vec<String> {
        paths(self.checkouts.apply_all("t").unwrap())
    }

    /// Expects a conflict that changes nothing.
    pub fn conflicts(&self) -> Vec<String> {
        let before = tree(&self.repo);
        let outcome = self.checkouts.apply_all("t");
        assert_eq!(tree(&self.repo), before);
        let Err(CheckoutError::Refused(Refusal::Conflict(files))) = outcome else { panic!("{outcome:?}") };
        files
    }

    /// Checks that the patch, and then `apply`, each make the user's files the same as the copy's.
    pub fn round_trip(&self, copy: &Path) {
        let wanted = tree(copy);
        let patch = self.checkouts.diff_all("t").unwrap().patch;
        if !patch.is_empty() {
            let twin = self.top.join("twin");
            duplicate(&self.repo, &twin);
            write(&self.top, "patch", patch);
            self.git(&twin, &["apply", "../patch"]);
            assert_eq!(tree(&twin), wanted, "after git apply");
            fs::remove_dir_all(twin).unwrap();
        }
        self.apply();
        assert_eq!(tree(&self.repo), wanted);
        assert_eq!(self.changed(), [""; 0]);
    }
}

pub fn paths(changes: Vec<FileChange>) -> Vec<String> {
    changes.into_iter().map(|change| change.path).collect()
}

pub fn write(root: &Path, path: &str, bytes: impl AsRef<[u8]>) {
    let path = root.join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

pub fn read(root: &Path, path: &str) -> String {
    fs::read_to_string(root.join(path)).unwrap()
}

pub fn remove(root: &Path, path: &str) {
    files::remove(&root.join(path)).unwrap();
}

pub fn link(root: &Path, path: &str, target: impl AsRef<Path>) {
    let (path, target) = (root.join(path), target.as_ref());
    platform::make_link(target.to_str().unwrap(), &path, target.is_absolute() && target.is_dir()).unwrap();
}

pub fn chmod(root: &Path, path: &str, mode: u32) {
    let path = root.join(path);
    fs::set_permissions(&path, platform::permissions(&path.metadata().unwrap(), mode)).unwrap();
}

/// Everything under `root` but what is called `.git`.
pub fn tree(root: &Path) -> Tree {
    let (mut tree, mut pending) = (Tree::new(), vec![String::new()]);
    while let Some(prefix) = pending.pop() {
        for entry in fs::read_dir(root.join(&prefix)).unwrap().map(std::io::Result::unwrap) {
            let (path, found) =
                (format!("{prefix}{}", entry.file_name().display()), entry.metadata().unwrap());
            if entry.file_name() == ".git" {
                continue;
            } else if found.is_dir() {
                pending.push(path + "/");
            } else if found.is_symlink() {
                let target = fs::read_link(entry.path()).unwrap();
                tree.insert(path, ("link", target.into_os_string().into_encoded_bytes()));
            } else {
                let kind = if platform::mode(&found) & 0o100 == 0 { "file" } else { "program" };
                tree.insert(path, (kind, fs::read(entry.path()).unwrap()));
            }
        }
    }
    tree
}

fn duplicate(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(std::io::Result::unwrap) {
        let (kind, name) = (entry.file_type().unwrap(), entry.file_name());
        if kind.is_dir() {
            duplicate(&entry.path(), &to.join(name));
        } else if kind.is_symlink() {
            link(to, name.to_str().unwrap(), fs::read_link(entry.path()).unwrap());
        } else {
            fs::copy(entry.path(), to.join(name)).unwrap();
        }
    }
}
