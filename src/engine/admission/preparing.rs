//! Every check that can be made before the host hears of a task, and all that the task is recorded with.

use std::path::PathBuf;

use uuid::Uuid;

use super::destination::{self, Destination};
use super::gates::{self, Defaults};
use super::permissions::{self, Granted};
use super::request::Request;
use super::{briefing, opinions};
use crate::api::{
    Applied, Code, ErrorKind, Location, RpcError, RpcResult, Settings, TASK_PREFIX, TaskRef, bad_params,
};
use crate::checkouts::checkout_of;
use crate::clock::{local_day, now_ms};
use crate::core::policy::directories::check_clients_reach;
use crate::core::policy::limits;
use crate::core::{
    Allowance, Caller, Entry, NewTask, Options, Record, Snapshot, Spec, StepRef, TaskId, task_id_for,
};
use crate::engine::context::Context;
use crate::engine::copies::isolation::{self, Entered, Start};
use crate::engine::keyed_lock::Guard;
use crate::engine::models;
use crate::engine::runtime::{lookup, recovery};
use crate::host::calls::Part;

/// What has to be kept, or said, beside a task that is ready for the machine.
pub struct Prepared {
    pub task: NewTask,
    /// The guard of the name that its session is to have.
    pub binding: Option<Guard>,
    pub warning: Option<String>,
    pub copy: Option<Box<Entered>>,
    /// The files that it reviews.
    pub reviewed: Option<Snapshot>,
}

/// Unless the task `is_to_run`, nothing is made for it.
pub async fn prepare(
    cx: &Context,
    caller: &Caller,
    request: &Request,
    is_to_run: bool,
) -> RpcResult<Prepared> {
    if request.place.review_of.is_none() {
        return prepare_as_asked(cx, caller, request, is_to_run).await;
    }
    let (request, diff) = Box::pin(opinions::request_to_review(cx, caller, request)).await?;
    let mut prepared = Box::pin(prepare_as_asked(cx, caller, &request, is_to_run)).await?;
    if let Some(copy) = prepared.task.record.checkout.clone() {
        cx.copies.run(move |checkouts| checkouts.leave_diff(&copy.id, &diff)).await?;
    }
    prepared.reviewed = request.pinned.map(|pinned| pinned.files);
    Ok(prepared)
}

async fn prepare_as_asked(
    cx: &Context,
    caller: &Caller,
    request: &Request,
    is_to_run: bool,
) -> RpcResult<Prepared> {
    let Request { work, place, queue, pinned, .. } = request;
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
        client: caller.name.clone(),
        title: Some(request.title()),
        project: place.project.clone(),
        from: from.as_ref().map(|step| step.task.to_string()),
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
    models::check_price_is_known(&cx.around.host, &cx.around.config.prices, &record).await?;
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
                let defaults = match pinned.as_ref().map(|pinned| pinned.commands_of.clone()) {
                    None => Defaults::Repository { root, from: from.as_ref().map(|step| step.task.clone()) },
                    Some(None) => Defaults::ForAStep { root },
                    Some(from) => Defaults::Repository { root, from },
                };
                gates::give(cx, caller, &mut record, work, defaults, preset.may_write).await?;
                if is_to_run {
                    let start = match (pinned.clone(), from) {
                        (Some(pinned), _) => Start::Files(pinned),
                        (None, Some(from)) => Start::Task(from),
                        (None, None) => Start::Directory(original),
                    };
                    let entered = isolation::reserve(cx, &record.id, start).await?;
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
    if let Some(step) = record.step().filter(|_| is_to_run) {
        let path = caller.path.clone();
        let text = record.options.review_of.is_none().then(|| work.text.clone());
        let noted = cx.copies.run(move |checkouts| {
            path.iter().try_for_each(|path| checkouts.set_callers_path(&step.copy, path))?;
            text.iter().try_for_each(|text| checkouts.keep_request(&step, text))
        });
        noted.await?;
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
        brief: None,
    };
    let task = NewTask {
        record,
        spec,
        may_queue: *queue == Some(true),
        has_waiting_call: false,
        session_is_running,
    };
    Ok(Prepared { task, binding, warning, copy, reviewed: None })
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
        return Err(RpcError::not_ended("the task in `from`"));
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
