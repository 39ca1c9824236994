//! Idempotency keys and projects: when a label names what it named before, and when it is refused.

use crate::api::{ErrorKind, Location, RpcResult, bad_params};
use crate::core::record::Entry;

/// The git repositories that matter to a request which names no directory.
#[derive(Default)]
pub struct Repositories {
    /// The one that the caller stands in.
    pub callers: Option<String>,
    /// The one that the label was first used for.
    pub labels: Option<String>,
}

impl Repositories {
    /// `param` is the name of the label.
    fn check(&self, param: &str) -> RpcResult<()> {
        let (Some(callers), Some(labels)) = (&self.callers, &self.labels) else { return Ok(()) };
        if callers == labels {
            return Ok(());
        }
        let message = format!(
            "this `{param}` belongs to the repository {labels}, and you are in {callers}; \
             choose another one for work here, or go to that repository"
        );
        Err(bad_params(message).of_kind(ErrorKind::LabelElsewhere))
    }
}

/// Whether a request is answered by the `earlier` task with its key. If not, the key is free.
pub fn replays(earlier: &Entry, digest: &str, repositories: &Repositories) -> RpcResult<bool> {
    if earlier.never_ran() {
        return Ok(false);
    }
    repositories.check("idempotencyKey")?;
    let record = &earlier.record;
    if record.digest != digest {
        let error = bad_params("this `idempotencyKey` was used for a different request; choose a new key");
        return Err(error
            .of_kind(ErrorKind::TaskKeyReused)
            .about_task(&record.id, record.session_id.as_deref()));
    }
    Ok(true)
}

/// Where a project goes on, provided that its caller does not mean somewhere else.
pub fn project_location(
    given: &Location,
    bound: Location,
    repositories: &Repositories,
) -> RpcResult<Location> {
    repositories.check("project")?;
    for (name, given, bound) in [
        ("workspaceId", &given.workspace_id, &bound.workspace_id),
        ("cwd", &given.cwd, &bound.cwd),
        ("agentPreset", &given.agent_preset, &bound.agent_preset),
    ] {
        if given.is_some() && given != bound {
            let bound = bound.as_deref().unwrap_or("none");
            let message =
                format!("this project's `{name}` is {bound}; leave it out, or use another `project`");
            return Err(bad_params(message).of_kind(ErrorKind::ProjectLocationDiffers));
        }
    }
    Ok(Location { cwd: bound.cwd.filter(|_| bound.workspace_id.is_none()), ..bound })
}
