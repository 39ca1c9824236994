//! Which session a request runs in, or what it says of its new one.

use std::path::Path;

use super::labels;
use super::request::Request;
use crate::api::{ErrorKind, Location, RpcResult, bad_params};
use crate::core::Caller;
use crate::core::CopyId;
use crate::core::policy::labels::project_location;
use crate::engine::blocking::blocking;
use crate::engine::context::Context;
use crate::engine::copies::isolation::{self, Entered};
use crate::engine::keyed_lock::Guard;
use crate::engine::paths;
use crate::host::calls::{Load, Loaded};

pub enum Destination {
    Existing {
        session_id: String,
        loaded: Loaded,
        copy: Option<Box<Entered>>,
    },
    /// `binding` guards the lasting name that the session is to have.
    New {
        location: Location,
        binding: Option<Guard>,
    },
}

impl Destination {
    pub fn session_id(&self) -> Option<String> {
        match self {
            Self::Existing { session_id, .. } => Some(session_id.clone()),
            Self::New { .. } => None,
        }
    }
}

pub async fn find(cx: &Context, caller: &Caller, request: &Request) -> RpcResult<Destination> {
    if let Some(session_id) = &request.place.session_id {
        return existing(cx, session_id, request).await;
    }
    let mut location = check(&request.place.location).await?;
    let Some(name) = request.binding_name(caller) else {
        return Ok(Destination::New { location, binding: None });
    };
    let binding = Some(cx.admission.bindings.lock(&name).await);
    let Some(bound) = cx.around.ledger.binding(name).await? else {
        return Ok(Destination::New { location, binding });
    };
    let is_project = request.place.project.is_some();
    if let Some(gone) = is_missing(bound.location.cwd.clone()).await {
        if is_project && !request.names_a_place() {
            let message = format!(
                "this project's directory, {gone}, no longer exists; pass `cwd` to start the project afresh"
            );
            return Err(bad_params(message).of_kind(ErrorKind::SessionDirectoryGone));
        }
        return Ok(Destination::New { location, binding });
    }
    if is_project {
        let repositories = labels::repositories(cx, caller, request, bound.location.cwd.clone()).await;
        location = project_location(&location, bound.location, &repositories)?;
    }
    let is_discarded = |id: CopyId| cx.copies.checkouts.is_discarded(&id);
    match cx.around.host.call(&Load(&bound.session_id)).await {
        Ok(loaded) if !loaded.archived && !copy_of(cx, &loaded).is_some_and(is_discarded) => {
            let copy = enter(cx, &loaded, request).await?;
            Ok(Destination::Existing { session_id: bound.session_id, loaded, copy })
        }
        Err(error) if !error.is(ErrorKind::SessionNotFound) => Err(error.into()),
        _ => Ok(Destination::New { location: check(&location).await?, binding }),
    }
}

/// The location as given, with `cwd` in its real spelling.
pub async fn check(location: &Location) -> RpcResult<Location> {
    let cwd = match &location.cwd {
        Some(_) if location.workspace_id.is_some() => {
            return Err(bad_params("`workspaceId` and `cwd` exclude each other; pass one"));
        }
        Some(cwd) => Some(paths::directory("cwd", cwd).await?),
        None => None,
    };
    Ok(Location { cwd, ..location.clone() })
}

/// A checked location, with the directory that was granted and the configured agent preset.
pub fn complete(cx: &Context, location: Location, directory: Option<String>) -> Location {
    Location {
        cwd: directory.filter(|_| location.workspace_id.is_none()),
        agent_preset: location.agent_preset.or_else(|| cx.around.config.default_agent_preset.clone()),
        workspace_id: location.workspace_id,
    }
}

async fn existing(cx: &Context, session_id: &str, request: &Request) -> RpcResult<Destination> {
    let given = &request.place.location;
    let conflict = |fact: &str| {
        bad_params(format!(
            "{fact}`workspaceId`, `cwd` and `agentPreset` describe a new session; leave them out with `sessionId`"
        ))
    };
    if given.workspace_id.is_some() || given.agent_preset.is_some() {
        return Err(conflict(""));
    }
    let loaded = match cx.around.host.call(&Load(session_id)).await {
        Err(error) if given.cwd.is_some() && error.is(ErrorKind::SessionNotFound) => {
            return Err(conflict("there is no such session. "));
        }
        loaded => loaded?,
    };
    let entered = enter(cx, &loaded, request).await?;
    if let Some(gone) = is_missing(loaded.cwd.clone()).await {
        let message = format!(
            "this session's directory, {gone}, no longer exists; restore it, or leave `sessionId` out for a new session"
        );
        return Err(bad_params(message).of_kind(ErrorKind::SessionDirectoryGone));
    }
    if let Some(cwd) = check(given).await?.cwd {
        let mut is_its_own = false;
        for own in
            loaded.cwd.iter().chain(&loaded.directory).chain(entered.as_ref().map(|it| &it.reserved.made_for))
        {
            is_its_own |= paths::directory("cwd", own).await.is_ok_and(|own| own == cwd);
        }
        if !is_its_own {
            return Err(conflict(&format!("this session works in {}. ", loaded.cwd.unwrap_or_default())));
        }
    }
    Ok(Destination::Existing { session_id: session_id.into(), loaded, copy: entered })
}

fn copy_of(cx: &Context, session: &Loaded) -> Option<CopyId> {
    cx.copies.id_of(session.cwd.as_ref()?)
}

async fn enter(cx: &Context, session: &Loaded, request: &Request) -> RpcResult<Option<Box<Entered>>> {
    match copy_of(cx, session) {
        Some(id) => isolation::reopen(cx, id).await.map(|copy| Some(copy.into())),
        None if request.place.isolate => Err(bad_params(
            "this session works in the user's own files; `isolate` needs a new one, without `sessionId` or with a new `project`",
        )),
        None => Ok(None),
    }
}

async fn is_missing(directory: Option<String>) -> Option<String> {
    blocking(|| directory.filter(|path| Path::new(path).try_exists().is_ok_and(|exists| !exists))).await
}
