//! An app or a window reaches only one DSH, though its task may be with another of the same home.

use std::time::Duration;

use crate::api::methods::CancelTask;
use crate::api::{ErrorKind, RpcResult, TaskCancelParams};
use crate::client::Client;
use crate::core::{Caller, Entry};
use crate::engine::Service;

/// The other DSH answers once the task has stopped. It has taken the request in long before.
const PATIENCE: Duration = Duration::from_secs(3);

/// Asks for a stop, of whichever DSH runs the task.
pub async fn cancel(service: &Service, caller: &Caller, task_id: &str) -> RpcResult<Entry> {
    let elsewhere = match service.request_cancel(caller, task_id).await {
        Err(error) if error.is(ErrorKind::TaskOtherInstance) => error,
        settled => return settled,
    };
    let owner = service.task(caller, task_id).await?.record.owner;
    let Some((url, token)) = service.way_to(owner.pid).await else { return Err(elsewhere) };
    let client = Client { url: Some(url), token: Some(token), ..Client::default() };
    let params = TaskCancelParams { task_id: task_id.into() };
    match tokio::time::timeout(PATIENCE, client.call::<CancelTask>(&params)).await {
        Ok(Err(_)) => Err(elsewhere),
        _ => service.task(caller, task_id).await,
    }
}
