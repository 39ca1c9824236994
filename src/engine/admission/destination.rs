//! Which session a request runs in, or where its new one is to be made.

use std::path::Path;

use super::confinement;
use super::request::Request;
use crate::api::{CheckoutState, Location, RpcResult, bad_params};
use crate::core::Caller;
use crate::engine::blocking::blocking;
use crate::engine::context::Context;
use crate::engine::copies::isolation::{self, Entered};
use crate::engine::keyed_lock::Guard;
use crate::engine::paths;
use crate::host::HostError;
use crate::host::calls::{Load, Loaded};

pub enum Destination {
    /// With its private checkout, if it has one.
    Existing(String, Loaded, Option<Entered>),
    /// The guard is that of the name which the session is to have.
    New(Placed, Option<Guard>),
}

pub struct Placed {
    pub location: Location,
    /// Why the session falls to DSH's own directory, if it does.
    pub unplaced: Option<Unplaced>,
}

#[derive(Clone, Copy)]
pub struct Unplaced(&'static str);

impl Unplaced {
    pub fn warning(self, directory: Option<&str>) -> String {
        let directory = directory.unwrap_or("wherever it was started");
        format!(
            "{}, so the work is done in DSH's own directory, {directory}; pass `cwd` to choose one",
            self.0
        )
    }
}

pub async fn find(cx: &Context, caller: &Caller, request: &Request) -> RpcResult<Destination> {
    let destination = look_up(cx, caller, request).await?;
    // A client that was added again under its old name may have other directories by now.
    if let Destination::Existing(_, session, copy) = &destination {
        let made_for = copy.as_ref().map(|copy| &copy.made_for).or(session.cwd.as_ref());
        confinement::check_path(caller, made_for.map_or("", String::as_str), "work").await?;
    }
    Ok(destination)
}

async fn look_up(cx: &Context, caller: &Caller, request: &Request) -> RpcResult<Destination> {
    let given = &request.place.location;
    if let Some(session_id) = &request.place.session_id {
        return existing(cx, session_id, request).await;
    }
    let mut location = check(given).await?;
    let Some(name) = request.binding_name(caller) else {
        return Ok(Destination::New(place(cx, caller, location).await?, None));
    };
    let guard = cx.bindings.lock(&name).await;
    if let Some(bound) = cx.around.ledger.binding(name).await? {
        match (is_missing(bound.location.cwd.clone()).await, &request.place.project) {
            (Some(gone), Some(_)) if location.cwd.is_none() && location.workspace_id.is_none() => {
                let message = format!(
                    "this project's directory, {gone}, no longer exists; pass `cwd` to start the project afresh"
                );
                return Err(bad_params(message).of_kind("session/directory-gone"));
            }
            (Some(_), _) => return Ok(Destination::New(place(cx, caller, location).await?, Some(guard))),
            (None, Some(_)) => location = same_location(&location, bound.location)?,
            (None, None) => {}
        }
        match cx.around.host.call(&Load(&bound.session_id)).await {
            Ok(loaded)
                if !loaded.archived
                    && copy_of(cx, &loaded)
                        .is_none_or(|id| cx.copies.state(&id) != CheckoutState::Discarded) =>
            {
                let entered = enter(cx, &loaded, request).await?;
                return Ok(Destination::Existing(bound.session_id, loaded, entered));
            }
            Err(error) if !error.is(HostError::NOT_FOUND) => return Err(error.into()),
            _ => location = check(&location).await?,
        }
    }
    Ok(Destination::New(place(cx, caller, location).await?, Some(guard)))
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

/// Fills in what a checked location leaves open.
pub async fn place(cx: &Context, caller: &Caller, mut location: Location) -> RpcResult<Placed> {
    let config = &cx.around.config;
    location.agent_preset = location.agent_preset.or_else(|| config.default_agent_preset.clone());
    let mut unplaced = None;
    let mut default_cwd = config
        .default_cwd
        .as_ref()
        .map(|cwd| crate::home::absolute(cwd.as_ref()).to_string_lossy().into_owned());
    if !confinement::reaches(caller, default_cwd.as_deref().unwrap_or_default()).await {
        default_cwd = None;
    }
    match (&default_cwd, &caller.directory) {
        _ if location.cwd.is_some() || location.workspace_id.is_some() => {}
        (Some(cwd), _) => location.cwd = Some(paths::directory("defaultCwd", cwd).await?),
        (None, Some(theirs)) => match paths::directory("cwd", theirs).await {
            Ok(cwd) if is_too_wide(&cwd).await => {
                unplaced = Some("the caller is in a home directory or the root of a drive")
            }
            Ok(cwd) => location.cwd = Some(cwd),
            Err(_) => unplaced = Some("DSH cannot see the caller's directory"),
        },
        (None, None) => unplaced = Some("no directory was named"),
    }
    if let Some(client) = confinement::confined(caller) {
        if unplaced.take().is_some() {
            location.cwd = client.directories.first().cloned();
        }
        confinement::check_location(cx, caller, &location).await?;
    }
    Ok(Placed { location, unplaced: unplaced.map(Unplaced) })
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
        Err(error) if given.cwd.is_some() && error.is(HostError::NOT_FOUND) => {
            return Err(conflict("there is no such session. "));
        }
        loaded => loaded?,
    };
    let entered = enter(cx, &loaded, request).await?;
    if let Some(gone) = is_missing(loaded.cwd.clone()).await {
        let message = format!(
            "this session's directory, {gone}, no longer exists; restore it, or leave `sessionId` out for a new session"
        );
        return Err(bad_params(message).of_kind("session/directory-gone"));
    }
    if let Some(cwd) = check(given).await?.cwd {
        let mut is_its_own = false;
        for own in loaded.cwd.iter().chain(&loaded.directory).chain(entered.as_ref().map(|it| &it.made_for)) {
            is_its_own |= paths::directory("cwd", own).await.is_ok_and(|own| own == cwd);
        }
        if !is_its_own {
            return Err(conflict(&format!("this session works in {}. ", loaded.cwd.unwrap_or_default())));
        }
    }
    Ok(Destination::Existing(session_id.into(), loaded, entered))
}

fn copy_of(cx: &Context, session: &Loaded) -> Option<String> {
    cx.copies.id_of(session.cwd.as_ref()?)
}

async fn enter(cx: &Context, session: &Loaded, request: &Request) -> RpcResult<Option<Entered>> {
    match copy_of(cx, session) {
        Some(id) => isolation::reopen(cx, id).await.map(Some),
        None if request.place.isolate => Err(bad_params(
            "this session works in the user's own files; `isolate` needs a new one, without `sessionId` or with a new `project`",
        )),
        None => Ok(None),
    }
}

async fn is_missing(directory: Option<String>) -> Option<String> {
    blocking(|| directory.filter(|path| Path::new(path).try_exists().is_ok_and(|exists| !exists))).await
}

/// Programs are started there by default, and a task could write to all that is under it.
async fn is_too_wide(directory: &str) -> bool {
    let home = std::env::home_dir().unwrap_or_default();
    Path::new(directory).parent().is_none()
        || paths::directory("cwd", &home.to_string_lossy()).await.is_ok_and(|home| home == directory)
}

/// Where a project's next session goes, provided that the caller did not name somewhere else.
fn same_location(given: &Location, bound: Location) -> RpcResult<Location> {
    for (name, given, bound) in [
        ("workspaceId", &given.workspace_id, &bound.workspace_id),
        ("cwd", &given.cwd, &bound.cwd),
        ("agentPreset", &given.agent_preset, &bound.agent_preset),
    ] {
        if given.is_some() && given != bound {
            let bound = bound.as_deref().unwrap_or("none");
            let message =
                format!("this project's `{name}` is {bound}; leave it out, or use another `project`");
            return Err(bad_params(message).of_kind("project/location-differs"));
        }
    }
    Ok(Location { cwd: bound.cwd.filter(|_| bound.workspace_id.is_none()), ..bound })
}
