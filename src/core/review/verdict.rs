//! A task's verdict, derived at each look. A pass is about one snapshot, and is never said of another.

use super::log::Apply;
use crate::api::{Check, CheckVerdict, Checkout};
use crate::core::gates::Gates;
use crate::core::ids::Snapshot;

/// How an isolated task's change stands.
#[derive(Clone, Debug)]
pub struct Standing {
    pub checkout: Checkout,
    /// Where it ends. Absent once it has been discarded.
    pub end: Option<Snapshot>,
    /// Present while the user's files have it.
    pub applied_by: Option<Apply>,
}

/// `standing` is absent for a task that works in the user's own files.
pub fn verdict(gates: &Gates, standing: Option<&Standing>) -> Option<Check> {
    let Some(apply) = standing.and_then(|standing| standing.applied_by.as_ref()) else {
        return gates.report(standing.and_then(|standing| standing.end.as_ref()));
    };
    let own = gates.report(None)?;
    let (Some(checked), Some(command)) = (&apply.checked, &own.command) else { return Some(own) };
    let has_failed = own.verdict == Some(CheckVerdict::Failed);
    let ran_on_those_files = gates.after.last().is_some_and(|run| run.files.as_ref() == Some(&apply.after));
    Some(match checked.iter().find(|checked| checked.command == *command) {
        // A later run that failed on the very same files has the last word.
        Some(checked) if has_failed && ran_on_those_files && checked.verdict != CheckVerdict::NoWorse => own,
        Some(checked) if has_failed => Check {
            verdict: Some(checked.verdict),
            rests_on: checked.rests_on.clone(),
            exit_code: if checked.verdict == CheckVerdict::NoWorse { own.exit_code } else { Some(0) },
            timed_out_after_ms: None,
            protected: Vec::new(),
            output: None,
            tests: own.tests.clone().filter(|_| ran_on_those_files),
            ..own
        },
        Some(checked) => Check { verdict: Some(checked.verdict), rests_on: checked.rests_on.clone(), ..own },
        None if has_failed || own.verdict.is_none() => own,
        None => Check { verdict: Some(CheckVerdict::Stale), ..own.without_findings() },
    })
}
