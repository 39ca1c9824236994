//! Holds a named client to its own sessions, its directories and its daily tokens.

use std::path::{Path, PathBuf};

use crate::api::params::Object;
use crate::api::{Attachment, Location, NamedClient, RpcResult, Session};
use crate::clock::{local_day, now_ms};
use crate::core::{Allowance, Caller};
use crate::engine::blocking::blocking;
use crate::engine::context::Context;
use crate::engine::paths;
use crate::host::calls::Workspaces;

/// Every request passes through this, so no method can forget it.
pub async fn check_session(cx: &Context, caller: &Caller, params: &Object) -> RpcResult<()> {
    let given = params.get("sessionId").filter(|id| !id.is_null());
    let given = given.map(|id| id.as_str().map_or_else(|| id.to_string(), |id| id.trim().into()));
    let Some((client, id)) = caller.client().zip(given.filter(|id| !id.is_empty())) else { return Ok(()) };
    if cx.around.ledger.sessions_of(client.name.clone(), Some(id)).await?.is_empty() {
        return Err(client.refusal("may use only the sessions that it made; `dsh.sessions.list` shows them"));
    }
    Ok(())
}

pub async fn keep_own(cx: &Context, caller: &Caller, sessions: &mut Vec<Session>) -> RpcResult<()> {
    if let Some(scope) = caller.scope() {
        let own = cx.around.ledger.sessions_of(scope.into(), None).await?;
        sessions.retain(|session| own.contains(&session.session_id));
    }
    Ok(())
}

/// The caller, if it is held to some directories.
pub fn confined(caller: &Caller) -> Option<&NamedClient> {
    caller.client().filter(|client| !client.directories.is_empty())
}

/// Links are followed. What does not exist lies nowhere.
pub async fn reaches(caller: &Caller, path: &str) -> bool {
    let Some(client) = confined(caller) else { return true };
    let given = PathBuf::from(path);
    let real = blocking(move || paths::real(&given)).await;
    real.is_ok_and(|real| client.directories.iter().any(|directory| Path::new(&real).starts_with(directory)))
}

/// `action` is what the client may do only there.
pub async fn check_path(caller: &Caller, path: &str, action: &str) -> RpcResult<()> {
    match confined(caller) {
        Some(client) if !reaches(caller, path).await => {
            let limit = format!(
                "may {action} only under {}, and {path} is not there",
                client.directories.join(" and ")
            );
            Err(client.refusal(&limit).with(|data| data.available = Some(client.directories.clone())))
        }
        _ => Ok(()),
    }
}

pub async fn check_location(cx: &Context, caller: &Caller, location: &Location) -> RpcResult<()> {
    let mut directory = location.cwd.clone();
    if let Some(id) = confined(caller).and(location.workspace_id.as_ref()) {
        let workspace = cx.around.host.call(&Workspaces).await?.into_iter().find(|it| it.name.id == *id);
        directory = Some(workspace.map_or_else(|| "that workspace".into(), |it| it.name.path));
    }
    check_path(caller, &directory.unwrap_or_default(), "work").await
}

pub async fn check_attachments(caller: &Caller, attachments: &[Attachment]) -> RpcResult<()> {
    for Attachment { path } in attachments {
        check_path(caller, path, "attach files that exist").await?;
    }
    Ok(())
}

/// Today's allowance, unless it is used up.
pub async fn allowance(cx: &Context, caller: &Caller) -> RpcResult<Option<Allowance>> {
    let Some((client, tokens)) = caller.client().and_then(|it| Some((it, it.max_tokens_per_day?))) else {
        return Ok(None);
    };
    let day = local_day(now_ms());
    let spent = read_meter(cx, &day, &client.name).await?;
    if spent >= tokens.get() {
        let limit = format!(
            "may use {tokens} tokens a day, and has used {spent}; wait for tomorrow, or ask the person for a higher limit"
        );
        return Err(client.refusal(&limit).with(|data| data.limit = Some(tokens.get())));
    }
    Ok(Some(Allowance { day, tokens }))
}

/// Tells the machine what earlier activations and other hosts have spent, and returns the total.
pub async fn read_meter(cx: &Context, day: &str, scope: &str) -> RpcResult<u64> {
    let tasks = cx.around.ledger.tokens_of_day(day.into(), scope.into()).await?;
    Ok(cx.runner.drive(|machine, _| machine.handle_spending(day, scope, &tasks)))
}
