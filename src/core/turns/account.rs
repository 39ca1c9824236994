//! Everything that the log holds about one task.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::action::{Action, Finding, Kind};
use super::commands::exit_code_in;
use super::leftovers::{Leftover, Leftovers, STOP_REASON};
use super::open_calls::job_refusal;
use super::spans::Spans;
use super::transcript::{Spending, Transcript};
use crate::api::{Background, Ending, Feature, Loss, Outcome, Reason, Status, Until, Usage};
use crate::core::{Prices, Spent};
use crate::host::calls::LiveWork;
use crate::host::{Event, EventKind, Job, Message, Sender, TurnEnd};

/// A message that the task sent or caused.
#[derive(Clone)]
pub struct OwnMessage {
    pub id: String,
    pub place: Place,
    pub is_prompt: bool,
    pub awaited: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Inbox,
    Claimed,
    Discarded,
}

/// How an action comes to be told to a task.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub session_id: &'a str,
    pub time: i64,
    /// It belongs in the task's result.
    pub counts: bool,
    /// What it starts is this task's.
    pub owns: bool,
    /// Its tokens go on this task's bill. Those of a shared turn go on one bill only.
    pub pays: bool,
}

#[derive(Default)]
pub struct Account {
    pub(super) until: Until,
    prices: Arc<Prices>,
    pub transcript: Transcript,
    pub(super) leftovers: Leftovers,
    pub(super) messages: Vec<OwnMessage>,
    pub(super) findings: Vec<Finding>,
    /// The request ids of its prompts that have reached the inbox.
    requests: Vec<String>,
    /// The number and start time of its first turn.
    pub(super) first_turn: Option<(u32, i64)>,
    /// How the last turn of its answer ended. The inner `None` is an ending without a reason.
    pub(super) ending: Option<Option<Reason>>,
    pub(super) in_counted_turn: bool,
    pub(super) shared: bool,
    pub contested: bool,
    pub spans: Spans,
    /// Epoch milliseconds of the last event of its answer.
    pub last_event_at: Option<i64>,
    pub directory: Option<String>,
    /// By everything that it caused, also after its ending.
    pub spent: Spent,
    pub spending: Spending,
    /// Grows with each turn of a subagent, which an earlier stop cannot have reached.
    pub subagent_turns: u32,
    /// Findings that have been handed out and not answered.
    pub open_findings: usize,
    /// Nobody wants its messages to run any more.
    pub is_winding_down: bool,
    /// An event that may concern it could not be read.
    pub is_unreadable: bool,
    lost: BTreeMap<Feature, String>,
    /// The kinds of its work that the host could not list when it was last asked.
    unverified: Vec<Loss>,
    was_cut: bool,
    was_lost: bool,
}

impl Account {
    pub fn new(until: Until, prices: Arc<Prices>) -> Self {
        Self { until, prices, ..Self::default() }
    }

    pub fn has_started(&self) -> bool {
        self.first_turn.is_some()
    }

    pub fn has_received(&self, request_id: &str) -> bool {
        self.requests.iter().any(|id| id == request_id)
    }

    /// Whether all that the task waits for is over.
    pub fn is_done(&self) -> bool {
        let awaits_leftovers = !self.ended_badly()
            && (self.queued().any(|message| message.awaited)
                || self.leftovers.running().any(|it| it.awaited));
        (self.has_started() || !self.requests.is_empty())
            && !self.in_counted_turn
            && !self.queued().any(|message| message.is_prompt)
            && !awaits_leftovers
    }

    /// Whether anything is left, outside the open turn, that could still do something.
    pub fn has_leftovers(&self) -> bool {
        self.queued().next().is_some() || self.leftovers.running().next().is_some()
    }

    /// A turn that is stopped or fails takes the task with it.
    pub fn ended_badly(&self) -> bool {
        let completed = |reason: &Reason| reason.kind == Ending::Completed;
        !self.in_counted_turn
            && self.ending.as_ref().is_some_and(|reason| !reason.as_ref().is_some_and(completed))
    }

    /// Someone took away work that the task was waiting for.
    pub fn was_cut(&self) -> bool {
        self.was_cut
            || self.messages.iter().any(|message| message.awaited && message.place == Place::Discarded)
    }

    /// Work that the task was waiting for died with its session or its host.
    pub fn has_lost_work(&self, session_id: &str) -> bool {
        self.was_lost
            || self.leftovers.all().any(|it| it.awaited && it.parent == session_id && it.owes_report())
    }

    /// Whether a later reader of the log would find the same outcome. Leftovers can still break a
    /// budget, and how much of an unawaited subagent counts depends on when it was read.
    pub fn follows_from_the_log(&self) -> bool {
        self.has_started()
            && !(self.has_leftovers() || self.was_cut() || self.was_lost)
            && self.leftovers.all().all(|it| it.awaited || it.child.is_none())
    }

    /// After a cancel the host lists the changed files late, and only if there are any.
    pub fn changes_may_follow(&self) -> bool {
        self.ended_badly() && self.transcript.has_calls_but_no_changes()
    }

    pub fn queued_ids(&self, prompts_only: bool) -> impl Iterator<Item = String> {
        self.queued()
            .filter(move |message| message.is_prompt || !prompts_only)
            .map(|message| message.id.clone())
    }

    pub fn background(&self) -> Vec<Background> {
        self.leftovers.background()
    }

    /// The first cause of each loss is the one that is kept.
    pub fn add_loss(&mut self, Loss { feature, cause }: Loss) {
        self.lost.entry(feature).or_insert(cause);
    }

    pub fn losses(&self) -> impl Iterator<Item = Loss> {
        self.lost.iter().map(|(feature, cause)| feature.lost(cause))
    }

    /// Why the host cannot say whether work of this kind, which the task awaits, is still alive.
    pub fn unverified(&self, feature: Feature) -> Option<&Loss> {
        let is_awaited = self.leftovers.running().any(|it| it.awaited && it.kind.feature() == feature);
        self.unverified.iter().find(|loss| is_awaited && loss.feature == feature)
    }

    /// The outcome so far, with the status `queued` or `running`.
    pub fn progress(&self) -> Outcome {
        let unverified = self.unverified.iter().filter(|it| !self.lost.contains_key(&it.feature));
        Outcome {
            turn: self.first_turn.map_or(0, |(number, _)| number),
            status: if self.has_started() { Status::Running } else { Status::Queued },
            turn_started_at: self.first_turn.map(|(_, at)| at),
            last_seq: self.spans.last_seq(),
            shared_turn: self.shared,
            background: self.background(),
            lost: self.losses().chain(unverified.cloned()).collect(),
            ..self.transcript.outcome()
        }
    }

    /// The outcome that its own turns give.
    pub fn outcome(&self) -> Outcome {
        let (status, reason) = match &self.ending {
            Some(reason) => {
                let status =
                    reason.as_ref().map_or(Status::Unknown, |reason| Status::named(&reason.kind.to_string()));
                (if status.is_open() { Status::Unknown } else { status }, reason.clone())
            }
            None if self.has_started() => (Status::Unknown, None),
            None => (Status::Aborted, Some(Reason::new(Ending::Discarded))),
        };
        self.progress().ended(status, reason)
    }

    /// For a goal that has been stopped from outside the task.
    pub(super) fn handle_stopped(&mut self, id: &str) {
        self.was_cut |= self.leftovers.end(id);
    }

    /// Gives up the reports of subagents that have stopped without one. Someone may set such a
    /// subagent going again, and that run is not this task's.
    pub fn write_off_stopped_subagents(&mut self, session_id: &str) {
        self.write_off(session_id, i64::MIN, |subagent| !subagent.running);
    }

    /// Someone else has sent this subagent a message, which its report will answer too.
    pub(super) fn handle_foreign_message(&mut self, subagent_id: &str) -> bool {
        let is_concerned = self.leftovers.get(subagent_id).is_some_and(|it| it.awaited && it.owes_report());
        self.shared |= is_concerned;
        is_concerned
    }

    /// Gives up every report that is owed, when the log shows that their host died at this time.
    pub(super) fn handle_host_death(&mut self, session_id: &str, time: i64) -> bool {
        self.write_off(session_id, time, |_| true)
    }

    fn write_off(&mut self, session_id: &str, time: i64, is_dead: impl Fn(&Leftover) -> bool) -> bool {
        let dead = self.leftovers.all().filter(|it| it.owes_report() && is_dead(it));
        let dead: Vec<_> = dead.map(|it| (it.id.clone(), it.awaited && it.parent == session_id)).collect();
        for (id, was_awaited) in &dead {
            self.was_lost |= was_awaited;
            self.leftovers.end(id);
            if let Some(child) = self.leftovers.get_mut(id).and_then(|it| it.child.as_mut()) {
                child.reported_at = Some(time);
            }
        }
        !dead.is_empty()
    }

    pub(super) fn queued(&self) -> impl Iterator<Item = &OwnMessage> {
        self.messages.iter().filter(|message| message.place == Place::Inbox)
    }

    pub(super) fn wants_a_turn_for(&self, message_id: &str) -> bool {
        !self.is_winding_down
            && !self.ended_badly()
            && self.queued().any(|it| it.awaited && it.id == message_id)
    }

    /// Whether a turn that begins now is part of the answer. It rests on the session's own log
    /// alone, so that a later reader finds the same.
    pub(super) fn awaits_follow_up(&self, session_id: &str) -> bool {
        let outstanding = self.leftovers.all().any(|it| {
            it.awaited
                && it.parent == session_id
                && if it.child.is_some() { it.owes_report() } else { it.running }
        });
        !self.ended_badly()
            && (outstanding || self.queued().any(|message| message.awaited && !message.is_prompt))
    }

    /// Returns whether the message is this task's. `request_id` is given for its own prompts.
    pub(super) fn handle_insertion(
        &mut self,
        message: &Message,
        request_id: Option<&str>,
        time: i64,
    ) -> bool {
        if let Some(known) = self.messages.iter_mut().find(|known| known.id == message.id) {
            let has_returned = std::mem::replace(&mut known.place, Place::Inbox) == Place::Claimed;
            if has_returned && self.transcript.is_blank() {
                (self.first_turn, self.ending, self.shared, self.contested) = Default::default();
            }
            return true;
        }
        let Some(awaited) =
            request_id.map(|_| true).or(self.leftovers.source_of(&message.sender).map(|it| it.awaited))
        else {
            return false;
        };
        self.requests.extend(request_id.map(Into::into));
        let is_prompt = request_id.is_some();
        self.messages.push(OwnMessage { id: message.id.clone(), place: Place::Inbox, is_prompt, awaited });
        self.handle_news(&message.sender, time);
        true
    }

    /// A subagent's report, or a reminder that comes once, is the end of it.
    pub(super) fn handle_news(&mut self, sender: &Sender, time: i64) {
        let Some(id) = self.leftovers.source_of(sender).map(|source| source.id.clone()) else { return };
        let Some(source) = self.leftovers.get_mut(&id) else { return };
        if let (Sender::Subagent { is_report: true, .. }, Some(child)) = (sender, &mut source.child) {
            child.reported_at = Some(time);
            self.findings.push(Finding::SubagentReported(id.clone()));
        } else if source.kind != (Kind::Reminder { repeats: false }) {
            return;
        }
        self.leftovers.end(&id);
    }

    pub(super) fn handle_removal(&mut self, message_id: &str, place: Place) -> Option<OwnMessage> {
        let message = self.messages.iter_mut().find(|message| message.id == message_id)?;
        message.place = place;
        Some(message.clone())
    }

    pub(super) fn handle_action(&mut self, action: &Action, part: Part) {
        match action {
            Action::Spent { model, usage } => {
                let usage = Usage { cost: self.prices.cost(model, usage, part.time), ..*usage };
                self.spent = self.spent.plus(Spent::of(&usage));
                if part.counts {
                    self.transcript.usage += usage;
                }
                if part.pays {
                    *self.spending.entry(model.clone()).or_default() += usage;
                }
            }
            Action::Refused(refusal) => self.transcript.add_refusal(refusal.clone()),
            Action::Found(finding) if part.counts => self.findings.push(finding.clone()),
            Action::Started(started) if part.owns => {
                let until = if part.counts { self.until } else { Until::Turn };
                self.leftovers.add(started.clone(), part.session_id, until, part.time);
                let (id, session_id) = (started.id.clone(), part.session_id.into());
                match started.kind {
                    Kind::Subagent { .. } => self.findings.push(Finding::Subagent { id }),
                    Kind::Reminder { .. } => self.findings.push(Finding::Reminder { session_id, id }),
                    _ => {}
                }
            }
            Action::Messaged { id, delivered } => self.handle_delivery(id, *delivered),
            Action::Lost(loss) if part.owns => self.add_loss(loss.clone()),
            Action::Ended(id) => _ = self.leftovers.end(id),
            _ => {}
        }
    }

    fn handle_delivery(&mut self, id: &str, delivered: bool) {
        match self.leftovers.get_mut(id).filter(|it| it.kind.is_recipient()) {
            Some(recipient) if delivered => {
                recipient.kind =
                    Kind::Subagent { reports: recipient.kind == Kind::Recipient { reports: true } };
                self.findings.push(Finding::Subagent { id: id.into() });
            }
            Some(_) => drop(self.leftovers.remove(id)),
            None => {}
        }
    }

    pub(super) fn handle_job_settled(&mut self, job: &Job, session_id: &str) -> bool {
        let Some(is_own) = self.leftovers.get(&job.job_id).map(|it| it.parent == session_id) else {
            return false;
        };
        let was_awaited = self.leftovers.end(&job.job_id) && is_own;
        // A job that ends after the answer is no part of it.
        if let Some((call, code)) = job.tool_call.as_ref().zip(exit_code_in(&job.detail))
            && (was_awaited || (is_own && self.in_counted_turn))
        {
            self.transcript.commands.handle_exit(&call.call_id, code);
        }
        self.was_cut |= was_awaited && job.detail.contains(STOP_REASON);
        self.was_lost |= was_awaited && job.cause == "teardown";
        job_refusal(job).into_iter().for_each(|refusal| self.transcript.add_refusal(refusal));
        true
    }

    /// Whatever is not in `live` has ended without a word in the log.
    pub(super) fn handle_live_work(&mut self, live: &LiveWork, session_id: &str) {
        for reminded in &live.reminded {
            if self.leftovers.get(&reminded.session_id).is_none() {
                self.handle_reminded(reminded);
            }
        }
        let own = || self.leftovers.running().filter(|it| it.child.is_none() && it.parent == session_id);
        let is_needed = |loss: &&Loss| own().any(|it| it.kind.feature() == loss.feature);
        self.unverified = live.lost.iter().filter(is_needed).cloned().collect();
        let is_listed = |it: &&Leftover| live.lost.iter().all(|loss| loss.feature != it.kind.feature());
        let gone = own().filter(is_listed).filter(|it| !live.ids.contains(&it.id));
        for (id, is_job) in gone.map(|it| (it.id.clone(), it.is_job())).collect::<Vec<_>>() {
            let flag = if is_job { &mut self.was_lost } else { &mut self.was_cut };
            *flag |= self.leftovers.end(&id);
        }
    }

    /// Returns whether it is one of this task's subagents. `session_id` is the task's own session.
    pub(super) fn handle_subagent_event(&mut self, id: &str, event: &Event, session_id: &str) -> bool {
        if self.leftovers.is_reminded_session(id) {
            return self.handle_reminded_event(id, event, session_id);
        }
        let is_at_work = self.in_counted_turn || self.awaits_follow_up(session_id);
        let Some(subagent) = self.leftovers.get_mut(id) else { return false };
        let Some(child) = subagent.child.as_mut().filter(|child| event.seq > child.seen) else {
            return false;
        };
        // Until a message is known to have reached it, only what it did before is this task's.
        if subagent.kind.is_recipient() && !child.is_of_an_earlier_run(event) {
            return false;
        }
        // It is offered again if the task's own log turns out to have set the subagent going.
        if !child.takes(event) {
            return false;
        }
        child.seen = event.seq;
        let counts = is_at_work || subagent.awaited || subagent.kind == (Kind::Subagent { reports: false });
        let part = Part { session_id: id, time: event.time, counts, owns: true, pays: true };
        let (parent, is_awaited) = (subagent.parent.clone(), subagent.awaited);
        for action in child.calls.handle_event(event) {
            // A message to its parent, or to the task's own session, starts nothing new.
            if !matches!(&action, Action::Started(started) if started.id == parent || started.id == session_id)
            {
                self.handle_action(&action, part);
            }
        }
        match &event.kind {
            EventKind::TurnStart(_) => self.subagent_turns += 1,
            // Any report that it gives is then of a later run.
            EventKind::TurnEnd(end) => self.was_lost |= is_awaited && is_interruption(end),
            EventKind::JobSettled(job) => _ = self.handle_job_settled(job, session_id),
            EventKind::Spliced(splice) => {
                splice.inserted.iter().for_each(|it| self.handle_news(&it.sender, event.time))
            }
            EventKind::Unreadable => self.is_unreadable = true,
            _ => {}
        }
        true
    }
}

/// The next host logs this ending for a turn that was open when its host died.
pub(super) fn is_interruption(end: &TurnEnd) -> bool {
    end.reason.as_ref().is_some_and(|reason| reason.kind == Ending::Interrupted)
}
