//! The runs of a check that a caller asks for once a task has ended. They call no model.

use std::sync::Arc;

use uuid::Uuid;

use super::tasks;
use crate::api::{Check, CheckParams, Code, Mode, RpcResult, TaskOptions, TaskRef, TurnResult, bad_params};
use crate::core::gates::{self, End, Gates, Next, Order, Plan, Stage};
use crate::core::{Caller, Entry, Record};
use crate::engine::admission::permissions;
use crate::engine::context::Context;
use crate::engine::copies::isolation::{at_rest, writers};
use crate::engine::keyed_lock::Guard;
use crate::engine::runtime::lookup::locate;
use crate::review::{Copies, Review};

pub async fn check(cx: &Context, caller: &Caller, params: CheckParams) -> RpcResult<TurnResult> {
    let task = TaskRef::id(&params.task_id);
    let found = locate(cx, caller, &task).await?;
    found.ours()?;
    let Entry { record, outcome } = found.entry;
    if outcome.status.is_open() {
        return Err(Code::BUSY
            .error("this task has not ended; use `dsh.tasks.wait` first")
            .of_kind("checkout/in-use"));
    }
    let mut gates = gates_for(&record, params.command)?;
    let mut order = order_for(cx, caller, &record, &gates).await?;
    let mut door = None;
    if let Some(copy) = &record.checkout {
        door = Some(at_rest(cx, &copy.id, true).await?);
        Review::of(&cx.copies, &record)?.check_is_latest("check")?;
        order.has_other_writers = !writers(cx, &copy.id).is_empty();
    }
    let door = Arc::new(door);
    run(cx, &mut gates, order, &door).await?;
    let store = move |entry: &mut Entry| {
        entry.record.gates = Some(gates.into());
        true
    };
    if let Some(entry) = cx.around.ledger.amend(record.id, store).await? {
        cx.runner.drive(|machine, now| machine.handle_verdict(entry, now));
    }
    tasks::get(cx, caller, &task).await
}

/// Runs the check of `record` on what the apply would make of the user's files. Returns it, and the snapshot of those files.
pub async fn check_merged(
    cx: &Context,
    caller: &Caller,
    review: &Review<'_>,
    record: &Record,
) -> RpcResult<(Option<Check>, String)> {
    let (copy_id, task_id) = (review.copy_id.clone(), review.task_id.clone());
    let mut gates = Gates { before: None, rounds: 0, ..gates_for(record, None)? };
    let order = order_for(cx, caller, record, &gates).await?;
    let scratch = cx.copies.name_for(&Uuid::new_v4().to_string()).id;
    let (_door, id) = (cx.copy_doors.lock(&scratch).await, scratch.clone());
    let held = Arc::new(Scratch { copies: cx.copies.clone(), id: scratch.clone(), _door });
    let users = cx.copies.run_slow(move |checkouts| checkouts.make_scratch(&id, &copy_id, &task_id)).await?;
    run(cx, &mut gates, Order { copy_id: Some(scratch), ..order }, &held).await?;
    let check = gates.report(None);
    if let Next::Fail(stage, run) = gates.next_after_the_agent() {
        let (why, id) = (gates::why_it_failed(&gates.plan, stage, run), &review.task_id);
        let message = format!(
            "nothing was applied, because the task fails together with your present files. {why} \
             Bring them into the copy of {id} with `dsh.tasks.rebase`, and ask a follow-up to mend that"
        );
        return Err(Code::BUSY.error(message).of_kind("check/failed").with(|data| data.check = check));
    }
    Ok((check, users))
}

/// Removes a scratch copy, also when its caller has left.
struct Scratch {
    copies: Arc<Copies>,
    id: String,
    _door: Guard,
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let (copies, id) = (self.copies.clone(), self.id.clone());
        std::thread::spawn(move || copies.checkouts.forget(&id));
    }
}

/// The task's gates, ready for a fresh run.
fn gates_for(record: &Record, command: Option<String>) -> RpcResult<Gates> {
    let asked = Plan::asked_for(&TaskOptions { check: command, ..TaskOptions::default() }, Mode::Queue)?;
    let directory = record.directory.clone().or(record.made_for.clone()).unwrap_or_default();
    let mut gates =
        record.gates.clone().map_or_else(|| Gates { directory, ..Gates::default() }, |gates| *gates);
    let text_of = |plan: &Plan| plan.check.as_ref().map(|command| command.text.clone());
    if asked.check.is_some() && text_of(&asked) != text_of(&gates.plan) {
        // The run before the agent was of another command.
        gates.before.iter_mut().for_each(|run| run.end = End::Stopped);
        gates.plan = asked.or(gates.plan);
    }
    if !gates.plan.checks() {
        return Err(
            bad_params("this task has no check; name a command with `dsh.tasks.check`").of_kind("check/none")
        );
    }
    Ok(Gates { skips_the_check: false, after: Vec::new(), ..gates })
}

async fn order_for(cx: &Context, caller: &Caller, record: &Record, gates: &Gates) -> RpcResult<Order> {
    let session_id = record
        .session_id
        .as_deref()
        .ok_or_else(|| bad_params("this task never started, so there is nothing to check"))?;
    let allowed =
        permissions::presets_for_a_command(cx, caller, session_id, record.made_for.as_deref()).await?;
    let mut order = record.order(gates, Stage::After, allowed);
    order.plan.callers_path = caller.path.clone().or(order.plan.callers_path);
    Ok(order)
}

async fn run(
    cx: &Context,
    gates: &mut Gates,
    order: Order,
    held: &Arc<impl Send + Sync + 'static>,
) -> RpcResult<()> {
    let could_not = |stage, run: &_| {
        Code::HOST.error(gates::why_it_failed(&order.plan, stage, run)).of_kind("check/not-run")
    };
    // It does nothing in a copy that has been set up.
    if gates.plan.setup.is_some() {
        let run = cx.commands.run(Order { stage: Stage::Setup, ..order.clone() }, held.clone()).await?;
        if !run.has_passed() {
            return Err(could_not(Stage::Setup, &run)
                .with(|data| data.check = Some(Check { output: Some(run.output), ..Check::default() })));
        }
    }
    while matches!(gates.next_after_the_agent(), Next::Run(_)) {
        let run = cx.commands.run(order.clone(), held.clone()).await?;
        if !run.is_evidence() {
            return Err(could_not(Stage::After, &run));
        }
        gates.after.push(run);
    }
    Ok(())
}
