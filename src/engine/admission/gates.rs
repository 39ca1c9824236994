//! Works out a new task's set-up and check, from the request, the task that it follows, and the repository.

use std::path::PathBuf;

use crate::api::{Mode, RpcResult, Until, Work, bad_params};
use crate::core::gates::{Gates, Requirements};
use crate::core::{Caller, CopyId, Record, TaskId};
use crate::engine::blocking::blocking;
use crate::engine::checks::defaults;
use crate::engine::context::Context;
use crate::ledger::Lookup;

/// Where a task's defaults come from.
pub enum Defaults {
    /// It has no copy.
    None,
    /// It has a new copy of this repository, which may start from another task's result.
    Repository { root: PathBuf, from: Option<TaskId> },
    /// It is a step of a plan, which runs this repository's check on all its steps together.
    ForAStep { root: PathBuf },
    /// It follows the earlier tasks of this copy.
    Copy(CopyId),
}

pub async fn give(
    cx: &Context,
    caller: &Caller,
    record: &mut Record,
    work: &Work,
    defaults: Defaults,
    may_write: bool,
) -> RpcResult<()> {
    let (options, asked) = (&work.options, Requirements::asked_for(&work.options, work.mode)?);
    let wants_a_setup = asked.setup.is_none() && !options.no_setup;
    let of_the_repository = |root: PathBuf| blocking(move || defaults::read(&root, wants_a_setup));
    let mut inherited = match defaults {
        Defaults::None if asked.setup.is_some() => {
            return Err(bad_params("`setup` readies a private copy; pass `isolate: true` too"));
        }
        Defaults::None => Requirements::default(),
        _ if work.mode == Mode::Steer => Requirements::default(),
        Defaults::Copy(id) => latest_requirements(cx, cx.copies.checkouts.tasks_of(&id)).await?,
        Defaults::Repository { root, from } => {
            latest_requirements(cx, Vec::from_iter(from)).await?.or(of_the_repository(root).await?)
        }
        Defaults::ForAStep { root } => Requirements { check: None, ..of_the_repository(root).await? },
    };
    // A task that cannot write can neither install anything nor mend a failure.
    inherited.setup.take_if(|_| options.no_setup || !may_write);
    let skips_the_check = options.no_check || (!may_write && !asked.checks());
    let requirements = Requirements { callers_path: caller.path.clone(), ..asked }.or(inherited);
    if requirements.is_empty() {
        return Ok(());
    }
    let directory = record.directory.clone().or(record.made_for.clone()).unwrap_or_default();
    let gates = Gates { requirements, skips_the_check, directory, ..Gates::default() };
    if gates.checks() && record.policy.until == Until::Turn {
        record.policy.until = Until::Settled;
    }
    record.gates = Some(gates.into());
    Ok(())
}

/// That of the last of these tasks which has one.
async fn latest_requirements(cx: &Context, task_ids: Vec<TaskId>) -> RpcResult<Requirements> {
    for id in task_ids.into_iter().rev() {
        if let Some(requirements) = cx
            .around
            .ledger
            .find(Lookup::Id(id.to_string()))
            .await?
            .and_then(|entry| entry.record.requirements())
        {
            return Ok(requirements);
        }
    }
    Ok(Requirements::default())
}
