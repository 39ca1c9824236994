//! Claude Code, whose file only its own command changes safely while it runs.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use super::files::{parse_object, save};
use super::launcher::{Launcher, SERVER, VARIABLES};

pub fn add_arguments(launcher: &Launcher) -> Vec<String> {
    let start = ["mcp", "add", "--scope", "user", SERVER].map(Into::into).into_iter();
    let env = launcher.env.iter().flat_map(|(name, value)| ["--env".into(), format!("{name}={value}")]);
    start.chain(env).chain(["--".into(), launcher.command.clone()]).chain(launcher.args.clone()).collect()
}

pub fn write(file: &Path, text: &str, mut launcher: Launcher) -> Result<(), String> {
    // Parsed first, because Claude Code resets a file that it cannot read.
    let config = parse_object(text)?;
    let claude =
        Program::find("claude").ok_or("`claude` is not on PATH; install it, or run this without --write")?;
    if std::fs::read(file).is_ok_and(|bytes| bytes != text.as_bytes()) {
        // It cannot read UTF-16 either.
        save(file, text)?;
    }
    if let Some(old) = config["mcpServers"].get(SERVER) {
        let theirs = old["env"]
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, _)| !VARIABLES.contains(&name.as_str()));
        launcher.env.extend(theirs.filter_map(|(name, text)| Some((name.clone(), text.as_str()?.into()))));
        // Its `add` refuses a name that is taken.
        claude.run(&["mcp", "remove", "--scope", "user", SERVER].map(Into::into))?;
    }
    claude.run(&add_arguments(&launcher))
}

/// Returns whether there was an entry.
pub fn remove(text: &str) -> Result<bool, String> {
    if parse_object(text)?["mcpServers"].get(SERVER).is_none() {
        return Ok(false);
    }
    let claude =
        Program::find("claude").ok_or("`claude` is not on PATH; delete its \"dsh\" entry by hand")?;
    claude.run(&["mcp", "remove", "--scope", "user", SERVER].map(Into::into)).map(|()| true)
}

/// A client's own command.
struct Program(PathBuf);

impl Program {
    fn find(name: &str) -> Option<Self> {
        // `which` also finds the `.cmd` shims that npm installs on Windows.
        which::which(name).ok().map(Self)
    }

    fn run(&self, args: &[String]) -> Result<(), String> {
        let failed = |why: &str| format!("{} failed: {}", self.0.display(), why.trim());
        let output = std::process::Command::new(&self.0)
            .args(args)
            .stdin(Stdio::null())
            .output()
            .map_err(|error| failed(&error.to_string()))?;
        if output.status.success() {
            return Ok(());
        }
        Err(failed(&String::from_utf8_lossy(&[output.stderr, output.stdout].concat())))
    }
}
