//! Shows long output in the pager that the user has chosen for git.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::home::env;

/// Returns false if the text fits the screen, or if no pager ran. The caller then prints it.
pub fn show(text: &str) -> bool {
    if text.lines().count() < console::Term::stdout().size().0.into() {
        return false;
    }
    // The repository's own settings are left out, since a task may have written them.
    let of_git = || {
        let printed = Command::new("git").args(["config", "--global", "core.pager"]).output().ok()?.stdout;
        Some(String::from_utf8(printed).ok()?.trim().to_owned()).filter(|pager| !pager.is_empty())
    };
    let Some(pager) = env("GIT_PAGER")
        .or_else(of_git)
        .or_else(|| env("PAGER"))
        .or_else(|| which::which("less").ok().map(|_| "less".into()))
    else {
        return false;
    };
    let [shell, flag] = if cfg!(windows) { ["cmd", "/C"] } else { ["sh", "-c"] };
    let mut command = Command::new(shell);
    command.args([flag, &pager]).env("LESS", env("LESS").unwrap_or("FRX".into())).stdin(Stdio::piped());
    // Node has marked its own streams as not to be inherited, so they are handed over by name.
    command.stdout(std::io::stdout()).stderr(std::io::stderr());
    let Ok(mut child) = command.spawn() else { return false };
    // The user may leave the pager before it has read everything.
    let _ = child.stdin.take().map(|mut pipe| pipe.write_all(text.as_bytes()));
    child.wait().is_ok_and(|status| status.success())
}
