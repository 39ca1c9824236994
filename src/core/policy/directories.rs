//! The directories in which a caller's tasks may work. Every path here has had its links followed.

use std::path::{Path, PathBuf};

use super::caller::Caller;
use crate::api::{Code, ErrorKind, RpcResult};

/// The places that a task must not be able to write to.
#[derive(Clone, Default)]
pub struct Landmarks {
    pub user_home: PathBuf,
    /// DSH's profiles, whose code and settings it runs.
    pub profiles: PathBuf,
    /// The bridge's own state, with its tokens and its clients' limits.
    pub state: PathBuf,
    /// Where in that the private copies lie.
    pub copies: PathBuf,
}

/// Where a session could go when its request names no directory.
#[derive(Default)]
pub struct Fallbacks {
    pub configured: Option<String>,
    /// Absent if the caller did not say where it is, or if DSH cannot see that place.
    pub callers: Option<String>,
    pub hosts: Option<String>,
}

/// Where a new session goes.
#[derive(Debug, PartialEq)]
pub enum Placement {
    /// Where the caller would expect.
    At(String),
    /// DSH's own directory, for want of a better one.
    AtTheHosts(String),
    /// A new, empty directory, since the fallback is no place to write to.
    Empty,
}

impl Landmarks {
    pub fn check(&self, caller: &Caller, directory: &str, may_write: bool) -> RpcResult<()> {
        check_clients_reach(caller, directory, "work")?;
        if may_write { self.check_may_write(caller, directory) } else { Ok(()) }
    }

    pub fn check_may_write(&self, caller: &Caller, directory: &str) -> RpcResult<()> {
        if let Some(parent) = caller.confining_parent() {
            let root = parent.directory.as_deref();
            if !root.is_some_and(|root| Path::new(directory).starts_with(root)) {
                let root = root.unwrap_or("that session's directory");
                return Err(caller.refusal(&format!(
                    "may write only under {root}, and {directory} is not there; set `permissionPreset` to read-only"
                )));
            }
        }
        let Some(what) = self.describe_if_off_limits(directory) else { return Ok(()) };
        let message = format!(
            "a task that can write may not work in {directory}, which {what}; \
             pass a project's directory as `cwd`, or set `permissionPreset` to read-only"
        );
        Err(Code::FORBIDDEN.error(message).of_kind(ErrorKind::DirectoryProtected))
    }

    /// The bridge reads an attachment with its own rights, so it must not read one that the caller could not.
    pub fn check_attachment(&self, caller: &Caller, path: &str) -> RpcResult<()> {
        check_clients_reach(caller, path, "attach files that exist")?;
        let Some(parent) = caller.confining_parent() else { return Ok(()) };
        let is_its_own =
            |root: &String| Path::new(path).starts_with(root) && self.describe_if_off_limits(root).is_none();
        if parent.directory.as_ref().is_some_and(is_its_own) {
            return Ok(());
        }
        Err(caller
            .refusal("may attach only files of that session's project; name the file in the prompt instead"))
    }

    pub fn fall_back(&self, caller: &Caller, fallbacks: Fallbacks, may_write: bool) -> Placement {
        let is_fit = |directory: &String| {
            // The sandbox hides the state directory, so not even a reader can work there.
            let is_hidden = Path::new(directory).starts_with(&self.state);
            (!may_write && !is_hidden) || self.describe_if_off_limits(directory).is_none()
        };
        let parents = caller.confining_parent().and_then(|parent| parent.directory.clone());
        let configured =
            fallbacks.configured.filter(|it| parents.is_none() && is_in_clients_reach(caller, it));
        let clients = caller.client().and_then(|client| client.directories.first().cloned());
        let expected = configured.or(fallbacks.callers);
        let is_unsaid = expected.is_none();
        let may_use_the_hosts = is_unsaid && !(may_write && caller.is_elsewhere);
        match expected.filter(is_fit).or(clients).or(parents) {
            Some(directory) => Placement::At(directory),
            None => fallbacks
                .hosts
                .filter(|it| may_use_the_hosts && is_fit(it))
                .map_or(Placement::Empty, Placement::AtTheHosts),
        }
    }

    /// The rest of a sentence that begins with the directory.
    pub fn describe_if_off_limits(&self, directory: &str) -> Option<&'static str> {
        let directory = Path::new(directory);
        let overlaps = |other: &Path| directory.starts_with(other) || other.starts_with(directory);
        let in_copies = directory.strip_prefix(&self.copies).ok();
        if in_copies.is_some_and(|rest| rest.iter().nth(1).is_some_and(|name| name == "copy")) {
            None
        } else if directory.parent().is_none() {
            Some("is the root of a drive")
        } else if self.user_home.starts_with(directory) {
            Some("is or holds your home directory")
        } else {
            (overlaps(&self.profiles) || overlaps(&self.state)).then_some("overlaps DSH's own settings")
        }
    }
}

pub fn is_in_clients_reach(caller: &Caller, path: &str) -> bool {
    let directories = caller.client().map_or(&[][..], |client| &client.directories);
    directories.is_empty() || directories.iter().any(|directory| Path::new(path).starts_with(directory))
}

/// `action` is what the client may do only in its directories.
pub fn check_clients_reach(caller: &Caller, path: &str, action: &str) -> RpcResult<()> {
    let Some(client) = caller.client().filter(|_| !is_in_clients_reach(caller, path)) else { return Ok(()) };
    let limit =
        format!("may {action} only under {}, and {path} is not there", client.directories.join(" and "));
    Err(caller.refusal(&limit).with(|data| data.available = Some(client.directories.clone())))
}
