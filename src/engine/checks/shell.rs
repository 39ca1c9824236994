//! Has the host run one command in its sandbox.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::core::gates::{Blockage, End, Run, cmd, output, sign_of_blockage};
use crate::engine::blocking::blocking;
use crate::host::Host;
use crate::host::calls::{Confinement, Finished, RunCommand, StopCommand};

/// DSH kills a command that has ignored a stop for three seconds.
const LONGEST_STOP: Duration = Duration::from_secs(10);
/// What a shell reports of a command that was killed.
const KILLED: i32 = 137;
/// It fails, and prints the cause, where a process cannot start a child with pipes.
const TRY_PIPES: &str = r#"node -e "require('child_process').execFileSync(process.execPath,['-v'])""#;
const TRIAL_MS: u64 = 30_000;

#[derive(Clone)]
pub struct Invocation<'a> {
    pub command: &'a str,
    /// A check fails at any failing line or part of a pipeline. Other tools' set-ups are not written for that.
    pub is_a_check: bool,
    /// Statements in DSH's own shell, which set the command's variables.
    pub prelude: &'a str,
    pub directory: &'a str,
    pub variables: BTreeMap<&'a str, &'a str>,
    pub confinement: Confinement<'a>,
    /// What the person would have to trust, if that would cover this run.
    pub trustable: Option<&'a str>,
    pub timeout_ms: u64,
}

impl<'a> Invocation<'a> {
    /// A short command of the bridge's own, which finds out what the sandbox allows.
    pub fn trial(
        command: &'a str,
        prelude: &'a str,
        directory: &'a str,
        confinement: Confinement<'a>,
    ) -> Self {
        Self {
            command,
            is_a_check: false,
            prelude,
            directory,
            variables: BTreeMap::new(),
            confinement,
            trustable: None,
            timeout_ms: TRIAL_MS,
        }
    }
}

pub struct Shell {
    pub host: Host,
    /// How long the host may take to start a command.
    pub patience_ms: u64,
}

/// A command must not outlast the call that waits for it.
struct StopOnDrop<'a>(&'a Host, &'a str);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.tell(&StopCommand(self.1));
    }
}

/// A run, and what in it points to the sandbox.
struct Attempt {
    run: Run,
    sign: Option<&'static str>,
}

impl Shell {
    pub async fn run(&self, invocation: Invocation<'_>, stop: &CancellationToken) -> Run {
        let Attempt { run, sign } = self.attempt(&invocation, stop).await;
        let Some(sign) = sign else { return run };
        // A project's own failure can look the same, and then the sandbox lets this through.
        let Invocation { prelude, directory, confinement, .. } = invocation.clone();
        if self.try_pipes(prelude, directory, confinement, stop).await.has_passed() {
            return run;
        }
        let blockage = Blockage { sign: sign.into(), repository: invocation.trustable.map(Into::into) };
        Run { end: if stop.is_cancelled() { End::Stopped } else { End::Blocked(blockage) }, ..run }
    }

    pub async fn try_pipes(
        &self,
        prelude: &str,
        directory: &str,
        confinement: Confinement<'_>,
        stop: &CancellationToken,
    ) -> Run {
        self.attempt(&Invocation::trial(TRY_PIPES, prelude, directory, confinement), stop).await.run
    }

    async fn attempt(&self, invocation: &Invocation<'_>, stop: &CancellationToken) -> Attempt {
        let finished = match self.start_and_wait(invocation, stop).await {
            Ok(finished) => finished,
            Err(run) => return Attempt { run, sign: None },
        };
        // A copy's own path is long, and says nothing.
        let mut spellings = Vec::new();
        if invocation.confinement.root.is_some() {
            spellings.extend(url::Url::from_directory_path(invocation.directory).map(String::from));
            spellings.push(Path::new(invocation.directory).join("").to_string_lossy().into());
        }
        let command = invocation.command.to_owned();
        blocking(move || read(finished, &command, &spellings)).await
    }

    async fn start_and_wait(
        &self,
        invocation: &Invocation<'_>,
        stop: &CancellationToken,
    ) -> Result<Finished, Run> {
        let Invocation { command, is_a_check, prelude, directory, timeout_ms, .. } = *invocation;
        let mut variables = invocation.variables.clone();
        // The command travels in a variable, so that nothing in it can change the script.
        let (script, command) = if cfg!(windows) {
            // A script of the project's may start PowerShell, whose default policy runs no file.
            variables.insert("PSExecutionPolicyPreference", "Bypass");
            let line = cmd::line_for(command).map_err(|why| Run::new(End::NotStarted(why)))?;
            (format!("{prelude}\n{}", include_str!("run.ps1")), line)
        } else {
            variables.insert("DSH_RPC_PRELUDE", prelude);
            let strictness = if is_a_check { include_str!("strict.sh") } else { "" };
            (format!("{strictness}{}", include_str!("run.sh")), command.into())
        };
        variables.insert("DSH_RPC_COMMAND", &command);
        if is_a_check {
            // Without it, suites watch for changes, write missing snapshots, or test a server that is already up.
            variables.insert("CI", "true");
        }
        let id = Uuid::new_v4().to_string();
        let mut reply =
            self.host.allowing(Duration::from_millis(timeout_ms) + LONGEST_STOP).call(&RunCommand {
                id: &id,
                script: &script,
                variables,
                directory,
                confinement: invocation.confinement,
                timeout_ms,
                patience_ms: self.patience_ms,
            });
        let stopper = StopOnDrop(&self.host, &id);
        match stop.run_until_cancelled(&mut reply).await {
            // A command that an unload has killed did not fail.
            Some(Ok(finished)) if !stop.is_cancelled() => Ok(finished),
            Some(Err(error)) if !stop.is_cancelled() => Err(Run::new(End::NotStarted(error.to_string()))),
            early_reply => {
                drop(stopper);
                let reply = match early_reply {
                    None => tokio::time::timeout(LONGEST_STOP, reply).await.ok(),
                    early => early,
                };
                let had_company = matches!(reply, Some(Ok(Finished { had_company: true, .. })));
                Err(Run { had_company, ..Run::new(End::Stopped) })
            }
        }
    }
}

/// `spellings` are taken out of the output.
fn read(finished: Finished, command: &str, spellings: &[String]) -> Attempt {
    let Finished { exit_code, timed_out, had_company, was_confined, output: printed } = finished;
    let text = output::plain(&spellings.iter().fold(printed, |text, path| text.replace(path, "")));
    // Windows has exit codes of 32 bits without a sign.
    let mut code = exit_code.map_or(KILLED, |code| code as i32);
    if cfg!(windows) {
        code = cmd::exit_code(command, code, &text);
    }
    let end = if timed_out { End::TimedOut } else { End::Exited(code) };
    let run = Run {
        output: output::tail(&text).into(),
        excerpt: output::excerpt(&text),
        had_company,
        ..Run::new(end)
    };
    Attempt { run, sign: if was_confined { sign_of_blockage(code, &text) } else { None } }
}

/// The prelude of a command that runs in the user's own directory.
pub fn prelude_for(callers_path: Option<&str>) -> String {
    callers_path.map(|path| crate::shell::Shell::NATIVE.prepend("PATH", path) + "; ").unwrap_or_default()
}
