//! Gathers what `core::policy` needs in order to say what a caller may have, and makes it so.

use super::destination::Destination;
use super::empty_directory::EmptyDirectory;
use crate::api::bad_params;
use crate::api::params::Object;
use crate::api::{Attachment, Code, ErrorKind, Location, PermissionCatalog, RpcResult, Session};
use crate::core::policy::directories::{Fallbacks, Placement, is_in_clients_reach};
use crate::core::policy::presets::{Choice, Presets};
use crate::core::policy::{self, Grant, Target};
use crate::core::{Caller, Record};
use crate::engine::context::Context;
use crate::engine::{models, paths};
use crate::home::absolute;
use crate::host::calls::{CurrentPreset, Permissions, Workspaces};

pub struct Granted {
    pub preset: Choice,
    /// The directory of a new session, even if that is named by its workspace.
    pub directory: Option<String>,
    /// Present if `directory` is a new one, which a request that is refused later must not leave behind.
    pub unmade: Option<EmptyDirectory>,
    /// Says where the work is done, if the caller would not expect it.
    pub warning: Option<String>,
}

pub async fn grant(
    cx: &Context,
    caller: &Caller,
    asked_preset: Option<&str>,
    to: &Destination,
) -> RpcResult<Granted> {
    let presets = presets(cx, asked_preset).await?;
    let target = match to {
        Destination::Existing { session_id, loaded, copy } => {
            let of_the_copy = copy.as_ref().map(|copy| copy.reserved.made_for.clone());
            let made_for = made_for(of_the_copy.or(loaded.cwd.clone())).await?;
            let directory =
                paths::resolve(loaded.directory.clone()).await.unwrap_or_else(|| made_for.clone());
            Target::Existing {
                preset: cx.around.host.call(&CurrentPreset(session_id)).await?,
                made_for,
                directory,
            }
        }
        Destination::New { location, .. } => new_target(cx, caller, location).await?,
    };
    let about_the_session =
        |error: crate::api::RpcError| error.with(|data| data.session_id = to.session_id());
    let Grant { preset, placement } =
        policy::grant(&presets, &cx.admission.landmarks, caller, asked_preset, target)
            .map_err(about_the_session)?;
    let mut unmade = None;
    let (directory, whose) = match placement {
        None => (None, None),
        Some(Placement::At(directory)) => (Some(directory), None),
        Some(Placement::AtTheHosts(directory)) => (Some(directory), Some("DSH's own directory")),
        Some(Placement::Empty) => {
            let directory = unmade.insert(EmptyDirectory::name(cx).await?);
            (Some(directory.path()), Some("an empty directory of its own"))
        }
    };
    let warning = whose.zip(directory.as_ref()).map(|(whose, directory)| {
        format!("no project's directory was named, so the work is done in {whose}, {directory}; pass `cwd` to choose one")
    });
    Ok(Granted { preset, directory, unmade, warning })
}

pub async fn preset_of_empty_session(cx: &Context, caller: &Caller) -> RpcResult<Option<String>> {
    Ok(presets(cx, None).await?.instead_of_the_default(caller))
}

/// The presets under which the caller may run a command for this task.
pub async fn presets_for_a_command(
    cx: &Context,
    caller: &Caller,
    record: &Record,
) -> RpcResult<Option<Vec<String>>> {
    let made_for = made_for(record.made_for.clone()).await?;
    let preset = match (&record.checkout, &record.session_id) {
        // A check directory belongs to no session.
        (Some(_), _) => record.options.preset.clone(),
        (None, Some(session_id)) => cx.around.host.call(&CurrentPreset(session_id)).await?,
        (None, None) => return Err(bad_params("this task never started, so there is nothing to check")),
    };
    let target = Target::Existing { preset, directory: made_for.clone(), made_for };
    Ok(policy::grant(&presets(cx, None).await?, &cx.admission.landmarks, caller, None, target)?.preset.open)
}

/// The real path of the directory that a session was made for. One that has none works in DSH's own.
async fn made_for(directory: Option<String>) -> RpcResult<String> {
    let directory = directory.unwrap_or_else(|| ".".into());
    paths::resolve(Some(directory.clone())).await.ok_or_else(|| {
        let message = format!(
            "this task's directory, {directory}, is no longer there; move it back, or start a new task"
        );
        bad_params(message).of_kind(ErrorKind::SessionDirectoryGone)
    })
}

/// For a change of preset that starts no task.
pub async fn check_preset(cx: &Context, caller: &Caller, preset: &str) -> RpcResult<()> {
    presets(cx, Some(preset)).await?.choose(caller, Some(preset), None).map(drop)
}

/// The host's presets, as far as they are open to the caller.
pub async fn catalog(cx: &Context, caller: &Caller) -> RpcResult<PermissionCatalog> {
    let mut catalog = cx.around.host.call(&Permissions).await?;
    let configured = cx.around.config.allowed_permission_presets.clone();
    Presets { configured, default: catalog.default_preset.clone() }.narrow(caller, &mut catalog);
    Ok(catalog)
}

/// A host that cannot list its presets still runs the tasks that name none.
async fn presets(cx: &Context, asked: Option<&str>) -> RpcResult<Presets> {
    let default = match (cx.around.host.call(&Permissions).await, asked) {
        (catalog, None) => catalog.ok().and_then(|catalog| catalog.default_preset),
        (catalog, Some(asked)) => {
            let catalog = catalog?;
            models::check_preset_exists(&catalog, asked)?;
            catalog.default_preset
        }
    };
    Ok(Presets { configured: cx.around.config.allowed_permission_presets.clone(), default })
}

async fn new_target(cx: &Context, caller: &Caller, location: &Location) -> RpcResult<Target> {
    if let Some(id) = &location.workspace_id {
        let workspace = cx.around.host.call(&Workspaces).await?.into_iter().find(|it| it.name.id == *id);
        let missing = || {
            Code::NOT_FOUND.error(format!("there is no workspace {id}")).of_kind(ErrorKind::WorkspaceNotFound)
        };
        let Some(path) = workspace.ok_or_else(missing)?.name.path else {
            let message = format!("the workspace {id} has no directory on this computer; pass `cwd` instead");
            return Err(Code::BAD_PARAMS.error(message));
        };
        return Ok(Target::NewAt(paths::resolve(Some(path.clone())).await.unwrap_or(path)));
    }
    if let Some(cwd) = &location.cwd {
        return Ok(Target::NewAt(cwd.clone()));
    }
    let configured = match &cx.around.config.default_cwd {
        Some(cwd) => Some(paths::directory("defaultCwd", &absolute(cwd.as_ref()).to_string_lossy()).await?),
        None => None,
    };
    let callers =
        paths::resolve(caller.directory.clone().filter(|it| std::path::Path::new(it).is_absolute())).await;
    Ok(Target::NewAnywhere(Fallbacks { configured, callers, hosts: paths::resolve(Some(".".into())).await }))
}

/// Every request passes through this, so no method can forget it.
pub async fn check_session(cx: &Context, caller: &Caller, params: &Object) -> RpcResult<()> {
    let given = params.get("sessionId").filter(|id| !id.is_null());
    let given = given.map(|id| id.as_str().map_or_else(|| id.to_string(), |id| id.trim().into()));
    let Some((scope, id)) = caller.scope().zip(given.filter(|id| !id.is_empty())) else { return Ok(()) };
    caller.check_may_use_session(!cx.around.ledger.sessions_of(scope.into(), Some(id)).await?.is_empty())
}

pub async fn keep_own(cx: &Context, caller: &Caller, sessions: &mut Vec<Session>) -> RpcResult<()> {
    if let Some(scope) = caller.scope() {
        let own = cx.around.ledger.sessions_of(scope.into(), None).await?;
        sessions.retain(|session| own.contains(&session.session_id));
    }
    Ok(())
}

/// What does not exist lies nowhere.
pub async fn reaches(caller: &Caller, path: &str) -> bool {
    is_in_clients_reach(caller, &paths::resolve(Some(path.into())).await.unwrap_or_default())
}

pub async fn check_attachments(cx: &Context, caller: &Caller, attachments: &[Attachment]) -> RpcResult<()> {
    for Attachment { path } in attachments {
        let real = paths::resolve(Some(path.clone())).await;
        cx.admission.landmarks.check_attachment(caller, &real.unwrap_or_default())?;
    }
    Ok(())
}
