//! Starts a background host: the user's own `dsh web`, with no window and no hold on the shared stores.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use serde_json::json;

use super::error::{ClientError, ClientResult};
use crate::home::{Home, Launch, create_private_dir, env, private_file, publish};

pub const LOOK_EVERY: Duration = Duration::from_millis(10);
/// A boot takes seconds, and many more on a machine that is busy.
pub const LONGEST_BOOT: Duration = Duration::from_secs(90);
/// DSH prints its address once its plugins have loaded.
const LONGEST_AFTER_BOOT: Duration = Duration::from_secs(3);
const LINES_SHOWN: usize = 12;

/// Returns once `is_served`, whoever has started the host.
pub async fn start(home: &Home, profile: Option<String>, is_served: impl Fn() -> bool) -> ClientResult<()> {
    let (mut command, profile) = command(home, profile)?;
    let failed = |why: String| ClientError::Refused(format!("could not start DSH in the background: {why}"));
    let (deadline, dir) = (Instant::now() + LONGEST_BOOT, home.background_dir());
    let lock = create_private_dir(&dir)
        .and_then(|()| private_file().read(true).write(true).open(dir.join("start.lock")));
    let lock = lock.map_err(|error| failed(format!("{}: {error}", dir.display())))?;
    let has_background_host = || home.live_instances().iter().any(|instance| instance.background);
    while has_background_host() || lock.try_lock().is_err() {
        if is_served() {
            return Ok(());
        } else if Instant::now() > deadline {
            return Err(failed(
                "another background DSH is in the way; see `dsh-rpc instances` and `dsh-rpc stop`".into(),
            ));
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
    if is_served() {
        return Ok(());
    }
    let program = Path::new(command.get_program()).display().to_string();
    let (mut host, mut output) =
        spawn(&mut command, home, &profile, &lock).map_err(|error| failed(format!("{program}: {error}")))?;
    let (mut printed, mut booted_at, mut served_at) = (Vec::new(), None, None);
    let why = loop {
        let exit = host.try_wait().ok().flatten();
        let _ = output.read_to_end(&mut printed);
        booted_at =
            booted_at.or_else(|| String::from_utf8_lossy(&printed).contains("token=").then(Instant::now));
        // The login address is awaited so that it can be wiped: a task could read the host's output.
        if (booted_at.is_some() || served_at.is_some_and(|at: Instant| at.elapsed() > LONGEST_AFTER_BOOT))
            && is_served()
        {
            return output.set_len(0).map_err(|error| failed(error.to_string()));
        }
        served_at = served_at.or_else(|| is_served().then(Instant::now));
        match exit {
            Some(status) => break format!("it ended ({status})"),
            None if booted_at.is_some_and(|at| at.elapsed() > LONGEST_AFTER_BOOT) => {
                break format!(
                    "the plugin is not running in the profile \"{profile}\"; install it there, and enable it"
                );
            }
            None if Instant::now() > deadline => {
                break format!("it was not ready after {} s", LONGEST_BOOT.as_secs());
            }
            None => tokio::time::sleep(LOOK_EVERY).await,
        }
    };
    kill_tree(&host);
    let _ = host.kill().and_then(|()| host.wait());
    Err(failed(why + &excerpt(&String::from_utf8_lossy(&printed))))
}

/// The command up to DSH's own arguments, and the profile to run.
fn command(home: &Home, profile: Option<String>) -> ClientResult<(Command, String)> {
    let last = home.launch().unwrap_or_default();
    let is_the_apps = last.is_desktop && (profile.is_none() || profile == last.profile);
    if is_the_apps || profile.as_deref() == Some("desktop") {
        return Err(ClientError::Refused(
            "DSH is closed, and only its desktop app can start it; open the app".into(),
        ));
    }
    let Launch { executable, script, profile: last_profile, directory, is_desktop, .. } = last;
    let is_there = executable.is_file() && script.last().is_none_or(|script| Path::new(script).exists());
    let mut command;
    if is_there && !is_desktop {
        command = Command::new(executable);
        command.args(script);
    } else {
        let missing = |_| {
            ClientError::Refused("DSH is closed, and `dsh` is not on PATH; start DSH yourself once".into())
        };
        command = Command::new(which::which("dsh").map_err(missing)?);
    }
    // DSH looks for a key in `.env` there.
    command.current_dir(directory.filter(|it| it.is_dir()).unwrap_or_else(|| home.background_dir()));
    Ok((command, profile.or(last_profile).unwrap_or_else(|| "web".into())))
}

/// Returns the host, and a reader of its output. That has no name on disk, since it holds DSH's login token.
fn spawn(command: &mut Command, home: &Home, profile: &str, lock: &File) -> io::Result<(Child, File)> {
    let output = tempfile::NamedTempFile::new_in(home.background_dir())?;
    let (reader, writer) = (output.reopen()?, output.into_file());
    command.args(["--profile", profile, "--patch"]).arg(overlay(home)?).args(["--no-open", "--port", "0"]);
    for (name, _) in
        std::env::vars_os().filter(|(name, _)| belongs_to_one_invocation(&name.to_string_lossy()))
    {
        command.env_remove(name);
    }
    command.env("DSH_HOME", home.root()).env("DSH_RPC_BACKGROUND", "1").env_remove("ELECTRON_RUN_AS_NODE");
    // The host would take it for its main token.
    if env("DSH_RPC_TOKEN").is_some_and(|token| Home::is_client_token(&token)) {
        command.env_remove("DSH_RPC_TOKEN");
    }
    // On Unix the host then keeps the lock, even if this client is killed while it boots.
    command.stdin(lock.try_clone()?).stdout(writer.try_clone()?).stderr(writer);
    Ok((detach(command)?, reader))
}

/// Git sets such variables for a hook, and an agent or npm for one command. The host outlasts them all.
fn belongs_to_one_invocation(name: &str) -> bool {
    const STARTS: [&str; 12] = [
        "GIT_",
        "PRE_COMMIT",
        "CLAUDECODE",
        "CLAUDE_",
        "CODEX_",
        "CURSOR_",
        "OPENCODE",
        "NPM_LIFECYCLE_",
        "DSH_SESSION_ID",
        "DSH_SHELL",
        "DSH_PROFILE",
        "DSH_RPC_SESSION",
    ];
    const THE_USERS_OWN: [&str; 7] = [
        "GIT_CONFIG_GLOBAL",
        "GIT_CONFIG_SYSTEM",
        "GIT_CONFIG_NOSYSTEM",
        "GIT_SSH",
        "GIT_SSL_",
        "CODEX_HOME",
        "CLAUDE_CONFIG_DIR",
    ];
    let starts_with_any =
        |starts: &[&str]| starts.iter().any(|start| name.to_ascii_uppercase().starts_with(start));
    starts_with_any(&STARTS) && !starts_with_any(&THE_USERS_OWN)
}

#[cfg(unix)]
pub fn detach(command: &mut Command) -> io::Result<Child> {
    std::os::unix::process::CommandExt::process_group(command, 0).spawn()
}

#[cfg(windows)]
pub const NEW_GROUP_WITHOUT_WINDOW: u32 = 0x0000_0200 | 0x0800_0000;
#[cfg(windows)]
pub const BREAKAWAY_FROM_JOB: u32 = 0x0100_0000;

#[cfg(windows)]
pub fn detach(command: &mut Command) -> io::Result<Child> {
    use std::os::windows::process::CommandExt;
    // Node ends the job of its children when it exits, and some jobs let no process leave.
    let free = command.creation_flags(NEW_GROUP_WITHOUT_WINDOW | BREAKAWAY_FROM_JOB).spawn();
    free.or_else(|_| command.creation_flags(NEW_GROUP_WITHOUT_WINDOW).spawn())
}

/// `dsh` may be a script, whose own child is the host.
#[cfg(unix)]
fn kill_tree(host: &Child) {
    use rustix::process::{Pid, Signal, kill_process_group};
    let _ = kill_process_group(Pid::from_child(host), Signal::KILL);
}

#[cfg(windows)]
fn kill_tree(host: &Child) {
    let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &host.id().to_string()]).output();
}

/// Two hosts would overwrite each other's workspaces, and both run the reminders. This one gets a copy of the first.
fn overlay(home: &Home) -> io::Result<std::path::PathBuf> {
    let (stores, path) = (home.background_dir().join("storages"), home.background_dir().join("overlay.json"));
    match fs::read(home.root().join("storages").join("workspace.json")) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        workspaces => publish(&stores.join("workspace.json"), &workspaces?)?,
    }
    let rows = json!([{"id": "storage-json", "config": {"root": stores.to_string_lossy()}}, {"id": "schedule", "disabled": true}]);
    publish(&path, rows.to_string().as_bytes()).map(|()| path)
}

/// What the host said, without its login address and its stack traces.
fn excerpt(printed: &str) -> String {
    let is_telling =
        |line: &&str| !line.trim().is_empty() && !line.contains("token=") && !line.trim().starts_with("at ");
    printed.lines().filter(is_telling).take(LINES_SHOWN).map(|line| format!("\n  {line}")).collect()
}
