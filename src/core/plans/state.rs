//! All that a plan has found out so far. It is stored before anything is done about it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::api::is_default;
use crate::core::ids::{ChangeId, Snapshot};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Plan {
    /// The user's files when it was asked for.
    pub base: Snapshot,
    /// Each follows those that it comes after. They are merged in this order.
    pub steps: Vec<Step>,
    pub jobs: usize,
    /// Absent if it has no check.
    pub first_run: Option<FirstRun>,
    pub may_repair: bool,
    pub allows_old_failures: bool,
    pub halt: Option<Halt>,
    /// What an agent has made of the first merged result that failed, once one has tried.
    pub repair: Option<Repair>,
    /// Whether the check accepts each beginning of the list that has been tried.
    pub trials: BTreeMap<Snapshot, bool>,
    /// In a line, what the check printed on the files that it did not accept.
    #[serde(skip_serializing_if = "is_default")]
    pub failures: BTreeMap<Snapshot, String>,
    /// The files that its change now ends with.
    pub offer: Option<(Snapshot, Offered)>,
    pub joined: Vec<String>,
    pub is_over: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Step {
    pub id: String,
    pub title: String,
    /// Places in `steps`.
    #[serde(skip_serializing_if = "is_default")]
    pub after: Vec<usize>,
    pub state: StepState,
    /// For a task that had ended before: its change, which counts as applied once the plan's is.
    #[serde(skip_serializing_if = "is_default")]
    pub given: Option<ChangeId>,
    /// By the files that its work was merged into.
    #[serde(skip_serializing_if = "is_default")]
    pub merges: BTreeMap<Snapshot, Merged>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum StepState {
    #[default]
    Waiting,
    /// From these files.
    Started(Snapshot),
    Done(Delta),
    Failed(String),
    Skipped(String),
    LeftOut(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Delta {
    pub from: Snapshot,
    pub to: Snapshot,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Merged {
    pub files: Snapshot,
    #[serde(skip_serializing_if = "is_default")]
    pub joined: Vec<String>,
    /// If an agent resolved it, the steps that it was merged with. A later merge with all of those reuses that.
    #[serde(skip_serializing_if = "is_default")]
    pub resolved_among: Option<Vec<usize>>,
}

/// The check on the plan's base.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FirstRun {
    Due,
    /// It has shown that it can start, so the steps need not wait for its end.
    Running,
    Passed,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Halt {
    pub why: String,
    /// Only the agents are halted, so what they have done can still be checked.
    pub may_check: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Repair {
    pub of: Snapshot,
    /// Absent if the check still failed.
    pub mended: Option<Snapshot>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Offered {
    Accepted,
    Failed,
    /// It has no check, or that was not run, or could not be.
    Unchecked,
}

impl Plan {
    /// The first cause stands, unless a later one halts the checks too.
    pub fn halt(&mut self, halt: Halt) {
        if self.halt.as_ref().is_none_or(|earlier| earlier.may_check && !halt.may_check) {
            self.halt = Some(halt);
        }
    }

    pub fn note_merge(&mut self, step: usize, onto: Snapshot, merged: Result<Merged, String>) {
        let step = &mut self.steps[step];
        match merged {
            Ok(merged) => _ = step.merges.insert(onto, merged),
            Err(why) if matches!(step.state, StepState::Done(_)) => step.state = StepState::LeftOut(why),
            Err(_) => {}
        }
    }

    pub fn note_repair(&mut self, of: Snapshot, mended: Option<Snapshot>) {
        self.repair = Some(Repair { of, mended });
    }

    pub fn lose_all(&mut self, why: &str) {
        self.kept().into_iter().for_each(|at| self.steps[at].state = StepState::LeftOut(why.into()));
    }

    pub(super) fn may_check(&self) -> bool {
        self.first_run.is_some() && self.halt.as_ref().is_none_or(|halt| halt.may_check)
    }

    /// The steps whose work this one starts from, in order.
    pub fn ancestors_of(&self, step: usize) -> Vec<usize> {
        let mut is_needed = vec![false; step + 1];
        is_needed[step] = true;
        for at in (0..=step).rev() {
            if is_needed[at] {
                self.steps[at].after.iter().for_each(|parent| is_needed[*parent] = true);
            }
        }
        (0..step).filter(|at| is_needed[*at]).collect()
    }

    pub fn deltas_of(&self, steps: &[usize]) -> Vec<(usize, Delta)> {
        let delta_of = |at: &usize| match &self.steps[*at].state {
            StepState::Done(delta) => Some((*at, delta.clone())),
            _ => None,
        };
        steps.iter().filter_map(delta_of).collect()
    }

    /// Those that are done and have not been left out, in order.
    pub fn kept(&self) -> Vec<usize> {
        (0..self.steps.len()).filter(|at| matches!(self.steps[*at].state, StepState::Done(_))).collect()
    }
}

impl StepState {
    pub(super) fn is_settled(&self) -> bool {
        !matches!(self, Self::Waiting | Self::Started(_))
    }

    pub(super) fn is_lost(&self) -> bool {
        matches!(self, Self::Failed(_) | Self::Skipped(_) | Self::LeftOut(_))
    }
}
