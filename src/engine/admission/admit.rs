//! From a request to a recorded task: every check that can be made before the host hears of it.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::ceiling::Ceiling;
use super::confinement;
use super::destination::{self, Destination, Placed, Unplaced};
use super::request::Request;
use crate::api::{Code, Location, RpcError, RpcResult, TASK_PREFIX, bad_params};
use crate::core::{Caller, NewTask, Options, Record, Spec};
use crate::engine::context::Context;
use crate::engine::copies::isolation::{self, Entered};
use crate::engine::keyed_lock::Guard;
use crate::engine::methods::tasks;
use crate::engine::models;
use crate::engine::runtime::live_task::TaskState;
use crate::engine::runtime::recovery::{self, Found};
use crate::engine::runtime::runner::Runner;
use crate::engine::streams::follower::Mailbox;
use crate::ledger::{Durability, Lookup};

pub struct Application {
    pub caller: Caller,
    pub request: Request,
    pub follower: Option<Mailbox>,
    /// The call stays for the answer, and no longer wants an unsent task once it leaves.
    pub stays: bool,
}

pub struct Admitted {
    pub found: Found,
    /// The task is an earlier request's.
    pub replayed: bool,
    pub claim: Option<Claim>,
    pub unplaced: Option<Unplaced>,
}

/// A waiting call's hold on the task that it has made. Dropping it frees the session's slot, and
/// gives up a task that has not been sent.
pub struct Claim(Arc<Runner>, String);

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.drive(|machine, now| machine.handle_abandon(&self.1, now));
    }
}

/// What has to be kept, or said, beside a task that is ready for the machine.
struct Prepared {
    task: NewTask,
    /// The guard of the name that its session is to have.
    binding: Option<Guard>,
    unplaced: Option<Unplaced>,
    copy: Option<Entered>,
}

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

async fn admit_once(
    cx: &Arc<Context>,
    application: &Application,
    given_up: CancellationToken,
) -> RpcResult<Admitted> {
    let Application { caller, request, follower, stays } = application;
    // Keys are trimmed, so none is the blank name that exclusive requests queue under.
    let _alone = match request.key.as_deref().or(request.is_exclusive.then_some("")) {
        Some(name) => Some(cx.keys.lock(&caller.scoped(name)).await),
        None => None,
    };
    let digest = request.digest();
    loop {
        if let Some(found) = earlier_task(cx, caller, request, &digest).await? {
            follower.clone().into_iter().for_each(|follower| tasks::attach(cx, &found, follower));
            return Ok(Admitted { found, replayed: true, claim: None, unplaced: None });
        }
        let Prepared { task: new, binding, unplaced, copy } = prepare(cx, application, &digest).await?;
        let spec = request.options.is_durable.then(|| new.spec.clone());
        let (task, entry) = cx.runner.add(new, follower.clone())?;
        drop(copy);
        let inserted = cx.around.ledger.insert(entry.clone(), spec).await;
        if given_up.is_cancelled() {
            cx.runner.drive(|machine, now| machine.handle_abandon(&task.id, now));
        }
        cx.runner.handle_recorded(&task.id, matches!(inserted, Ok(true)));
        if inserted? {
            if let Some(binding) = binding {
                let task = task.clone();
                tokio::spawn(async move { drop((task.until(TaskState::is_admitted).await, binding)) });
            }
            let claim = stays.then(|| Claim(cx.runner.clone(), task.id.clone()));
            return Ok(Admitted {
                found: Found { entry, live: Some(task) },
                replayed: false,
                claim,
                unplaced,
            });
        }
        // Otherwise another host has just taken the key, and its task is the one to replay.
        if request.key.is_none() {
            return Err(Code::BUSY.error("another host has just recorded a task with this id"));
        }
    }
}

async fn earlier_task(
    cx: &Context,
    caller: &Caller,
    request: &Request,
    digest: &str,
) -> RpcResult<Option<Found>> {
    if let Some(id) = &request.id {
        let found = recovery::find(cx, caller, Lookup::Id(id.clone())).await?;
        if found.is_none() && cx.around.ledger.was_id_used(id.clone()).await? {
            return Err(Code::NOT_FOUND
                .error("this id was used, and its task has been pruned")
                .of_kind("task/pruned"));
        }
        return Ok(found);
    }
    let Some(key) = request.key.clone() else { return Ok(None) };
    let Some(found) = recovery::find(cx, caller, Lookup::Key(key)).await? else { return Ok(None) };
    let record = &found.entry.record;
    if found.entry.never_ran() {
        // Its ending frees the key. If the ledger could not take that at the time, it must now.
        cx.around.ledger.update(found.entry, None, Durability::Relaxed).await?;
        return Ok(None);
    }
    if record.digest != digest {
        let error = bad_params("this `idempotencyKey` was used for a different request; choose a new key");
        return Err(error.of_kind("task/key-reused").about_task(&record.id, record.session_id.as_deref()));
    }
    Ok(Some(found))
}

async fn prepare(cx: &Context, application: &Application, digest: &str) -> RpcResult<Prepared> {
    let Application { caller, request, stays, .. } = application;
    let Request { work, place, queue, .. } = request;
    request.check_shape()?;
    confinement::check_attachments(caller, &work.attachments).await?;
    let ceiling = Ceiling::of(cx, caller).await?;
    let options = Options {
        most_running: caller.client().and_then(|client| client.max_running).map(Into::into),
        allowance: confinement::allowance(cx, caller).await?,
        presets: ceiling.presets.clone(),
        depth: ceiling.depth(cx).await?,
        ..request.options.clone()
    };
    let content = request.content().await?.into();
    let (session_id, loaded, Placed { location, unplaced }, guard, mut copy) =
        match destination::find(cx, caller, request).await? {
            Destination::Existing(session_id, loaded, copy) => {
                // This prompt would set off any that a dead host has left queued there.
                recovery::take_over_orphans(cx).await?;
                (
                    Some(session_id),
                    Some(loaded),
                    Placed { location: Location::default(), unplaced: None },
                    None,
                    copy,
                )
            }
            Destination::New(placed, guard) => (None, None, placed, guard, None),
        };
    if request.is_exclusive {
        check_nothing_is_unfinished(cx, caller).await?;
    }
    let (host, config) = (&cx.around.host, &cx.around.config);
    let settings = match session_id {
        Some(_) => work.settings.clone(),
        None => ceiling.for_new_session(cx, caller, &work.settings).await?,
    };
    let applied = models::check(host, config, &settings, session_id.as_deref()).await?;
    ceiling.check(cx, &settings, session_id.as_deref()).await?;
    if applied.permission_preset.is_none() {
        let checked = models::check_standing_preset(host, config, session_id.as_deref()).await;
        checked.map_err(|error| error.with(|data| data.session_id = session_id.clone()))?;
    }
    let id = request.id.clone().unwrap_or_else(|| format!("{TASK_PREFIX}{}", Uuid::new_v4()));
    // Last, since it is by far the dearest step.
    if place.isolate && session_id.is_none() {
        copy = Some(isolation::create(cx, caller, &id, &location).await?);
    }
    let (directory, made_for) = match (&loaded, &copy) {
        (Some(loaded), copy) => {
            (loaded.directory.clone(), copy.as_ref().map(|it| it.made_for.clone()).or(loaded.cwd.clone()))
        }
        (None, Some(copy)) => (Some(copy.directory.clone()), Some(copy.made_for.clone())),
        (None, None) => (location.cwd.clone(), location.cwd.clone()),
    };
    let record = Record {
        id,
        key: request.key.clone(),
        digest: digest.into(),
        client: caller.name.clone(),
        title: Some(request.title()),
        project: place.project.clone(),
        directory,
        made_for,
        checkout: copy.as_ref().map(|copy| copy.checkout.clone()),
        owner: cx.around.owner.clone(),
        session_id,
        mode: work.mode,
        applied,
        policy: work.policy.clone(),
        options,
        scope: caller.scope().unwrap_or_default().into(),
        desktop: request.desktop.clone(),
        ..Record::default()
    };
    let binding = request.binding_name(caller).filter(|_| guard.is_some());
    let title = work.title.as_ref().map(|_| request.title());
    let spec = Spec { content, settings, location, title, binding, takes_slot: queue.is_some() };
    let session_is_running = loaded.is_some_and(|loaded| loaded.running);
    let task = NewTask {
        record,
        spec,
        may_queue: *queue == Some(true),
        has_waiting_call: *stays,
        session_is_running,
    };
    Ok(Prepared { task, binding: guard, unplaced, copy })
}

async fn check_nothing_is_unfinished(cx: &Context, caller: &Caller) -> RpcResult<()> {
    match tasks::of_app(cx, caller, true, u32::MAX).await?.into_iter().find(|entry| entry.is_unfinished()) {
        Some(blocker) => Err(Code::BUSY.error(format!(
            "task {} is active or unknown; wait for it, cancel it or resolve it",
            blocker.record.id
        ))),
        None => Ok(()),
    }
}
