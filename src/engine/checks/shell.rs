//! Has the host run one command in its sandbox.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::core::gates::{End, Order, Run, output};
use crate::engine::blocking::blocking;
use crate::host::Host;
use crate::host::calls::{Finished, RunCommand, StopCommand};

/// The command itself travels in a variable, so that nothing in it can change the script.
const SCRIPT: &str = if cfg!(windows) { include_str!("run.ps1") } else { include_str!("run.sh") };
/// DSH kills a command that has ignored a stop for three seconds.
const LONGEST_STOP: Duration = Duration::from_secs(10);
/// What a shell reports of a command that was killed.
const KILLED: i32 = 137;

pub struct Invocation<'a> {
    pub command: &'a str,
    pub directory: &'a str,
    /// The root of the copy that it runs in.
    pub copy: Option<&'a str>,
    pub variables: BTreeMap<&'a str, &'a str>,
}

/// A command must not outlast the call that waits for it.
struct StopOnDrop<'a>(&'a Host, &'a str);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.tell(&StopCommand(self.1));
    }
}

pub async fn run(
    host: &Host,
    order: &Order,
    invocation: Invocation<'_>,
    patience_ms: u64,
    stop: &CancellationToken,
) -> Run {
    let Invocation { command, directory, copy, mut variables } = invocation;
    variables.insert("DSH_RPC_COMMAND", command);
    let (id, timeout_ms) = (Uuid::new_v4().to_string(), order.plan.timeout_ms());
    let mut reply = host.allowing(Duration::from_millis(timeout_ms) + LONGEST_STOP).call(&RunCommand {
        id: &id,
        session_id: &order.session_id,
        script: SCRIPT,
        variables,
        directory,
        root: copy,
        preset: order.preset.as_deref(),
        widest_preset: order.widest_preset.as_deref(),
        allowed_presets: order.allowed_presets.as_deref(),
        timeout_ms,
        patience_ms,
    });
    let stopper = StopOnDrop(host, &id);
    let early_reply = stop.run_until_cancelled(&mut reply).await;
    let Finished { exit_code, timed_out, had_company, output: printed } = match early_reply {
        // A command that an unload has killed did not fail.
        Some(Ok(finished)) if !stop.is_cancelled() => finished,
        Some(Err(error)) if !stop.is_cancelled() => return Run::new(End::NotStarted(error.to_string())),
        _ => {
            drop(stopper);
            let reply = match early_reply {
                None => tokio::time::timeout(LONGEST_STOP, reply).await.ok(),
                early => early,
            };
            let had_company = matches!(reply, Some(Ok(Finished { had_company: true, .. })));
            return Run { had_company, ..Run::new(End::Stopped) };
        }
    };
    let end = if timed_out { End::TimedOut } else { End::Exited(exit_code.unwrap_or(KILLED)) };
    // A copy's own path is long, and says nothing.
    let here = Path::new(directory).join("");
    let as_url = url::Url::from_directory_path(directory).map(String::from).ok();
    let spellings: Vec<_> =
        as_url.into_iter().chain([here.to_string_lossy().into()]).filter(|_| copy.is_some()).collect();
    blocking(move || {
        let text = output::plain(&spellings.iter().fold(printed, |text, path| text.replace(path, "")));
        Run {
            output: output::tail(&text).into(),
            excerpt: output::excerpt(&text),
            had_company,
            ..Run::new(end)
        }
    })
    .await
}
