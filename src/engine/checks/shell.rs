//! Has the host run one command in its sandbox.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::core::gates::{Blockage, End, Run, cmd, output, sign_of_blockage};
use crate::engine::blocking::blocking;
use crate::host::Host;
use crate::host::calls::{Confinement, Finished, RunCommand, StopCommand};
use crate::text::one_line;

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

/// A run, and what went on around it.
pub struct Ran {
    pub run: Run,
    /// Its session called a tool meanwhile.
    pub session_was_active: bool,
    /// Where agents' commands were running meanwhile.
    pub agents_directories: Vec<String>,
    /// What in its output points to the sandbox.
    sign: Option<&'static str>,
}

impl Ran {
    fn of(run: Run) -> Self {
        Self { run, session_was_active: false, agents_directories: Vec::new(), sign: None }
    }
}

impl Shell {
    pub async fn run(&self, invocation: Invocation<'_>, stop: &CancellationToken) -> Ran {
        let mut ran = self.attempt(&invocation, stop).await;
        let Some(sign) = ran.sign else { return ran };
        // A project's own failure can look the same, and then the sandbox lets this through.
        let Invocation { prelude, directory, confinement, .. } = invocation;
        if !self.try_pipes(prelude, directory, confinement, stop).await.has_passed() {
            let blockage = Blockage { sign: sign.into(), repository: invocation.trustable.map(Into::into) };
            ran.run.end = if stop.is_cancelled() { End::Stopped } else { End::Blocked(blockage) };
        }
        ran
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

    /// Windows' sandbox opens a directory to commands file by file, on DSH's own thread, when the first one runs
    /// there. Files that are written afterwards inherit that. If this fails, the first real command says why.
    pub async fn grant_while_empty(&self, root: &Path, stop: &CancellationToken) {
        if cfg!(windows) {
            let root = root.to_string_lossy();
            let confinement = Confinement { root: Some(&root), ..Confinement::default() };
            self.attempt(&Invocation::trial("exit 0", "", &root, confinement), stop).await;
        }
    }

    async fn attempt(&self, invocation: &Invocation<'_>, stop: &CancellationToken) -> Ran {
        let finished = match self.start_and_wait(invocation, stop).await {
            Ok(finished) => finished,
            Err(ran) => return *ran,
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
    ) -> Result<Finished, Box<Ran>> {
        let Invocation { command, is_a_check, prelude, directory, timeout_ms, .. } = *invocation;
        let mut variables = invocation.variables.clone();
        // The command travels in a variable, so that nothing in it can change the script.
        let (script, command) = if cfg!(windows) {
            // A script of the project's may start PowerShell, whose default policy runs no file.
            variables.insert("PSExecutionPolicyPreference", "Bypass");
            let line = cmd::line_for(command).map_err(|why| Ran::of(Run::new(End::NotStarted(why))))?;
            (format!("{prelude}\n{}", include_str!("run.ps1")), cmd::announced(&line))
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
            Some(Err(error)) if !stop.is_cancelled() => {
                let why = error.to_string();
                Err(Ran { sign: sign_of_blockage(1, &why), ..Ran::of(Run::new(End::NotStarted(why))) }.into())
            }
            early_reply => {
                drop(stopper);
                let reply = match early_reply {
                    None => tokio::time::timeout(LONGEST_STOP, reply).await.ok(),
                    early => early,
                };
                let session_was_active = matches!(reply, Some(Ok(Finished { session_was_active: true, .. })));
                Err(Ran { session_was_active, ..Ran::of(Run::new(End::Stopped)) }.into())
            }
        }
    }
}

/// `spellings` are taken out of the output.
fn read(finished: Finished, command: &str, spellings: &[String]) -> Ran {
    let Finished {
        exit_code,
        timed_out,
        session_was_active,
        agents_directories,
        was_confined,
        output: printed,
    } = finished;
    let own_output = if cfg!(windows) { cmd::output_of_announced(&printed) } else { None };
    let has_started = !cfg!(windows) || own_output.is_some();
    let printed = own_output.unwrap_or(printed);
    let printed = spellings.iter().fold(printed, |text, path| text.replace(path, ""));
    let text = output::plain(&printed);
    // Windows has exit codes of 32 bits without a sign.
    let mut code = exit_code.map_or(KILLED, |code| code as i32);
    if cfg!(windows) {
        code = cmd::exit_code(command, code, &text);
    }
    let end = match (timed_out, has_started) {
        (true, _) => End::TimedOut,
        (false, true) => End::Exited(code),
        (false, false) => End::NotStarted(format!("cmd.exe did not start: {}", one_line(&text, 300))),
    };
    let mut run = Run { excerpt: output::excerpt(&text), ..Run::new(end) };
    run.report = run.exit_code().and_then(|_| output::report_in(&printed)).map(Arc::new);
    if run.exit_code().is_some_and(|code| code != 0) {
        run.output = output::failure_first(&text);
        run.whole_output = run.report.is_some().then(|| text.as_str().into());
    } else {
        run.output = output::tail(&text).into();
    }
    let sign = if was_confined { sign_of_blockage(code, &text) } else { None };
    Ran { run, session_was_active, agents_directories, sign }
}

/// The prelude of a command that runs in the user's own directory.
pub fn prelude_for(callers_path: Option<&str>) -> String {
    callers_path.map(|path| crate::shell::Shell::NATIVE.prepend("PATH", path) + "; ").unwrap_or_default()
}
