//! A bad plan is refused before anything runs, with the step and the cause.

use std::path::PathBuf;

use super::preparing::prepare;
use super::request::{PlanRequest, Request};
use super::whole_options::{PreparedWhole, prepare_options};
use crate::api::params::with_defaults;
use crate::api::{
    AskParams, Part, RpcError, RpcResult, StepParams, TaskOptions, TaskRef, Until, Work, bad_params,
    refusals_among,
};
use crate::checkouts::{GivenWork, Review};
use crate::core::gates::{Gates, Requirements};
use crate::core::plans::{self, FirstRun, Plan, Step, StepState};
use crate::core::{Caller, Entry, Record, StepRef, TaskId, Whole};
use crate::engine::context::Context;
use crate::engine::runtime::lookup::locate;

const DEFAULT_JOBS: u8 = 8;
const MOST_JOBS: u8 = 100;

pub(super) async fn prepare_plan(
    cx: &Context,
    caller: &Caller,
    request: &Request,
    PlanRequest { steps: listed, jobs }: &PlanRequest,
) -> RpcResult<PreparedWhole> {
    if jobs.is_some_and(|jobs| !(1..=MOST_JOBS).contains(&jobs)) {
        return Err(bad_params(format!("`jobs` is from 1 to {MOST_JOBS}")));
    }
    let (listed, mut steps): (Vec<_>, Vec<_>) =
        plans::in_order(listed)?.into_iter().map(|(at, step)| (&listed[at], step)).unzip();
    let mut given = Vec::new();
    for (at, id) in listed.iter().enumerate().filter_map(|(at, step)| Some((at, step.task_id.as_ref()?))) {
        given.push((at, ended_task(cx, caller, id).await.map_err(|error| steps[at].refusal(error))?));
    }
    let mut request = request.clone();
    if let Some((_, first)) = given.first().filter(|_| !request.names_a_place()) {
        request.place.location.cwd = first.record.made_for.clone();
    }
    let ids: Vec<_> = steps.iter().map(|step| step.id.as_str()).collect();
    request.work.title.get_or_insert_with(|| format!("Plan: {}", ids.join(", ")));
    let PreparedWhole { mut record, mut brief, warning } = prepare_options(cx, caller, &request).await?;
    if request.work.options.check.is_none() && !request.work.options.no_check {
        inherit_check(&mut record, caller, given.iter().map(|(_, entry)| &*entry.record))?;
    }

    brief.steps = listed.iter().map(|step| ask_of(step, &brief.ask)).collect();
    let validate = |at: usize| validate_step(cx, caller, &brief.steps[at]);
    if let Some((at, error)) = refusals_among(&brief.steps, validate).await.into_iter().next() {
        return Err(steps[at].refusal(error));
    }
    for (at, task) in &given {
        steps[*at].title =
            listed[*at].title.clone().or_else(|| task.record.title.clone()).unwrap_or_default();
    }
    let mut whole = Whole { plan: Some(plan_of(steps, *jobs, &record)), ..Whole::default() };
    for (at, Entry { record, outcome }) in given {
        let text = record.step().and_then(|step| cx.copies.checkouts.request_of(&step));
        brief.steps[at].work.options.protect.extend(record.requirements().unwrap_or_default().protect);
        brief.steps[at].work.text = text.or(record.title).unwrap_or_default();
        let part = Part {
            task_id: record.id,
            session_id: record.session_id,
            status: outcome.status.clone(),
            ..Part::default()
        };
        whole.parts.insert(Whole::name_of_step(at), part);
    }
    record.whole = Some(whole.into());
    Ok(PreparedWhole { record, brief, warning })
}

async fn ended_task(cx: &Context, caller: &Caller, task_id: &str) -> RpcResult<Entry> {
    let entry = locate(cx, caller, &TaskRef::id(task_id.trim())).await?.entry;
    Review::of(&cx.copies, &entry.record)?;
    if entry.outcome.status.is_open() {
        return Err(RpcError::not_ended("that task"));
    }
    Ok(entry)
}

/// Merging tasks must not shed their check, so a plan that names none has theirs.
fn inherit_check<'a>(
    plan: &mut Record,
    caller: &Caller,
    tasks: impl Iterator<Item = &'a Record>,
) -> RpcResult<()> {
    let mut inherited = None::<Requirements>;
    for task in tasks.filter(|task| task.gates.as_ref().is_some_and(|gates| gates.checks())) {
        let theirs = Requirements { protect: Vec::new(), ..task.requirements().unwrap_or_default() };
        let Some(command) = &theirs.check else { continue };
        let runs_elsewhere = !command.runs_at_the_root && task.made_for != plan.made_for;
        if runs_elsewhere || inherited.as_ref().is_some_and(|earlier| earlier.check != theirs.check) {
            return Err(bad_params(
                "nothing was started, because these tasks have different checks, or run them in different directories; \
                 pass a `check` that covers them all",
            ));
        }
        inherited = Some(inherited.unwrap_or_default().or(theirs));
    }
    if let Some(inherited) = inherited {
        let gates = plan.gates.get_or_insert_default();
        let own =
            Requirements { check: None, callers_path: caller.path.clone(), ..gates.requirements.clone() };
        gates.requirements = own.or(inherited);
    }
    Ok(())
}

/// The plan's own check, attempts, review and time limit are not the step's.
fn ask_of(step: &StepParams, plan: &AskParams) -> AskParams {
    let shared = plan.work.options.clone().of_one_session();
    let defaults = TaskOptions { check: None, no_check: false, max_duration_ms: None, ..shared };
    let mut options = with_defaults(&step.options, &defaults);
    options.protect = [&defaults.protect[..], &step.options.protect].concat();
    if options.until == Until::Turn {
        options.until = Until::Settled;
    }
    let attachments = if step.attachments.is_empty() { &plan.work.attachments } else { &step.attachments };
    let work = Work {
        text: step.text.clone().unwrap_or_default(),
        title: step.title.clone(),
        attachments: attachments.clone(),
        settings: with_defaults(&step.settings, &plan.work.settings),
        options,
        ..Work::default()
    };
    AskParams { work, place: plan.place.clone(), queue: true, ..AskParams::default() }
}

async fn validate_step(cx: &Context, caller: &Caller, ask: &AskParams) -> RpcResult<()> {
    let (request, options) = (Request::of(ask.clone()), &ask.work.options);
    match options.has_parts() {
        true if options.check.is_none() => Err(bad_params("a step's `attempts` need a `check` of its own")),
        true => Box::pin(prepare_options(cx, caller, &request)).await.map(drop),
        false => Box::pin(prepare(cx, caller, &request, false)).await.map(drop),
    }
}

fn plan_of(steps: Vec<Step>, jobs: Option<u8>, record: &Record) -> Plan {
    let gates = record.gates.as_deref().filter(|gates| gates.checks() && gates.requirements.check.is_some());
    Plan {
        steps,
        jobs: jobs.unwrap_or(DEFAULT_JOBS).into(),
        first_run: gates.map(|_| FirstRun::Due),
        may_repair: gates.is_some_and(|gates| gates.requirements.most_rounds() > 0),
        allows_old_failures: gates.is_some_and(|gates| gates.requirements.allows_old_failures),
        ..Plan::default()
    }
}

/// Takes the user's files, and the changes of the tasks that the plan was given.
pub(super) async fn begin(cx: &Context, caller: &Caller, record: &mut Record) -> RpcResult<()> {
    let checkout = cx.copies.name_for(&record.id);
    let own = StepRef { copy: checkout.id.clone(), task: TaskId::new(&record.id) };
    let directory = PathBuf::from(record.made_for.clone().unwrap_or_default());
    record.checkout = Some(checkout);
    let Some(Whole { plan: Some(plan), parts, .. }) = record.whole.as_deref_mut() else { return Ok(()) };
    let (mut places, mut tasks) = (Vec::new(), Vec::new());
    for at in 0..plan.steps.len() {
        if let Some(part) = parts.get(&Whole::name_of_step(at)) {
            places.push(at);
            tasks.extend(locate(cx, caller, &TaskRef::id(&part.task_id)).await?.entry.record.step());
        }
    }
    let gathering = cx.copies.run_slow(move |checkouts| {
        let base = checkouts.begin_gathering(&own, &directory)?;
        let given = if tasks.is_empty() { Vec::new() } else { checkouts.gather_given(&own.copy, &tasks)? };
        if given.iter().any(Result::is_err) {
            checkouts.forget(&own.copy)?;
        }
        Ok((base, given))
    });
    let (base, given) = gathering.await?;
    plan.base = base;
    for (at, given) in places.iter().zip(given) {
        let step = &mut plan.steps[*at];
        let GivenWork { delta, change, after, .. } = given.map_err(|error| step.refusal(error.into()))?;
        step.after.extend(after.into_iter().map(|earlier| places[earlier]));
        step.after.sort_unstable();
        step.after.dedup();
        step.state = StepState::Done(delta);
        step.given = Some(change);
    }
    // Each step keeps to `protect` by itself, so without a command there is nothing to run on their merge.
    if plan.first_run.is_none() {
        record.gates.iter_mut().for_each(|gates: &mut Box<Gates>| gates.skips_the_check = true);
    }
    Ok(())
}
