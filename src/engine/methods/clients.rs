//! The calls that add, list and remove named clients, and the end of a removed one's calls.

use std::time::Duration;

use crate::api::params::Warned;
use crate::api::{
    AddedClient, ApprovalMode, ClientList, ClientRef, Code, NamedClient, RpcResult, Status, bad_params,
};
use crate::core::{Caller, Credential, Role};
use crate::engine::blocking::blocking;
use crate::engine::context::Context;
use crate::engine::models;
use crate::engine::paths;
use crate::host::calls::Permissions;

const LONGEST_NAME: usize = 64;
const DEFAULT_PRESETS: [&str; 2] = ["workspace-write", "read-only"];
/// How soon an open call notices that another host of this home has removed its client.
const RECHECK: Duration = Duration::from_secs(1);

pub async fn add(cx: &Context, mut client: NamedClient) -> RpcResult<Warned<AddedClient>> {
    let name = &client.name;
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    if !is_plain || name.starts_with('-') || !(1..=LONGEST_NAME).contains(&name.chars().count()) {
        return Err(bad_params(format!(
            "a client's name has up to {LONGEST_NAME} letters, digits, hyphens and underscores, such as claude-docs"
        )).of_kind("client/bad-name"));
    }
    for directory in &mut client.directories {
        *directory = paths::directory("directories", directory).await?;
    }
    if client.permission_presets.is_empty() {
        client.permission_presets = DEFAULT_PRESETS.map(Into::into).into();
    }
    let options = cx.around.host.call(&Permissions).await?.options;
    let valid: Vec<_> = options.into_iter().map(|option| option.value).collect();
    client
        .permission_presets
        .iter()
        .try_for_each(|preset| models::one_of(&valid, preset, "permission preset"))?;
    let (home, stored) = (cx.around.home.clone(), client.clone());
    let token = blocking(move || home.add_client(&stored)).await.map_err(unwritable)?.ok_or_else(|| {
        let message = format!(
            "there is already a client named \"{}\"; remove it first, or choose another name",
            client.name
        );
        bad_params(message).of_kind("client/exists")
    })?;
    let cannot_approve = client.approve && cx.around.config.approvals.mode != ApprovalMode::Delegate;
    let warning = "it can decide approvals only once `approvals.mode` is `delegate`";
    Ok(Warned {
        result: AddedClient { client, token },
        warnings: Vec::from_iter(cannot_approve.then(|| warning.into())),
    })
}

pub async fn list(cx: &Context) -> ClientList {
    let home = cx.around.home.clone();
    ClientList { items: blocking(move || home.clients()).await }
}

/// Its tasks that have not started are cancelled. Those that have are left for the person to judge.
pub async fn remove(cx: &Context, ClientRef { name }: ClientRef) -> RpcResult<ClientRef> {
    let (home, doomed) = (cx.around.home.clone(), name.clone());
    if !blocking(move || home.remove_client(&doomed)).await.map_err(unwritable)? {
        return Err(Code::NOT_FOUND
            .error("no client has this name; `dsh-rpc clients list` shows them")
            .of_kind("client/not-found"));
    }
    cx.client_removed.notify_waiters();
    cancel_queued_of_removed(cx).await;
    Ok(ClientRef { name })
}

pub async fn cancel_queued_of_removed(cx: &Context) {
    let mut tasks: Vec<_> = cx.runner.all_live().iter().filter_map(|task| cx.runner.entry(task)).collect();
    tasks.retain(|it| !it.record.scope.is_empty() && it.outcome.status == Status::Queued);
    let home = cx.around.home.clone();
    let tasks = blocking(move || {
        tasks.retain(|it| home.client_token_path(&it.record.scope).try_exists().is_ok_and(|exists| !exists));
        tasks
    });
    for task in tasks.await {
        let _ = cx.runner.drive(|machine, now| machine.handle_cancel(&task.record.id, now));
    }
}

pub async fn identify(cx: &Context, token: String) -> Option<Role> {
    let home = cx.around.home.clone();
    blocking(move || Some(Role::Named(Credential { client: home.client_with_token(&token)?, token }.into())))
        .await
}

/// Runs `call` for as long as its caller has not been removed.
pub async fn while_valid<T>(
    cx: &Context,
    caller: &Caller,
    call: impl Future<Output = RpcResult<T>>,
) -> RpcResult<T> {
    let Role::Named(credential) = &caller.role else { return call.await };
    let mut call = std::pin::pin!(call);
    loop {
        let removal = cx.client_removed.notified();
        if identify(cx, credential.token.clone()).await.is_none() {
            return Err(Code::UNAUTHENTICATED
                .error(format!("the client \"{}\" has been removed", credential.client.name)));
        }
        tokio::select! {
            biased;
            _ = tokio::time::timeout(RECHECK, removal) => {}
            result = &mut call => return result,
        }
    }
}

fn unwritable(error: std::io::Error) -> crate::api::RpcError {
    Code::HOST.error(format!("cannot write to the folder of clients in DSH's home: {error}"))
}
