//! From a request to a recorded task: every check that can be made before the host hears of it.

use std::path::PathBuf;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::briefing;
use super::destination::{self, Destination};
use super::gates::{self, Defaults};
use super::labels;
use super::permissions::{self, Granted};
use super::request::Request;
use crate::api::{
    Applied, Code, ErrorKind, Location, RpcError, RpcResult, Settings, TASK_PREFIX, TaskRef, bad_params,
};
use crate::checkouts::checkout_of;
use crate::clock::{local_day, now_ms};
use crate::core::policy::directories::check_clients_reach;
use crate::core::policy::{self, limits};
use crate::core::{Allowance, Caller, Entry, NewTask, Options, Record, Spec, StepRef, TaskId, task_id_for};
use crate::engine::context::Context;
use crate::engine::copies::isolation::{self, Entered};
use crate::engine::keyed_lock::Guard;
use crate::engine::models;
use crate::engine::runtime::live_task::TaskState;
use crate::engine::runtime::lookup::{self, Found};
use crate::engine::runtime::recovery;
use crate::engine::runtime::runner::Runner;
use crate::engine::streams::follower::Mailbox;
use crate::host::calls::Part;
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
    pub warning: Option<String>,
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
    warning: Option<String>,
    copy: Option<Box<Entered>>,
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

/// Refuses what [`admit`] would, and records nothing.
pub async fn rehearse(cx: &Context, application: &Application) -> RpcResult<()> {
    let digest = application.request.digest();
    if earlier_task(cx, &application.caller, &application.request, &digest).await?.is_none() {
        prepare(cx, application, &digest, false).await?;
    }
    Ok(())
}

async fn admit_once(
    cx: &Arc<Context>,
    application: &Application,
    given_up: CancellationToken,
) -> RpcResult<Admitted> {
    let Application { caller, request, follower, stays } = application;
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
        let Prepared { task: new, binding, warning, copy } = prepare(cx, application, &digest, true).await?;
        let spec = request.options.is_durable.then(|| new.spec.clone());
        let (task, entry) = cx.runner.add(new, follower.clone())?;
        copy.into_iter().for_each(|copy| copy.hand_over());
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
                warning,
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

async fn prepare(
    cx: &Context,
    application: &Application,
    digest: &str,
    is_to_run: bool,
) -> RpcResult<Prepared> {
    let Application { caller, request, stays, .. } = application;
    let Request { work, place, queue, .. } = request;
    request.check_shape()?;
    permissions::check_attachments(cx, caller, &work.attachments).await?;
    let (allowance, depth) = (allowance(cx, caller).await?, limits::depth(caller)?);
    let mut content = request.content().await?;
    let mut destination = destination::find(cx, caller, request).await?;
    let from = start_from(cx, caller, place.from.as_deref(), &mut destination).await?;
    let session_id = destination.session_id();
    if session_id.is_some() {
        // This prompt would set off any that a dead host has left queued there.
        recovery::take_over_orphans(cx).await?;
    }
    if request.is_exclusive {
        check_nothing_is_unfinished(cx, caller).await?;
    }
    let selected = models::select_model(&cx.around.host, &work.settings, session_id.as_deref()).await?;
    let Granted { preset, directory, unmade, warning } =
        permissions::grant(cx, caller, work.settings.permission_preset.as_deref(), &destination).await?;

    let new_id = || task_id_for(caller.scope(), format!("{TASK_PREFIX}{}", Uuid::new_v4()));
    let mut record = Record {
        id: request.id.clone().unwrap_or_else(new_id),
        key: request.key.clone(),
        digest: digest.into(),
        client: caller.name.clone(),
        title: Some(request.title()),
        project: place.project.clone(),
        owner: cx.around.owner.clone(),
        session_id,
        mode: work.mode,
        applied: Applied { selected, permission_preset: preset.to_set.clone() },
        policy: limits::inherit(caller, work.options.clone()),
        options: Options {
            most_running: caller.client().and_then(|client| client.max_running).map(Into::into),
            allowance,
            presets: preset.open,
            preset: preset.in_force,
            depth,
            ..request.options.clone()
        },
        scope: caller.scope().unwrap_or_default().into(),
        desktop: request.desktop.clone(),
        ..Record::default()
    };
    if record.has_a_limit_on_cost() {
        let model = models::model_in_use(&cx.around.host, &record).await?;
        cx.around.config.prices.check_is_known(model.as_deref())?;
    }
    let (mut session_is_running, mut copy, mut binding, mut location) =
        (false, None, None, Location::default());
    match destination {
        Destination::Existing { loaded, copy: entered, .. } => {
            record.made_for = entered.as_ref().map(|copy| copy.reserved.made_for.clone()).or(loaded.cwd);
            record.checkout = entered.as_ref().map(|copy| copy.checkout.clone());
            (record.directory, session_is_running, copy) = (loaded.directory, loaded.running, entered);
            let defaults =
                record.checkout.as_ref().map_or(Defaults::None, |copy| Defaults::Copy(copy.id.clone()));
            gates::give(cx, caller, &mut record, work, defaults, preset.may_write).await?;
        }
        Destination::New { location: given, binding: guard } => {
            (record.directory, record.made_for) = (directory.clone(), directory.clone());
            if place.isolate || from.is_some() {
                let (original, root) =
                    check_may_isolate(cx, caller, directory.clone().filter(|_| warning.is_none())).await?;
                let defaults =
                    Defaults::Repository { root, from: from.as_ref().map(|step| step.task.clone()) };
                gates::give(cx, caller, &mut record, work, defaults, preset.may_write).await?;
                if is_to_run {
                    let entered = isolation::reserve(cx, &record.id, original, from).await?;
                    record.checkout = Some(entered.checkout.clone());
                    (record.directory, copy) =
                        (Some(entered.reserved.directory.clone()), Some(entered.into()));
                }
            } else {
                gates::give(cx, caller, &mut record, work, Defaults::None, preset.may_write).await?;
            }
            (location, binding) = (destination::complete(cx, given, directory), guard);
        }
    }
    if let Some((copy, path)) = record.checkout.clone().zip(caller.path.clone()).filter(|_| is_to_run) {
        cx.copies.run(move |checkouts| checkouts.set_callers_path(&copy.id, &path)).await?;
    }
    if let Some(unmade) = unmade.filter(|_| is_to_run) {
        unmade.make().await?;
    }
    if let Some(text) = briefing::about_the_best_round(cx, &record).await? {
        content.insert(0, Part::Text { text });
    }
    if let Some(text) = briefing::about_a_withdrawn_message(cx, &record).await? {
        content.insert(0, Part::Text { text });
    }
    let notes = briefing::notes(&record, copy.as_ref().map(|copy| &copy.reserved));
    content.extend(notes.map(|text| Part::Text { text }));
    let spec = Spec {
        content: content.into(),
        settings: Settings { permission_preset: preset.to_set, ..work.settings.clone() },
        location,
        title: work.title.as_ref().map(|_| request.title()),
        binding: request.binding_name(caller).filter(|_| binding.is_some()),
        takes_slot: queue.is_some(),
    };
    let task = NewTask {
        record,
        spec,
        may_queue: *queue == Some(true),
        has_waiting_call: *stays,
        session_is_running,
    };
    Ok(Prepared { task, binding, warning, copy })
}

/// Sends the new session to the directory of the task `from`. Returns that task's step.
async fn start_from(
    cx: &Context,
    caller: &Caller,
    from: Option<&str>,
    destination: &mut Destination,
) -> RpcResult<Option<StepRef>> {
    let Some(from) = from else { return Ok(None) };
    let Destination::New { location, .. } = destination else {
        return Err(bad_params(
            "`from` starts a new session; leave out `sessionId`, or choose a new `project`",
        ));
    };
    let Entry { record, outcome } = lookup::locate(cx, caller, &TaskRef::id(from)).await?.entry;
    let copy_id = checkout_of(&record)?.id.clone();
    if outcome.status.is_open() {
        let message = "the task in `from` has not ended; use `dsh.tasks.wait` first";
        return Err(Code::BUSY.error(message).of_kind(ErrorKind::CheckoutInUse));
    }
    if location.workspace_id.is_some()
        || location.cwd.as_ref().is_some_and(|cwd| Some(cwd) != record.made_for.as_ref())
    {
        return Err(bad_params(
            "with `from`, a task works where that task did; leave out `cwd` and `workspaceId`",
        ));
    }
    location.cwd = record.made_for;
    Ok(Some(StepRef { copy: copy_id, task: TaskId::new(record.id) }))
}

async fn allowance(cx: &Context, caller: &Caller) -> RpcResult<Option<Allowance>> {
    let Some(allowance) = limits::allowance(caller, || local_day(now_ms())) else { return Ok(None) };
    let name = caller.client().map_or("", |client| &client.name);
    let spent = recovery::read_meter(cx, &allowance.day, name).await?;
    limits::check_some_is_left(caller, &allowance, spent).map(|()| Some(allowance))
}

/// A task can change anything in its copy, and applying that writes all over the repository.
/// Returns the directory, and the root of that repository.
async fn check_may_isolate(
    cx: &Context,
    caller: &Caller,
    directory: Option<String>,
) -> RpcResult<(PathBuf, PathBuf)> {
    let unplaced = || {
        bad_params("`isolate` needs `cwd`, a directory in a git repository")
            .of_kind(ErrorKind::CheckoutNotARepository)
    };
    let directory = PathBuf::from(directory.ok_or_else(unplaced)?);
    let inside = directory.clone();
    let root = cx.copies.run(move |checkouts| checkouts.repository_of(&inside)).await?;
    check_clients_reach(caller, &root.to_string_lossy(), "isolate a task in a repository that lies")?;
    cx.admission.landmarks.check_may_write(caller, &root.to_string_lossy()).map(|()| (directory, root))
}

async fn check_nothing_is_unfinished(cx: &Context, caller: &Caller) -> RpcResult<()> {
    match lookup::of_app(cx, caller, true, u32::MAX).await?.into_iter().find(|entry| entry.is_unfinished()) {
        Some(blocker) => Err(Code::BUSY.error(format!(
            "task {} is active or unknown; wait for it, cancel it or resolve it",
            blocker.record.id
        ))),
        None => Ok(()),
    }
}
