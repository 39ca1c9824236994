//! A task as plain data. The ledger keeps it as JSON, so a new field needs a default and no migration.

use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::gates::{Gates, Order, Requirements, Run, Stage};
use super::ids::{CopyId, StepRef, TaskId};
use super::opinions::Reviewer;
use super::plans::Plan;
use super::review::{self, Standing};
use super::spent::Spent;
use super::turns::{Spans, Spending};
use super::whole::{Brief, Pool, Whole};
use crate::api::{
    Applied, Check, Checkout, CostLimit, Ending, Feature, Location, Mode, NewSession, Outcome, READ_ONLY,
    Reason, RpcError, Settings, Status, TaskLabels, TaskOptions, TaskSummary, Usage,
};
use crate::clock::iso;
use crate::host::calls::Part;

/// The record is boxed, because every future that passes one on would otherwise reserve a kilobyte.
#[derive(Clone, Debug)]
pub struct Entry {
    pub record: Box<Record>,
    pub outcome: Arc<Outcome>,
}

impl Entry {
    /// It has not ended, or is waiting for a person's verdict.
    pub fn is_unfinished(&self) -> bool {
        self.outcome.status.is_open() || self.outcome.status.needs_verdict()
    }

    /// Some host is, or should be, watching over it or over what it left running.
    pub fn needs_an_owner(&self) -> bool {
        self.outcome.status.is_open() || self.record.lingering
    }

    /// Such a task gives up its idempotency key, since a retry would be its first execution.
    pub fn never_ran(&self) -> bool {
        self.record.refusal.is_some() || self.outcome.never_started()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Record {
    pub id: String,
    pub key: Option<String>,
    /// Of the request. The prompt itself is not in the record.
    pub digest: String,
    /// Whose task it is: empty for the main token's.
    pub scope: String,
    pub client: Option<String>,
    pub title: Option<String>,
    pub project: Option<String>,
    pub directory: Option<String>,
    /// The directory that its session was made for. The work may have moved from there.
    pub made_for: Option<String>,
    pub checkout: Option<CheckoutRef>,
    /// The task whose result its copy started from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    pub owner: Owner,
    /// An earlier owner died, and recovery has not yet cleared up after it.
    pub crashed: bool,
    pub created_at: i64,
    /// The owner's uptime when the task was recorded. It means nothing in another process.
    pub created_uptime: Option<u64>,
    pub updated_at: i64,
    /// A copy of the outcome's, as are `usage` and `final_span`, so that listing reads no answers.
    pub started_at: Option<i64>,
    /// The time of the last event of its answer, once it has ended.
    pub ended_at: Option<i64>,
    pub admission: Admission,
    pub session_id: Option<String>,
    /// The session, if this task made it.
    pub new_session: Option<NewSession>,
    pub mode: Mode,
    pub applied: Applied,
    pub policy: TaskOptions,
    pub options: Options,
    /// Its set-up and its check, if it has either.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gates: Option<Box<Gates>>,
    /// A quiet point in the session's log, before the prompt.
    pub from_seq: i64,
    pub cursor: Option<i64>,
    pub spans: Spans,
    /// Where in the outcome's text its own last message is.
    pub final_span: Option<Range<usize>>,
    pub usage: Usage,
    /// What it has cost, with what it left running. A shared turn is on one task's bill.
    pub spending: Spending,
    pub corrections: Vec<Correction>,
    pub stop: Option<Stop>,
    /// It has ended, and some of what it started has not.
    pub lingering: bool,
    /// Why the host would not take it.
    pub refusal: Option<RpcError>,
    pub resolution: Option<Resolution>,
    pub desktop: Option<DesktopRequest>,
    /// Present if it is made of other tasks. The machine then never has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub whole: Option<Box<Whole>>,
    /// The latest review of its change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reviewer: Option<Reviewer>,
}

impl Record {
    /// The features of the host without which this task's limits could not be kept.
    pub fn needs(&self) -> Vec<Feature> {
        let has_budget = self.policy.max_tokens.is_some()
            || self.policy.max_cost.is_some()
            || self.policy.max_duration_ms.is_some()
            || self.options.allowance.is_some();
        let stoppable = [Feature::Subagents, Feature::Jobs, Feature::Goals, Feature::Reminders];
        let isolation = self.checkout.is_some().then_some(Feature::Isolation);
        stoppable.into_iter().filter(|_| has_budget).chain(isolation).collect()
    }

    pub fn has_a_limit_on_cost(&self) -> bool {
        self.policy.max_cost.is_some() || self.options.allowance.as_ref().is_some_and(|it| it.cost.is_some())
    }

    /// The stop that its own budgets call for, once it has spent this much.
    pub fn stop_at(&self, spent: Spent) -> Option<Stop> {
        let tokens = self.policy.max_tokens.filter(|limit| spent.tokens > limit.get()).map(Stop::MaxTokens);
        let cost = self.policy.max_cost.filter(|limit| spent.cost > limit.0).map(Stop::MaxCost);
        let is_uncounted = spent.unpriced_tokens > 0 && self.has_a_limit_on_cost();
        tokens.or(cost).or(is_uncounted.then_some(Stop::Unpriced(spent.unpriced_tokens)))
    }

    /// Its commands, as a later task inherits them.
    pub fn requirements(&self) -> Option<Requirements> {
        let requirements = &self.gates.as_ref()?.requirements;
        Some(Requirements {
            stays_confined: requirements.stays_confined || !self.scope.is_empty(),
            ..requirements.clone()
        })
    }

    /// A run of one of its commands, under the narrower of its own preset and its session's.
    pub fn order(&self, gates: &Gates, stage: Stage, allowed_presets: Option<Vec<String>>) -> Order {
        Order {
            task_id: TaskId::new(&self.id),
            stage,
            requirements: gates.requirements.clone(),
            session_id: self.session_id.clone().unwrap_or_default(),
            copy_id: self.checkout.as_ref().map(|copy| copy.id.clone()),
            directory: gates.directory.clone(),
            start: gates.before.as_ref().and_then(|run| run.files.clone()),
            preset: None,
            widest_preset: self.options.preset.clone(),
            allowed_presets,
            may_be_trusted: self.scope.is_empty()
                && !gates.requirements.stays_confined
                && self.options.preset.as_deref() != Some(READ_ONLY),
            has_other_writers: false,
            is_a_repeat: stage == Stage::After && !gates.after.is_empty(),
            first_run: gates.before.clone().filter(Run::is_evidence),
            way_back: gates.way_back(),
        }
    }

    pub fn plan(&self) -> Option<&Plan> {
        self.whole.as_ref()?.plan.as_ref()
    }

    pub fn step(&self) -> Option<StepRef> {
        self.checkout.as_ref().map(|copy| StepRef { copy: copy.id.clone(), task: TaskId::new(&self.id) })
    }

    pub fn check(&self, standing: Option<&Standing>) -> Option<Check> {
        review::verdict(self.gates.as_ref()?, standing)
    }

    pub fn pass_to(&mut self, owner: &Owner) {
        if self.owner != *owner {
            (self.owner, self.crashed, self.created_uptime) = (owner.clone(), true, None);
        }
    }

    pub fn labels(&self, status: &Status, now: i64) -> TaskLabels {
        let until = if status.is_open() { now } else { self.ended_at.unwrap_or(self.updated_at) };
        TaskLabels {
            queue_position: None,
            stale: false,
            part_of: self.options.part_of.clone(),
            review_of: self.options.review_of.clone(),
            from: self.from.clone(),
            step_count: self.plan().map(|plan| plan.steps.len()),
            title: self.title.clone(),
            client: self.client.clone(),
            directory: self.directory.clone(),
            copy_of: self.checkout.as_ref().and(self.made_for.clone()),
            elapsed_ms: self
                .started_at
                .map_or(0, |start| until.saturating_sub(start).try_into().unwrap_or(0)),
        }
    }

    pub fn summary(
        self,
        status: Status,
        turn: u32,
        checkout: Option<Checkout>,
        check: Option<Check>,
        now: i64,
    ) -> TaskSummary {
        TaskSummary {
            check: check.map(Check::without_output),
            labels: self.labels(&status, now),
            task_id: self.id,
            session_id: self.session_id,
            status,
            turn,
            created_at: iso(self.created_at),
            updated_at: iso(self.updated_at),
            checkout,
            project: self.project,
            idempotency_key: self.key,
            usage: self.usage,
            resolved: self.resolution.is_some(),
        }
    }
}

/// What a door can ask for that no param offers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Options {
    /// Only the person at DSH's window responds to its approvals, whatever the configuration.
    pub person_decides: bool,
    /// It ends `unknown` as soon as someone else has a say in its turn.
    pub must_run_alone: bool,
    /// It ends `unknown` if a stop is not confirmed in this time.
    pub stop_timeout_ms: Option<u64>,
    /// The host is told the user's time zone with the prompt.
    pub sends_time_zone: bool,
    /// Its spec is in the ledger, so it outlasts its caller, a reload and a crash while it waits.
    pub is_durable: bool,
    /// The most tasks of its scope that may be with the host.
    pub most_running: Option<usize>,
    pub allowance: Option<Allowance>,
    /// The only permission presets under which its prompts may be sent.
    pub presets: Option<Vec<String>>,
    /// The one that it was admitted under.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preset: Option<String>,
    /// How many tasks lie above it, each of which delegated the next.
    pub depth: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part_of: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pools: Vec<Pool>,
    /// It reviews this task's change, and its own copy is thrown away.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review_of: Option<String>,
}

/// The most tokens and money for all the tasks that a scope asks for on one day.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Allowance {
    pub day: String,
    pub tokens: Option<NonZeroU64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<CostLimit>,
}

impl Allowance {
    pub fn stop_at(&self, spent: Spent) -> Option<Stop> {
        let tokens = self.tokens.filter(|limit| spent.tokens >= limit.get()).map(Stop::MaxTokensPerDay);
        tokens.or(self.cost.filter(|limit| spent.cost >= limit.0).map(Stop::MaxCostPerDay))
    }
}

/// What a task needs only until the host has its prompt.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Spec {
    pub content: Arc<Vec<Part>>,
    pub settings: Settings,
    /// The session to make, if the record has none.
    pub location: Location,
    pub title: Option<String>,
    /// The lasting name to give that session.
    pub binding: Option<String>,
    /// An ask takes the session's one slot. A bare prompt does not.
    pub takes_slot: bool,
    /// Instead of all that, for a task that is made of others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub brief: Option<Arc<Brief>>,
}

/// The private copy of a repository in which a task's session works.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckoutRef {
    pub id: CopyId,
    pub path: String,
    /// Why the task's changes could not be recorded when it ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

/// A later instruction from the task's owner.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Correction {
    pub request_id: String,
    pub digest: String,
    /// Kept only until the host has it.
    pub text: Option<String>,
}

/// A lasting session, under the name of a project or a chat.
#[derive(Clone, Debug)]
pub struct Binding {
    pub name: String,
    pub session_id: String,
    pub location: Location,
}

/// A host process. The same one after a restart of the plugin means that nothing crashed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Owner {
    pub pid: u32,
    pub started_at: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Admission {
    /// Held in the bridge. The host has not heard of it.
    #[default]
    Pending,
    Submitting,
    Accepted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Stop {
    Cancel,
    MaxTokens(NonZeroU64),
    MaxDurationMs(NonZeroU64),
    MaxTokensPerDay(NonZeroU64),
    MaxCost(CostLimit),
    MaxCostPerDay(CostLimit),
    /// It has a limit on its cost, and spent this many tokens that have no price.
    Unpriced(u64),
    /// Its first run has shown that its check cannot run at all.
    CheckRuledOut,
}

impl Stop {
    pub fn reason(self) -> Reason {
        match self {
            Self::Cancel => Reason::new(Ending::Cancelled),
            Self::MaxTokens(limit) => Reason::new(Ending::Budget).with("maxTokens", limit.get()),
            Self::MaxDurationMs(limit) => Reason::new(Ending::Budget).with("maxDurationMs", limit.get()),
            Self::MaxTokensPerDay(limit) => Reason::new(Ending::Budget).with("maxTokensPerDay", limit.get()),
            Self::MaxCost(limit) => Reason::new(Ending::Budget).with("maxCost", f64::from(limit.0)),
            Self::MaxCostPerDay(limit) => {
                Reason::new(Ending::Budget).with("maxCostPerDay", f64::from(limit.0))
            }
            Self::CheckRuledOut => Reason::new(Ending::CheckFailed),
            Self::Unpriced(tokens) => Reason::new(Ending::Budget).with("unpricedTokens", tokens),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resolution {
    pub note: Option<String>,
}

/// The creation parameters of a protocol 2 task, which its snapshots echo.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DesktopRequest {
    pub text: String,
    pub cwd: String,
    pub client_id: String,
    pub character_id: String,
    pub persona: String,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    Chat,
    #[default]
    Task,
}
