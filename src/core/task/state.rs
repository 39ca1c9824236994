//! What a task knows, and how it looks from outside.

use std::collections::VecDeque;
use std::sync::Arc;

use super::delivery::Delivery;
use super::expiry::Expiry;
use super::saving::Saving;
use super::stopping::Stopping;
use crate::api::{Mode, Outcome, Pending, Settings, Status, TaskFrame};
use crate::config::ApprovalMode;
use crate::core::gates::{End, Run, Stage};
use crate::core::record::{Admission, Correction, Entry, Record, Spec};
use crate::core::rules::{Now, Rules};
use crate::core::scheduler::{Demand, Line, Ticket};
use crate::core::turns::{Account, Fold};
use crate::host::calls::Part;

/// After this long, whoever asked for a durable task no longer expects it to change their files.
const LONGEST_STORAGE_MS: u64 = 24 * 60 * 60 * 1000;

pub enum Phase {
    /// The ledger is taking its row.
    Recording,
    /// The host is making its session.
    Opening,
    /// The ledger is being told of that session.
    Binding,
    /// It waits in the bridge for its session's owner to let it go.
    Held,
    /// It works in a private copy, and as many as may be prepared at once are being prepared.
    Waiting,
    /// Its copy's files are being written, or the snapshot at which its step starts is being taken.
    Preparing,
    /// Its set-up command is running, or its check for the first time.
    SettingUp(CommandStep),
    /// The ledger is being told that the prompt is about to be sent.
    Announcing,
    Sending(Delivery),
    /// An earlier activation left it, and the log is being read.
    Recovering,
    /// With the host: queued, running, or waiting for what it started.
    Working,
    /// Its check is running on the agent's work.
    Checking(CommandStep),
    /// Its answer is being checked against its schema.
    Validating(Arc<Outcome>),
    /// The snapshot at which its step ends is being taken.
    Sealing {
        outcome: Arc<Outcome>,
        is_asked_for: bool,
    },
    /// The host is writing the session's log to disk.
    Flushing(Arc<Outcome>),
    /// The ledger is taking its ending. If the log proves the ending too, a failure need not hide it.
    Storing {
        outcome: Arc<Outcome>,
        is_proven: bool,
    },
    /// Its ending has been reported. It stays for as long as anything that it started does.
    Ended(Arc<Outcome>),
}

#[derive(Clone, Copy)]
pub enum CommandStep {
    /// The ledger is being told that the command is about to run.
    Announcing,
    Running,
    Stopping,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Permit {
    NotNeeded,
    Missing,
    AskedFor,
    Granted,
}

/// A later prompt of the task's own.
pub struct FollowUp {
    pub request_id: String,
    pub text: String,
    /// It joins the task's turn, if one is running.
    pub is_steer: bool,
    pub delivery: Option<Delivery>,
}

impl FollowUp {
    pub fn of(Correction { request_id, text, .. }: &Correction) -> Option<Self> {
        Some(Self { request_id: request_id.clone(), text: text.clone()?, is_steer: true, delivery: None })
    }
}

pub struct Task {
    pub record: Record,
    pub(super) phase: Phase,
    pub(super) spec: Option<Box<Spec>>,
    pub(super) saving: Saving,
    /// When `maxDurationMs` runs out.
    pub(super) deadline: Option<u64>,
    pub(super) approval_mode: ApprovalMode,
    pending_hint: Option<&'static str>,
    /// An ask is waiting for it, and so keeps the session's slot.
    pub(super) has_waiting_call: bool,
    pub(super) in_slot_line: bool,
    /// Whoever asked for it has left. That matters only until it is sent.
    pub(super) is_abandoned: bool,
    /// It has to wait for its turn at the session, or is expected to.
    pub(super) is_blocked: bool,
    /// It has its session, and is either with the host or knowingly held.
    pub(super) is_admitted: bool,
    pub(super) is_recovered: bool,
    pub(super) permit: Permit,
    /// Its place among all of the machine's tasks.
    pub number: u64,
    /// When a durable task that has not started is given up.
    pub(super) expires_at: u64,
    pub(super) follow_ups: VecDeque<FollowUp>,
    pub(super) may_correct: bool,
    /// False if its agent had finished before this activation, which then spends no tokens on it.
    pub(super) may_repair: bool,
    /// Its agent has finished before its first run.
    pub(super) awaits_first_run: bool,
    pub(super) stopping: Option<Box<Stopping>>,
    pub(super) expiry: Expiry,
    /// How long to wait for the list of files that a stopped turn changed.
    pub(super) changes_deadline: Option<u64>,
    /// Since when it has waited for nothing but work that the host cannot list.
    pub(super) unverified_since: Option<u64>,
    /// How it stood in the ledger, to be shown until the log has been read.
    pub(super) inherited: Option<Arc<Outcome>>,
    pub(super) reported: Option<TaskFrame>,
}

/// What a task counts for against the limits.
#[derive(Clone, Copy, Default)]
pub struct Load {
    pub open: usize,
    pub held: usize,
    pub waiting: usize,
    pub preparing: usize,
    pub unsent_bytes: usize,
}

impl Task {
    pub fn new(mut record: Record, spec: Spec, has_waiting_call: bool, rules: &Rules, now: Now) -> Self {
        (record.created_at, record.updated_at, record.created_uptime) =
            (now.wall, now.wall, Some(now.uptime));
        Self {
            spec: Some(spec.into()),
            has_waiting_call,
            ..Self::in_phase(Phase::Recording, record, rules, now)
        }
    }

    pub fn recovered(
        Entry { mut record, outcome }: Entry,
        spec: Option<Spec>,
        rules: &Rules,
        now: Now,
    ) -> Self {
        if let Some(gates) = &mut record.gates {
            gates.note_run(Run::new(End::Cut));
            gates.abandon_first_run();
        }
        // After a crash, recovery sends nothing.
        let follow_ups =
            record.corrections.iter().filter(|_| !record.crashed).filter_map(FollowUp::of).collect();
        Self {
            inherited: Some(outcome),
            spec: spec.map(Box::new),
            is_recovered: true,
            follow_ups,
            ..Self::in_phase(Phase::Recovering, *record, rules, now)
        }
    }

    fn in_phase(phase: Phase, record: Record, rules: &Rules, now: Now) -> Self {
        let by_wall_clock = || u64::try_from(now.wall.saturating_sub(record.created_at)).unwrap_or(0);
        let age = record.created_uptime.map_or_else(by_wall_clock, |then| now.uptime.saturating_sub(then));
        let budget = record.policy.max_duration_ms;
        Self {
            deadline: budget.map(|budget| now.uptime.saturating_add(budget.get().saturating_sub(age))),
            approval_mode: match &record {
                _ if record.options.person_decides => ApprovalMode::Off,
                _ if record.policy.deny_approvals => ApprovalMode::Deny,
                _ => rules.approval_mode,
            },
            pending_hint: rules.pending_hint,
            permit: if rules.most_running.or(record.options.most_running).is_some() {
                Permit::Missing
            } else {
                Permit::NotNeeded
            },
            expires_at: now.uptime + LONGEST_STORAGE_MS.saturating_sub(age),
            record,
            phase,
            spec: None,
            saving: Saving::default(),
            has_waiting_call: false,
            in_slot_line: false,
            is_abandoned: false,
            is_blocked: false,
            is_admitted: false,
            is_recovered: false,
            number: 0,
            follow_ups: VecDeque::new(),
            may_correct: true,
            may_repair: true,
            awaits_first_run: false,
            stopping: None,
            expiry: Expiry::default(),
            changes_deadline: None,
            unverified_since: None,
            inherited: None,
            reported: None,
        }
    }

    /// The host has not heard of it, and it can still be given up without a trace.
    pub fn is_unsent(&self) -> bool {
        matches!(
            self.phase,
            Phase::Recording
                | Phase::Waiting
                | Phase::Preparing
                | Phase::Opening
                | Phase::Binding
                | Phase::Held
                | Phase::SettingUp(_)
                | Phase::Announcing
        )
    }

    pub fn demand(&self) -> Demand {
        match self.phase {
            Phase::Held if self.permit == Permit::AskedFor => Demand::Waiting,
            Phase::Held if self.permit == Permit::Granted => Demand::Running,
            Phase::Recovering if self.ending().is_some() => Demand::Nothing,
            Phase::Waiting
            | Phase::Preparing
            | Phase::Announcing
            | Phase::Sending(_)
            | Phase::Recovering
            | Phase::Working
            | Phase::SettingUp(_)
            | Phase::Checking(_)
            | Phase::Validating(_) => Demand::Running,
            // Whoever counts the running tasks must not see the next one begin before this one has ended.
            Phase::Sealing { .. } | Phase::Flushing(_) | Phase::Storing { .. }
                if self.record.admission == Admission::Accepted =>
            {
                Demand::Running
            }
            _ => Demand::Nothing,
        }
    }

    pub fn ticket(&self) -> Ticket {
        let Record { id, scope, client, options, .. } = &self.record;
        let line = Line { scope: scope.clone(), client: client.clone() };
        Ticket { task_id: id.clone(), line, number: self.number, most_running: options.most_running }
    }

    pub fn is_held(&self) -> bool {
        let is_waiting = self.is_unsent() && !matches!(self.phase, Phase::SettingUp(_));
        is_waiting && self.is_blocked && self.permit != Permit::AskedFor
    }

    pub fn has_settings(&self) -> bool {
        self.spec.as_ref().is_some_and(|spec| spec.settings != Settings::default())
    }

    /// Its settings would change another task's turn, or its step in a copy or its check would take in another's changes.
    pub fn needs_an_idle_session(&self) -> bool {
        let Record { checkout, gates, mode, .. } = &self.record;
        self.has_settings() || ((checkout.is_some() || gates.is_some()) && *mode != Mode::Steer)
    }

    pub fn takes_slot(&self) -> bool {
        self.spec.as_ref().is_some_and(|spec| spec.takes_slot)
    }

    pub fn approval_mode(&self) -> ApprovalMode {
        self.approval_mode
    }

    pub fn load(&self) -> Load {
        Load {
            open: usize::from(self.ending().is_none()),
            held: usize::from(self.is_held()),
            waiting: usize::from(matches!(self.phase, Phase::Waiting)),
            preparing: usize::from(matches!(self.phase, Phase::Preparing)),
            unsent_bytes: self.spec.iter().flat_map(|spec| spec.content.iter()).map(Part::bytes).sum(),
        }
    }

    /// The ending that has been reported, by this activation or an earlier one.
    pub fn ending(&self) -> Option<&Arc<Outcome>> {
        match &self.phase {
            Phase::Ended(outcome) => Some(outcome),
            _ => self.inherited.as_ref().filter(|outcome| !outcome.status.is_open()),
        }
    }

    /// The task as callers may see it.
    pub fn entry(&self, fold: Option<&Fold>) -> Entry {
        let outcome = match (self.ending().or(self.inherited.as_ref()), fold) {
            (Some(outcome), _) => outcome.clone(),
            (None, Some(fold)) => Outcome {
                pending: self.pending(fold),
                phase: self.phase_in_words(),
                ..fold.progress(&self.record.id)
            }
            .into(),
            (None, None) => Outcome::not_started().into(),
        };
        self.entry_with(outcome, fold)
    }

    pub(super) fn entry_with(&self, outcome: Arc<Outcome>, fold: Option<&Fold>) -> Entry {
        let mut record = Box::new(self.record.clone());
        if let Some(account) = self.account(fold).filter(|_| self.inherited.is_none()) {
            record.spending = account.spending.clone();
            if outcome.status.is_open() {
                record.spans = account.spans.clone();
                record.directory = account.directory.clone().or(record.directory);
            }
        }
        (record.usage, record.started_at) = (outcome.usage, outcome.turn_started_at);
        record.final_span.clone_from(&outcome.final_span);
        Entry { record, outcome }
    }

    pub fn frame(&self, fold: Option<&Fold>) -> TaskFrame {
        let status = match self.ending().or(self.inherited.as_ref()) {
            Some(outcome) => outcome.status.clone(),
            None if self.account(fold).is_some_and(Account::has_started) => Status::Running,
            None => Status::Queued,
        };
        TaskFrame {
            task_id: self.record.id.clone(),
            session_id: self.record.session_id.clone(),
            status,
            activity: fold.and_then(|fold| fold.activity(&self.record.id)),
            phase: self.phase_in_words(),
            pending: fold.map(|fold| self.pending(fold)).unwrap_or_default(),
        }
    }

    pub(super) fn account<'a>(&self, fold: Option<&'a Fold>) -> Option<&'a Account> {
        fold?.account(&self.record.id)
    }

    fn phase_in_words(&self) -> Option<String> {
        let gates = self.record.gates.as_ref()?;
        match (gates.under_way, &self.phase) {
            (Some(Stage::Setup), _) => Some("setting up".into()),
            (Some(Stage::Before | Stage::After), _) => Some("checking".into()),
            (None, Phase::Working) if self.awaits_first_run => Some("checking".into()),
            (None, Phase::Working) if gates.is_sent_back => {
                Some(format!("repair round {} of {}", gates.rounds, gates.requirements.most_rounds()))
            }
            _ => None,
        }
    }

    /// Callers need not hear of what is about to be denied.
    fn pending(&self, fold: &Fold) -> Vec<Pending> {
        let denies = self.approval_mode == ApprovalMode::Deny;
        let waiting = fold.waiting(&self.record.id).into_iter();
        let shown =
            waiting.filter(|item| item.contested || !denies || self.expiry.is_out_of_reach(&item.pending.id));
        shown.map(|item| Pending { hint: self.pending_hint.map(Into::into), ..item.pending }).collect()
    }
}

impl Load {
    pub fn add(&mut self, other: Self) {
        self.open += other.open;
        self.held += other.held;
        self.waiting += other.waiting;
        self.preparing += other.preparing;
        self.unsent_bytes += other.unsent_bytes;
    }

    pub fn subtract(&mut self, other: Self) {
        self.open = self.open.saturating_sub(other.open);
        self.held = self.held.saturating_sub(other.held);
        self.waiting = self.waiting.saturating_sub(other.waiting);
        self.preparing = self.preparing.saturating_sub(other.preparing);
        self.unsent_bytes = self.unsent_bytes.saturating_sub(other.unsent_bytes);
    }
}
