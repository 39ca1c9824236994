//! The calls that add, list and remove named clients.

use crate::api::params::Warned;
use crate::api::{
    AddClientParams, AddedClient, ApprovalMode, ClientList, ClientRef, Code, ErrorKind, RpcResult, bad_params,
};
use crate::core::Caller;
use crate::core::policy::clients::complete;
use crate::engine::blocking::blocking;
use crate::engine::context::Context;
use crate::engine::runtime::housekeeping::cancel_queued_of_removed;
use crate::engine::{models, paths};
use crate::host::calls::Permissions;

pub async fn add(cx: &Context, caller: &Caller, params: AddClientParams) -> RpcResult<Warned<AddedClient>> {
    let callers_directory = paths::resolve(caller.directory.clone()).await;
    let mut client = complete(params, callers_directory, cx.admission.landmarks())?;
    for directory in &mut client.directories {
        *directory = paths::directory("directories", directory).await?;
    }
    let catalog = cx.around.host.call(&Permissions).await?;
    client.permission_presets.iter().try_for_each(|preset| models::check_preset_exists(&catalog, preset))?;
    let (home, stored) = (cx.around.home.clone(), client.clone());
    let token = blocking(move || home.add_client(&stored)).await.map_err(unwritable)?.ok_or_else(|| {
        let message = format!(
            "there is already a client named \"{}\"; remove it first, or choose another name",
            client.name
        );
        bad_params(message).of_kind(ErrorKind::ClientExists)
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
            .of_kind(ErrorKind::ClientNotFound));
    }
    cx.admission.note_client_removed();
    cancel_queued_of_removed(cx).await;
    Ok(ClientRef { name })
}

fn unwritable(error: std::io::Error) -> crate::api::RpcError {
    Code::HOST.error(format!("cannot write to the folder of clients in DSH's home: {error}"))
}
