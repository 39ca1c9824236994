//! Starts a program outside this process's Windows job object, when that job lets no child leave.

use std::io::{self, Write};
use std::os::windows::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::json;

use super::error::{ClientError, ClientResult};
use super::starting::{BREAKAWAY_FROM_JOB, LONGEST_BOOT, LOOK_EVERY, NEW_GROUP_WITHOUT_WINDOW};

const SCRIPT: &str = include_str!("outside_job.ps1");

/// Finds out by trying, with a program that does nothing.
pub fn forbids_leaving() -> bool {
    let mut trial = Command::new("cmd.exe");
    trial.args(["/d", "/c", "exit"]).stdin(Stdio::null()).stdout(Stdio::null());
    let ran = trial.creation_flags(NEW_GROUP_WITHOUT_WINDOW | BREAKAWAY_FROM_JOB).status();
    ran.is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
}

pub fn start_outside(command: &Command) -> io::Result<()> {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    // Neither a path nor a profile's name can hold a quote.
    let command_line: Vec<_> = words.map(|word| format!("\"{}\"", word.display())).collect();
    let variables =
        std::env::vars_os().map(|(name, value)| format!("{}={}", name.display(), value.display()));
    let request = json!({"commandLine": command_line.join(" "), "variables": variables.collect::<Vec<_>>()});

    let mut powershell = Command::new("powershell.exe");
    powershell
        .args(["-NoProfile", "-NonInteractive", "-Command", SCRIPT])
        .creation_flags(NEW_GROUP_WITHOUT_WINDOW);
    let mut child = powershell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    // On stdin, because the variables hold keys, and anyone can read a command line.
    child.stdin.take().map_or(Ok(()), |mut input| input.write_all(request.to_string().as_bytes()))?;
    if child.wait()?.success() { Ok(()) } else { Err(io::Error::other("WMI did not start the program")) }
}

/// A program that WMI has started gives no word of its own.
pub async fn wait_until(is_served: impl Fn() -> bool) -> ClientResult<()> {
    let deadline = Instant::now() + LONGEST_BOOT;
    while !is_served() {
        if Instant::now() > deadline {
            let why = "could not start DSH in the background; run `dsh-rpc start` in a terminal to see why";
            return Err(ClientError::Refused(why.into()));
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
    Ok(())
}
