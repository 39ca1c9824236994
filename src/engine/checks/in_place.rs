//! The check of a task that works in the user's own files. It runs there too.

use super::judging::{case_of, judged};
use super::runner::{Errand, Runner};
use super::shell::{Invocation, prelude_for};
use crate::api::RpcResult;
use crate::checkouts::{CheckoutError, Inspection};
use crate::core::Snapshot;
use crate::core::gates::{End, Order, Run, Stage};
use crate::core::globs;
use crate::core::reports::Doubt;

impl Runner {
    pub async fn check_in_place(&self, errand: Errand<'_>) -> RpcResult<Run> {
        let Errand { order, stop, .. } = errand;
        let (files, Inspection { makeup, protected, .. }) = self.inspect(order).await?;
        let run = match &order.requirements.check {
            _ if !protected.is_empty() => Run::of_protected(protected),
            None => Run::new(End::Exited(0)),
            Some(command) => {
                let prelude = prelude_for(order.requirements.callers_path.as_deref());
                let invocation = Invocation {
                    command: &command.text,
                    prelude: &prelude,
                    is_a_check: true,
                    ..self.invocation(errand, &order.directory)
                };
                let attempt = || async { Ok((self.shell.run(invocation.clone(), stop).await, ())) };
                self.among_others(errand, attempt).await?.0
            }
        };
        let run = Run { files, ..run };
        if order.stage != Stage::After || run.exit_code().is_none() || order.requirements.check.is_none() {
            return Ok(Run { edited: makeup.edited, whole_output: None, ..run });
        }
        // The user's own files are never swapped for others, so only the run before the agent is there to compare.
        let mut judged = judged(&case_of(&run, &makeup, order, order.first_run.clone()));
        let is_uninspected = makeup.stages.is_empty();
        if is_uninspected || order.is_a_repeat {
            judged.findings.proof = None;
        }
        if is_uninspected && judged.findings.is_no_worse {
            judged.findings.is_no_worse = false;
            judged.findings.doubt = Some(Doubt::NoSnapshot);
        }
        Ok(judged)
    }

    /// There is no snapshot outside a git repository.
    async fn inspect(&self, order: &Order) -> RpcResult<(Option<Snapshot>, Inspection)> {
        let Order { directory, start, requirements, stage, .. } = order.clone();
        let inspected = self.copies.run_slow(move |checkouts| {
            let command = requirements.check.as_ref().map_or("", |command| &command.text);
            let start = start.as_ref().filter(|_| stage == Stage::After);
            match checkouts.inspect_in_place(
                directory.as_ref(),
                start,
                command,
                !requirements.protect.is_empty(),
            ) {
                Ok((files, mut inspection, subdirectory)) => {
                    let changed = inspection.changed.iter().map(String::as_str);
                    inspection.protected = globs::matching(&requirements.protect, &subdirectory, changed);
                    Ok((Some(files), inspection))
                }
                Err(CheckoutError::NotARepository(_) | CheckoutError::GitMissing)
                    if requirements.protect.is_empty() =>
                {
                    Ok((None, Inspection::default()))
                }
                Err(CheckoutError::NotARepository(_)) => {
                    Err(CheckoutError::Unsupported("`protect` needs a git repository".into()))
                }
                Err(error) => Err(error),
            }
        });
        inspected.await
    }
}
