//! Works out who a caller is, and ends its calls when it no longer is.

use std::time::Duration;

use crate::api::{Code, RpcResult};
use crate::core::policy::Parent;
use crate::core::{Caller, Credential, Role};
use crate::engine::blocking::blocking;
use crate::engine::context::Context;
use crate::engine::paths;
use crate::host::calls::Lineage;
use crate::ledger::{Filter, Lookup};

/// How soon an open call notices that another host of this home has removed its client.
const RECHECK: Duration = Duration::from_secs(1);

/// The named client whose token this is.
pub async fn client(cx: &Context, token: String) -> Option<Role> {
    let home = cx.around.home.clone();
    blocking(move || Some(Role::Named(Credential { client: home.client_with_token(&token)?, token }.into())))
        .await
}

/// Whatever cannot be found out about the session is taken to be as narrow as it could be.
pub async fn parent(cx: &Context, session_id: &str) -> Parent {
    let Ok(Some(ancestry)) = cx.around.host.call(&Lineage(session_id)).await else {
        return Parent::new(session_id, None, None, None);
    };
    let (ledger, root) = (&cx.around.ledger, ancestry.root_session_id);
    let latest = ledger.list(Filter { session_id: Some(root.clone()), ..Filter::default() }, 1).await;
    let task = match latest.unwrap_or_default().pop() {
        Some(task) => ledger.find(Lookup::Id(task.task_id)).await.ok().flatten(),
        None => None,
    };
    let directory = paths::resolve(ancestry.directory).await;
    // Once its task is over, the session's turns are the person's, and have no budget.
    let task = task.filter(|task| task.needs_an_owner());
    Parent::new(&root, ancestry.preset, directory, task.as_ref().map(|task| &*task.record))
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
        let removal = cx.admission.client_removed.notified();
        if client(cx, credential.token.clone()).await.is_none() {
            let message = format!("the client \"{}\" has been removed", credential.client.name);
            return Err(Code::UNAUTHENTICATED.error(message));
        }
        tokio::select! {
            biased;
            _ = tokio::time::timeout(RECHECK, removal) => {}
            result = &mut call => return result,
        }
    }
}
