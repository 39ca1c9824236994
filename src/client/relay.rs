//! Keeps a background host from dying with the program that wanted it.
//!
//! Some MCP clients end their server's whole process tree when they exit, and on Windows some put it
//! in a job object that does the same. So the host is started by `dsh-rpc start --here`, which runs
//! outside any job and exits as soon as the host is up, leaving the host nobody's descendant.

use std::io::{self, Read, Seek};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::error::{ClientError, ClientResult};
use super::starting::{LOOK_EVERY, detach};

/// How to run the CLI again.
#[derive(Clone, Debug)]
pub struct Relay {
    pub node: PathBuf,
    pub script: PathBuf,
}

impl Relay {
    /// Returns once `is_served`. The relay has a time limit of its own.
    pub async fn start_host(
        &self,
        profile: Option<String>,
        is_served: impl Fn() -> bool,
    ) -> ClientResult<()> {
        let failed = |error: io::Error| {
            ClientError::Refused(format!(
                "could not start DSH in the background: {}: {error}",
                self.node.display()
            ))
        };
        let mut complaints = tempfile::tempfile().map_err(failed)?;
        let mut command = Command::new(&self.node);
        command.arg(&self.script).args(["start", "--here"]);
        command.args(profile.map(|profile| format!("--profile={profile}")));
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(complaints.try_clone().map_err(failed)?);
        #[cfg(windows)]
        if super::job::forbids_leaving() && super::job::start_outside(&command).is_ok() {
            return super::job::wait_until(is_served).await;
        }
        let mut relay = detach(&mut command).map_err(failed)?;
        while relay.try_wait().map_err(failed)?.is_none() {
            tokio::time::sleep(LOOK_EVERY).await;
        }
        if is_served() {
            return Ok(());
        }
        let mut why = String::new();
        complaints.rewind().and_then(|()| complaints.read_to_string(&mut why)).map_err(failed)?;
        match why.trim().trim_start_matches("dsh-rpc: ") {
            // It was up, and has already gone again. The caller's request will say so.
            "" => Ok(()),
            why => Err(ClientError::Refused(why.into())),
        }
    }
}
