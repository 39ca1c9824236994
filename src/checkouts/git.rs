//! Runs the user's git: never through a shell, and never with a window.

use std::ffi::{OsStr, OsString};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use super::error::{CheckoutError, Context, Result};

pub type Environment = Arc<[(OsString, OsString)]>;

pub fn variable<'a>(environment: &'a Environment, name: &str) -> Option<&'a OsString> {
    environment.iter().find(|(given, _)| given.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

/// The first to have `GIT_CONFIG_GLOBAL`, and not to follow a `.gitignore` that is a link.
const OLDEST: (u32, u32) = (2, 32);

/// Any other `GIT_` variable may point at some other repository, as it does inside a hook.
const INHERITED: [&str; 5] = [
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
    "GIT_CEILING_DIRECTORIES",
    "GIT_EXEC_PATH",
];

const PATIENCE: Duration = Duration::from_secs(10 * 60);

#[derive(Clone)]
pub struct Git {
    program: PathBuf,
    pub environment: Environment,
}

impl Git {
    pub fn find(environment: &Environment) -> Result<Self> {
        let path = variable(environment, "PATH");
        // A `git.cmd` would be run by a shell, and a relative entry could name a task's file.
        let program = which::which_in_global(format!("git{}", std::env::consts::EXE_SUFFIX), path)
            .ok()
            .and_then(|mut found| found.find(|program| program.is_absolute()))
            .ok_or(CheckoutError::GitMissing)?;
        let git = Self { program, environment: environment.clone() };
        check_version(&String::from_utf8_lossy(&git.at(Path::new(".")).args(["version"]).run()?))?;
        Ok(git)
    }

    /// Git in one of the user's directories, with the user's configuration.
    pub fn at(&self, directory: &Path) -> Call {
        let inherited = self.environment.iter().filter(|(name, _)| {
            let name = name.to_string_lossy().to_ascii_uppercase();
            !name.starts_with("GIT_") || INHERITED.contains(&name.as_str())
        });
        let mut command = Command::new(&self.program);
        command.env_clear().envs(inherited.cloned()).env("LC_ALL", "C").env("GIT_OPTIONAL_LOCKS", "0");
        // A task that was not isolated may have written the repository's settings, which can name programs.
        command.env("GIT_ALLOW_PROTOCOL", "").args([
            "-c",
            "core.fsmonitor=",
            "-c",
            "core.hooksPath=/dev/null",
        ]);
        command.arg("-C").arg(directory).args(["-c", "core.longpaths=true"]);
        #[cfg(windows)]
        {
            const CREATE_NO_WINDOW: u32 = 0x0800_0000;
            std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NO_WINDOW);
        }
        Call { command, input: Vec::new(), limit: u64::MAX, patience: PATIENCE }
    }

    /// Git with a git directory of ours, and no configuration that could name a program.
    pub fn sealed(&self, git_dir: &Path, work_tree: &Path) -> Call {
        self.at(work_tree)
            .env("GIT_DIR", git_dir)
            .env("GIT_WORK_TREE", work_tree)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_ATTR_NOSYSTEM", "1")
    }
}

/// The start of the configuration of a git directory.
pub fn config_for(object_format: &str) -> String {
    match object_format {
        "sha1" => "[core]\nrepositoryformatversion = 0\n".to_owned(),
        format => format!("[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {format}\n"),
    }
}

pub fn check_version(printed: &str) -> Result<()> {
    let found = printed.trim().trim_start_matches("git version ");
    let mut numbers = found.split('.').map(|part| part.parse().unwrap_or(0));
    if (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)) >= OLDEST {
        return Ok(());
    }
    Err(CheckoutError::GitTooOld { found: found.to_owned(), needed: format!("{}.{}", OLDEST.0, OLDEST.1) })
}

pub struct Call {
    command: Command,
    input: Vec<u8>,
    limit: u64,
    pub patience: Duration,
}

pub struct Output {
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Output {
    pub fn accept(self, codes: &[i32]) -> Result<Vec<u8>> {
        match self.code {
            Some(code) if codes.contains(&code) => Ok(self.stdout),
            Some(code) => {
                Err(CheckoutError::Failed(format!("git exited with {code}: {}", self.stderr.trim())))
            }
            None => Err(CheckoutError::Failed("git was killed".to_owned())),
        }
    }
}

impl Call {
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    /// The input of a command that was given `-z`.
    pub fn paths(self, paths: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.input(paths.into_iter().map(|path| format!("{}\0", path.as_ref())).collect::<String>())
    }

    /// More output than this is `TooLarge`.
    pub fn limit(self, limit: u64) -> Self {
        Self { limit, ..self }
    }

    pub fn run(self) -> Result<Vec<u8>> {
        self.output()?.accept(&[0])
    }

    /// Output of one line, such as an id.
    pub fn line(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run()?).trim().to_owned())
    }

    /// For a conversation through its pipes. It has no time limit, so it must read only our own store.
    pub fn spawn(mut self) -> Result<Child> {
        let spawned = self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        spawned.cannot("run", Path::new(self.command.get_program()))
    }

    pub fn output(self) -> Result<Output> {
        let Self { mut command, input, limit, patience } = self;
        let program = PathBuf::from(command.get_program());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().cannot("run", &program)?;
        if let Some(mut pipe) = child.stdin.take().filter(|_| !input.is_empty()) {
            thread::spawn(move || pipe.write_all(&input));
        }
        // Past the limit the pipe is closed, which ends git.
        let (stdout, stderr) =
            (collect(child.stdout.take(), limit.saturating_add(1)), collect(child.stderr.take(), u64::MAX));
        let Ok((stdout, stderr)) =
            stdout.recv_timeout(patience).and_then(|it| Ok((it, stderr.recv_timeout(patience)?)))
        else {
            let _ = (child.kill(), child.wait());
            return Err(CheckoutError::Timeout(patience.as_secs() / 60));
        };
        let status = child.wait().cannot("run", &program)?;
        let stdout = stdout.cannot("read from", &program)?;
        if stdout.len() as u64 > limit {
            return Err(CheckoutError::TooLarge { limit });
        }
        Ok(Output {
            code: status.code(),
            stdout,
            stderr: String::from_utf8_lossy(&stderr.unwrap_or_default()).into_owned(),
        })
    }
}

/// Reads on a thread that nobody joins, since a child of git's may keep the pipe open.
fn collect(pipe: Option<impl Read + Send + 'static>, limit: u64) -> mpsc::Receiver<std::io::Result<Vec<u8>>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        let read = pipe.map_or(Ok(0), |pipe| pipe.take(limit).read_to_end(&mut bytes));
        sender.send(read.map(|_| bytes))
    });
    receiver
}

/// Git fails, or even crashes, on a file that is being rewritten as it reads. That file is then read again.
pub fn despite_rewrites<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    for pause in 0..12 {
        match attempt() {
            Err(CheckoutError::Failed(_)) => thread::sleep(Duration::from_millis(pause * 10)),
            other => return other,
        }
    }
    attempt()
}

/// The items of output made with `-z`.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split_inclusive(|byte| *byte == 0).map(|field| field.strip_suffix(&[0]).unwrap_or(field))
}
