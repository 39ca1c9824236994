//! Runs the user's git: never through a shell, and never with a window.

use std::ffi::{OsStr, OsString};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::thread;

use super::error::{CheckoutError, Context, Result};

pub type Environment = Arc<[(OsString, OsString)]>;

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

pub struct Git {
    program: PathBuf,
    environment: Environment,
}

impl Git {
    pub fn find(environment: &Environment) -> Result<Self> {
        let path =
            environment.iter().find(|(name, _)| name.eq_ignore_ascii_case("PATH")).map(|(_, value)| value);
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
        command.arg("-C").arg(directory).args(["-c", "core.fsmonitor=", "-c", "core.longpaths=true"]);
        #[cfg(windows)]
        {
            const CREATE_NO_WINDOW: u32 = 0x0800_0000;
            std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NO_WINDOW);
        }
        Call { command, input: Vec::new(), limit: u64::MAX }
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

    /// More output than this is `TooLarge`.
    pub fn limit(self, limit: u64) -> Self {
        Self { limit, ..self }
    }

    pub fn run(self) -> Result<Vec<u8>> {
        self.output()?.accept(&[0])
    }

    pub fn output(self) -> Result<Output> {
        let Self { mut command, input, limit } = self;
        let program = PathBuf::from(command.get_program());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().cannot("run", &program)?;
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let read = thread::scope(|scope| {
            if let Some(mut pipe) = child.stdin.take().filter(|_| !input.is_empty()) {
                scope.spawn(move || pipe.write_all(&input));
            }
            if let Some(mut pipe) = child.stderr.take() {
                let stderr = &mut stderr;
                scope.spawn(move || pipe.read_to_end(stderr));
            }
            // Past the limit the pipe is closed, which ends git.
            child
                .stdout
                .take()
                .map_or(Ok(0), |pipe| pipe.take(limit.saturating_add(1)).read_to_end(&mut stdout))
        });
        let status = child.wait().cannot("run", &program)?;
        if read.cannot("read from", &program)? as u64 > limit {
            return Err(CheckoutError::TooLarge { limit });
        }
        Ok(Output { code: status.code(), stdout, stderr: String::from_utf8_lossy(&stderr).into_owned() })
    }
}

/// The items of output made with `-z`.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split_inclusive(|byte| *byte == 0).map(|field| field.strip_suffix(&[0]).unwrap_or(field))
}
