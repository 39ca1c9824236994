//! A _whole_ is a task that is made of other tasks, its _parts_: a plan, or a task with `attempts` or `review`.
//!
//! Each part is admitted under a key of its own. So it runs at most once, however often the whole is taken up.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};

use super::ids::{CopyId, Snapshot, TaskId};
use super::plans::Plan;
use super::policy::Asker;
use crate::api::{AskParams, CostLimit, Part, PlanStep, is_default};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Whole {
    /// By the name that ends each one's key.
    pub parts: BTreeMap<String, Part>,
    #[serde(skip_serializing_if = "is_default")]
    pub attempts: Vec<Part>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<Plan>,
}

impl Whole {
    pub fn name_of_step(at: usize) -> String {
        format!("step-{}", at + 1)
    }

    /// From 1.
    pub fn name_of_attempt(number: usize) -> String {
        format!("attempt-{number}")
    }

    pub fn attempts_so_far(&self) -> impl Iterator<Item = &Part> {
        (1..).map_while(|number| self.parts.get(&Self::name_of_attempt(number)))
    }

    pub fn latest_attempt(&self) -> Option<&Part> {
        self.attempts_so_far().last()
    }

    /// Not those that a plan was given, which stay their callers' own.
    pub fn own_parts(&self) -> impl Iterator<Item = &Part> {
        let steps = self.plan.iter().flat_map(|plan| plan.steps.iter().enumerate());
        let given: Vec<_> =
            steps.filter(|(_, step)| step.given.is_some()).map(|(at, _)| Self::name_of_step(at)).collect();
        self.parts.iter().filter(move |(name, _)| !given.contains(name)).map(|(_, part)| part)
    }

    pub fn steps(&self) -> Vec<PlanStep> {
        let mut steps = self.plan.as_ref().map(Plan::report).unwrap_or_default();
        for (at, step) in steps.iter_mut().enumerate() {
            step.task = self.parts.get(&Self::name_of_step(at)).cloned();
        }
        steps
    }
}

/// What a whole needs until it ends. Its prompts are here, and not in its record.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Brief {
    pub asker: Asker,
    /// For a plan it has no text, and is what its own helpers are asked with.
    pub ask: AskParams,
    /// In the plan's order.
    pub steps: Vec<AskParams>,
    /// These two are for a whole that is itself part of a plan.
    pub pinned: Option<Pinned>,
    pub preamble: Option<String>,
}

/// The files that a task starts from in place of the user's present ones.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pinned {
    /// A copy of the same directory.
    pub like: CopyId,
    /// What its change is held against.
    pub base: Snapshot,
    pub files: Snapshot,
    /// The task whose commands it inherits. Without one, it has no check but its own.
    pub commands_of: Option<TaskId>,
}

/// The budget that all the parts of one whole share.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pool {
    /// The whole's.
    pub id: String,
    pub tokens: Option<NonZeroU64>,
    pub cost: Option<CostLimit>,
}
