//! From a request to a recorded task: an earlier one with its key, or else a new one.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::application::{Admitted, Application, Claim};
use super::preparing::{Prepared, prepare};
use super::request::Request;
use super::{labels, opinions, wholes};
use crate::api::{Code, ErrorKind, RpcError, RpcResult};
use crate::core::{Caller, policy};
use crate::engine::context::Context;
use crate::engine::runtime::live_task::TaskState;
use crate::engine::runtime::lookup::{self, Found};
use crate::ledger::{Durability, Lookup};

/// Runs to its end even if the caller leaves, so that no task is recorded and then forgotten.
/// `given_up` is cancelled once the caller no longer wants a task that has not been sent.
pub async fn admit(
    cx: &Arc<Context>,
    application: Arc<Application>,
    given_up: CancellationToken,
) -> RpcResult<Admitted> {
    let (context, lifetime) = (cx.clone(), &cx.around.lifetime);
    let admission = Box::pin(async move { admit_once(&context, &application, given_up).await });
    let admitted =
        lifetime.workers.spawn(lifetime.shutdown.clone().run_until_cancelled_owned(admission)).await;
    let failed = |_| Code::INTERNAL.error("the bridge failed while recording the task; see its log");
    admitted.map_err(failed)?.ok_or_else(RpcError::unloading)?
}

/// Refuses what [`admit`] would, and records nothing.
pub async fn rehearse(cx: &Context, application: &Application) -> RpcResult<()> {
    let Application { caller, request, .. } = application;
    match earlier_task(cx, caller, request, &request.digest()).await? {
        Some(_) => Ok(()),
        None if request.is_a_whole() => wholes::prepare_whole(cx, caller, request).await.map(drop),
        None => prepare(cx, caller, request, false).await.map(drop),
    }
}

async fn admit_once(
    cx: &Arc<Context>,
    application: &Application,
    given_up: CancellationToken,
) -> RpcResult<Admitted> {
    let Application { caller, request, follower, .. } = application;
    // Keys are trimmed, so none is the blank name that exclusive requests queue under.
    let _alone = match request.key.as_deref().or(request.is_exclusive.then_some("")) {
        Some(name) => Some(cx.admission.keys.lock(&caller.scoped(name)).await),
        None => None,
    };
    let digest = request.digest();
    loop {
        if let Some(found) = earlier_task(cx, caller, request, &digest).await? {
            follower.clone().into_iter().for_each(|follower| found.attach(cx, follower));
            return Ok(Admitted { found, replayed: true, claim: None, warning: None });
        }
        let recorded = match request.is_a_whole() {
            true => Box::pin(wholes::record(cx, application, &digest)).await?,
            false => record(cx, application, &digest, &given_up).await?,
        };
        if let Some(admitted) = recorded {
            return Ok(admitted);
        }
        // Otherwise another host has just taken the key, and its task is the one to replay.
        if request.key.is_none() {
            return Err(Code::BUSY.error("another host has just recorded a task with this id"));
        }
    }
}

/// `None` if its id or its key is taken.
async fn record(
    cx: &Arc<Context>,
    Application { caller, request, follower, stays }: &Application,
    digest: &str,
    given_up: &CancellationToken,
) -> RpcResult<Option<Admitted>> {
    // Boxed, since a burst of requests would otherwise each keep its room while they wait for the ledger.
    let Prepared { task: mut new, binding, warning, copy, reviewed } =
        Box::pin(prepare(cx, caller, request, true)).await?;
    new.record.digest = digest.into();
    new.has_waiting_call = *stays;
    let spec = request.options.is_durable.then(|| new.spec.clone());
    let (task, entry) = cx.runner.add(new, follower.clone())?;
    copy.into_iter().for_each(|copy| copy.hand_over());
    let inserted = cx.around.ledger.insert(entry.clone(), spec).await;
    if given_up.is_cancelled() {
        cx.runner.drive(|machine, now| machine.handle_abandon(&task.id, now));
    }
    if let Some(files) = reviewed.filter(|_| matches!(inserted, Ok(true))) {
        opinions::note_reviewer(cx, &entry.record, files).await;
    }
    cx.runner.handle_recorded(&task.id, matches!(inserted, Ok(true)));
    if !inserted? {
        return Ok(None);
    }
    if let Some(binding) = binding {
        let task = task.clone();
        tokio::spawn(async move { drop((task.until(TaskState::is_admitted).await, binding)) });
    }
    let claim = stays.then(|| Claim(cx.runner.clone(), task.id.clone()));
    Ok(Some(Admitted { found: Found { entry, live: Some(task) }, replayed: false, claim, warning }))
}

async fn earlier_task(
    cx: &Context,
    caller: &Caller,
    request: &Request,
    digest: &str,
) -> RpcResult<Option<Found>> {
    if let Some(id) = &request.id {
        let found = lookup::find(cx, caller, Lookup::Id(id.clone())).await?;
        if found.is_none() && cx.around.ledger.was_id_used(id.clone()).await? {
            return Err(Code::NOT_FOUND
                .error("this id was used, and its task has been pruned")
                .of_kind(ErrorKind::TaskPruned));
        }
        return Ok(found);
    }
    let Some(key) = request.key.clone() else { return Ok(None) };
    let Some(found) = lookup::find(cx, caller, Lookup::Key(key)).await? else { return Ok(None) };
    let repositories = labels::repositories(cx, caller, request, found.entry.record.made_for.clone()).await;
    if policy::labels::replays(&found.entry, digest, &repositories)? {
        return Ok(Some(found));
    }
    // Its ending frees the key. If the ledger could not take that at the time, it must now.
    cx.around.ledger.update(found.entry, None, Durability::Relaxed).await?;
    Ok(None)
}
