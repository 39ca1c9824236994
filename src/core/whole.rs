//! A _whole_ is a task that is made of other tasks, its _parts_: a plan, or a task with `attempts` or `review`.
//!
//! Each part is admitted under a key of its own. So it runs at most once, however often the whole is taken up.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};

use super::ids::{CopyId, Snapshot, TaskId};
use super::plans::Plan;
use super::policy::Asker;
use super::record::{Entry, Record, Stop};
use super::spent::Spent;
use crate::api::{AskParams, CostLimit, Ending, Part, PlanStep, is_default};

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

    pub fn latest_attempt(&self) -> Option<&Part> {
        (1..).map_while(|number| self.parts.get(&Self::name_of_attempt(number))).last()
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

impl Pool {
    pub fn stop_at(&self, spent: Spent) -> Option<Stop> {
        let tokens = self.tokens.filter(|limit| spent.tokens >= limit.get()).map(Stop::MaxTokens);
        tokens.or(self.cost.filter(|limit| spent.cost >= limit.0).map(Stop::MaxCost))
    }
}

impl Record {
    /// Those that this whole's parts draw on: the pools that it is in itself, and its own.
    pub fn pools_of_its_parts(&self) -> Vec<Pool> {
        let mut pools = self.options.pools.clone();
        if self.policy.max_tokens.is_some() || self.policy.max_cost.is_some() {
            pools.push(Pool {
                id: self.id.clone(),
                tokens: self.policy.max_tokens,
                cost: self.policy.max_cost,
            });
        }
        pools
    }

    pub fn plan(&self) -> Option<&Plan> {
        self.whole.as_ref()?.plan.as_ref()
    }
}

/// Whether a new session could do better than this attempt: its check ran on its work, and failed.
pub fn may_try_again(attempt: &Entry) -> bool {
    let last_run = attempt.record.gates.as_ref().and_then(|gates| gates.after.last());
    attempt.outcome.ending() == Some(&Ending::CheckFailed) && last_run.is_some_and(|run| run.has_failed())
}

/// The one that passed, or else the one with the fewest failing tests. Of equals, the later.
pub fn best_attempt(attempts: &[Entry]) -> Option<&Entry> {
    let rank = |attempt: &&Entry| {
        let last_run = attempt.record.gates.as_ref().and_then(|gates| gates.after.last());
        let faults = last_run.and_then(|run| run.findings.faults).unwrap_or(usize::MAX);
        (!attempt.outcome.status.is_success(), !may_try_again(attempt), faults)
    };
    attempts.iter().rev().min_by_key(rank)
}
