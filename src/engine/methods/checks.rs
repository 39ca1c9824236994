//! The runs of a check that a caller asks for once a task has ended. They call no model.

use super::tasks;
use crate::api::{
    Check, CheckParams, Code, ErrorKind, Mode, RpcError, RpcResult, TaskOptions, TaskRef, TurnResult,
    bad_params,
};
use crate::checkouts::{Review, Subject};
use crate::core::gates::{self, End, Gates, Next, Order, Requirements, Run, Stage};
use crate::core::{Caller, Entry, Record};
use crate::engine::admission::permissions;
use crate::engine::context::Context;
use crate::engine::copies::isolation::at_rest;
use crate::engine::runtime::lookup::locate;

pub async fn check(cx: &Context, caller: &Caller, params: CheckParams) -> RpcResult<TurnResult> {
    let task = TaskRef::id(&params.task_id);
    let found = locate(cx, caller, &task).await?;
    found.ours()?;
    let Entry { record, outcome } = found.entry;
    if outcome.status.is_open() {
        return Err(RpcError::not_ended("this task"));
    }
    let mut gates = gates_for(&record, caller, params.command)?;
    let mut _rest = None;
    if let Some(copy) = &record.checkout {
        _rest = Some(at_rest(cx, &copy.id, true).await?);
        Review::of(&cx.copies, &record)?.check_is_latest("check")?;
    }
    run_to_a_verdict(cx, caller, &record, &mut gates, None).await?;
    let store = move |entry: &mut Entry| {
        entry.record.gates = Some(gates.into());
        true
    };
    if let Some(entry) = cx.around.ledger.amend(record.id, store).await? {
        cx.runner.drive(|machine, now| machine.handle_verdict(entry, now));
    }
    tasks::get(cx, caller, &task).await
}

/// Runs the check until `gates` has a verdict: on `files`, or else on the task's own result.
pub async fn run_to_a_verdict(
    cx: &Context,
    caller: &Caller,
    record: &Record,
    gates: &mut Gates,
    files: Option<&Subject>,
) -> RpcResult<()> {
    while matches!(gates.next_after_the_agent(), Next::Run(_)) {
        run_once(cx, caller, record, gates, files).await?;
    }
    Ok(())
}

pub async fn run_once(
    cx: &Context,
    caller: &Caller,
    record: &Record,
    gates: &mut Gates,
    files: Option<&Subject>,
) -> RpcResult<()> {
    let order = order_for(cx, caller, record, gates, Stage::After).await?;
    let run = match files {
        Some(files) => cx.commands.check_files(order, files.clone()).await?,
        None => cx.commands.check_again(order).await?,
    };
    if !run.is_evidence() {
        return Err(not_run(gates, run));
    }
    gates.after.push(run);
    Ok(())
}

/// Gives `gates` a run on `files` as its first.
pub async fn run_as_a_first(
    cx: &Context,
    caller: &Caller,
    record: &Record,
    gates: &mut Gates,
    files: Subject,
) -> RpcResult<()> {
    let order = order_for(cx, caller, record, gates, Stage::Before).await?;
    gates.before = Some(cx.commands.check_files(order, files).await?);
    Ok(())
}

fn not_run(gates: &Gates, run: Run) -> RpcError {
    let why = gates::why_it_failed(&gates.requirements, Stage::After, &run);
    let check = Check { output: Some(run.output), ..Check::default() };
    Code::HOST.error(why).of_kind(ErrorKind::CheckNotRun).with(|data| data.check = Some(check))
}

/// The task's gates, ready for a fresh run.
fn gates_for(record: &Record, caller: &Caller, command: Option<String>) -> RpcResult<Gates> {
    let asked =
        Requirements::asked_for(&TaskOptions { check: command, ..TaskOptions::default() }, Mode::Queue)?;
    let directory = record.directory.clone().or(record.made_for.clone()).unwrap_or_default();
    let mut gates =
        record.gates.clone().map_or_else(|| Gates { directory, ..Gates::default() }, |gates| *gates);
    let text_of =
        |requirements: &Requirements| requirements.check.as_ref().map(|command| command.text.clone());
    if asked.check.is_some() && text_of(&asked) != text_of(&gates.requirements) {
        // The run before the agent was of another command.
        gates.before.iter_mut().for_each(|run| run.end = End::Abandoned);
        gates.requirements = asked.or(gates.requirements);
    }
    gates.requirements.callers_path = caller.path.clone().or(gates.requirements.callers_path);
    if !gates.requirements.checks() {
        return Err(bad_params("this task has no check; name a command with `dsh.tasks.check`")
            .of_kind(ErrorKind::CheckNone));
    }
    Ok(Gates { skips_the_check: false, after: Vec::new(), ..gates })
}

pub async fn order_for(
    cx: &Context,
    caller: &Caller,
    record: &Record,
    gates: &Gates,
    stage: Stage,
) -> RpcResult<Order> {
    let allowed = permissions::presets_for_a_command(cx, caller, record).await?;
    Ok(record.order(gates, stage, allowed))
}
