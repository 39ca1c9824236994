//! The transitions between a task's phases. [`Task::advance`] looks at the whole state afresh, so an
//! input that comes late, or twice, needs no case of its own.

use super::context::Context;
use super::delivery::{Delivered, Delivery};
use super::ending::{Abort, STALLED};
use super::state::{CommandStep, FollowUp, Permit, Phase, Task};
use super::stopping::Stopping;
use crate::api::{Feature, Mode};
use crate::config::ApprovalMode;
use crate::core::effects::{Effect, Prompt, SessionPosition, TaskEvent};
use crate::core::record::Admission;
use crate::core::session::{Held, SessionOwner};

/// A task that has not been sent is refused after this many failed reads of its session.
const MOST_READS_BEFORE_SENDING: u32 = 4;
/// Nobody waits for a task that has ended, so what it left running is not given up as soon as a task is.
const LONGEST_BLINDNESS_MS: u64 = 60 * 60 * 1000;

impl Task {
    /// Returns false once the task can be forgotten.
    pub fn advance(&mut self, mut session: Option<&mut SessionOwner>, cx: &mut Context) -> bool {
        while self.step(session.as_deref_mut(), cx) {}
        self.abandon_first_run_if_ending(cx);
        let keeps_slot = self.spec.is_some() || (self.has_waiting_call && self.ending().is_none());
        if let Some(session) = session.as_deref_mut().filter(|_| self.in_slot_line && !keeps_slot) {
            self.in_slot_line = false;
            session.leave_slot(&self.record.id);
            if self.is_abandoned {
                session.expect_more_to_leave(cx.now.uptime);
            }
        }
        let session = session.as_deref();
        self.report_changes(session, cx);
        if !matches!(self.phase, Phase::Recording) && self.saving.is_due(cx) {
            let save = self.begin_save(session, cx);
            cx.emit(save);
        }
        !matches!(self.phase, Phase::Ended(_)) || self.record.lingering || !self.saving.is_done()
    }

    /// Returns whether the phase changed.
    fn step(&mut self, mut session: Option<&mut SessionOwner>, cx: &mut Context) -> bool {
        let before = std::mem::discriminant(&self.phase);
        let abort = match (self.reason_to_abort(session.as_deref(), cx), session.as_deref_mut()) {
            (Some(abort), _) => Some(abort),
            (None, Some(session)) => self.step_in(session, cx),
            (None, None) => None,
        };
        abort.into_iter().for_each(|abort| self.abort(abort, session.as_deref_mut()));
        if let Phase::Storing { outcome, is_proven } = &self.phase
            && (self.saving.is_done() || (*is_proven && self.saving.error.is_some()))
        {
            let entry = self.entry_with(outcome.clone(), session.map(|session| &session.watch.fold));
            self.phase = Phase::Ended(entry.outcome.clone());
            self.report(TaskEvent::Ended(entry), cx);
        }
        before != std::mem::discriminant(&self.phase)
    }

    fn reason_to_abort(&mut self, session: Option<&SessionOwner>, cx: &mut Context) -> Option<Abort> {
        let failure = session.and_then(|session| session.watch.failure());
        match self.phase {
            // A task that is preparing is left to finish that, so that nobody clears a copy away that is being written.
            Phase::Waiting
            | Phase::Opening
            | Phase::Binding
            | Phase::Held
            | Phase::SettingUp(CommandStep::Announcing)
            | Phase::Announcing => {
                self.record.stop =
                    self.record.stop.or(cx.spent_allowance).or_else(|| self.is_out_of_time(cx));
                let unreadable =
                    failure.filter(|it| it.cause.is_not_found() || it.count >= MOST_READS_BEFORE_SENDING);
                let refusal = self
                    .saving
                    .error
                    .clone()
                    .filter(|_| !self.record.options.is_durable)
                    .or_else(|| Some(unreadable?.cause.error().clone()));
                let has_expired = self.record.options.is_durable && cx.has_reached(self.expires_at);
                (self.is_unwanted() || has_expired)
                    .then_some(Abort::NeverStarted)
                    .or(refusal.map(Abort::Refused))
            }
            Phase::Recovering if session.is_none() && self.spec.is_some() => {
                self.queue_again(cx);
                None
            }
            Phase::Recovering if session.is_none() => Some(Abort::NeverStarted),
            Phase::Recovering | Phase::Sending(_) | Phase::Working | Phase::Ended(_) => {
                let patience =
                    if self.ending().is_some() { LONGEST_BLINDNESS_MS } else { cx.rules.longest_patience_ms };
                let is_final = |since: u64| since.saturating_add(patience) <= cx.now.uptime;
                let failure = failure.filter(|it| it.cause.is_not_found() || is_final(it.since))?;
                Some(match self.record.admission {
                    Admission::Pending => Abort::NeverStarted,
                    _ => Abort::NoEvidence(failure.cause.error().message.clone()),
                })
            }
            _ => None,
        }
    }

    fn step_in(&mut self, session: &mut SessionOwner, cx: &mut Context) -> Option<Abort> {
        match &mut self.phase {
            Phase::Binding if self.saving.is_done() => {
                session.hold(self.as_held());
                self.phase = Phase::Held;
            }
            Phase::Announcing if self.saving.is_done() => self.send(session, cx),
            Phase::Sending(delivery) => match delivery.advance(&self.record.id, session, cx)? {
                Delivered::Yes => self.begin_work(session),
                Delivered::Busy if session.is_stalled(cx.now.uptime, cx.rules) => {
                    return Some(Abort::TooSlow(STALLED.into()));
                }
                Delivered::Busy => {
                    (self.record.admission, self.phase) = (Admission::Pending, Phase::Held);
                    self.saving.request();
                    session.hold_again(self.as_held(), cx.now.uptime);
                }
                Delivered::Refused(error) => return Some(Abort::Refused(error)),
                Delivered::Never(why) => return Some(Abort::TooSlow(why)),
                Delivered::Unknown(why) => return Some(Abort::NoEvidence(why)),
            },
            Phase::Recovering => return self.recover(session, cx),
            Phase::Sealing { is_asked_for: is_asked_for @ false, .. } => {
                *is_asked_for = true;
                cx.emit(Effect::SealCopy(self.record.step().unwrap_or_default()));
            }
            Phase::SettingUp(_) => self.tend_command(session, cx),
            Phase::Checking(_) => {
                if session.watch.is_open() {
                    self.keep_limits(session, cx);
                }
                self.tend_command(session, cx);
            }
            // The session is being folded afresh, and has no account of this task yet.
            _ if !session.watch.is_open() => _ = session.is_current_for(&self.record.id),
            Phase::Working => match self.supervise(session, cx)? {
                Ok(outcome) => self.pass_gates(outcome, session, cx),
                Err(abort) => return Some(abort),
            },
            Phase::Validating(_) => self.keep_limits(session, cx),
            // The ending is settled, so a limit can only concern what is left running.
            Phase::Sealing { .. } | Phase::Flushing(_) | Phase::Storing { .. } => {
                if self.has_work_in(session) {
                    self.keep_limits(session, cx);
                }
            }
            Phase::Ended(_) => self.linger(session, cx),
            Phase::Recording
            | Phase::Waiting
            | Phase::Preparing
            | Phase::Opening
            | Phase::Binding
            | Phase::Held
            | Phase::Announcing => {}
        }
        None
    }

    fn send(&mut self, session: &SessionOwner, cx: &mut Context) {
        let Some(spec) = &self.spec else { return };
        let (fold, record) = (&session.watch.fold, &self.record);
        let (from, cursor, turn, running) =
            (fold.quiet_point, fold.seen, fold.last_turn, fold.is_in_a_turn());
        self.report(
            TaskEvent::Sending(SessionPosition {
                session_id: session.id.clone(),
                from,
                cursor,
                turn,
                running,
            }),
            cx,
        );
        let denies = self.approval_mode == ApprovalMode::Deny;
        let prompt = Prompt {
            task_id: record.id.clone(),
            session_id: session.id.clone(),
            request_id: record.id.clone(),
            mode: record.mode,
            content: spec.content.clone(),
            settings: self.has_settings().then(|| (spec.settings.clone(), record.applied.clone())),
            seen: None,
            sends_time_zone: record.options.sends_time_zone,
            presets: cx.rules.presets_for(record.options.presets.as_ref()),
            needs: record.needs().into_iter().chain(denies.then_some(Feature::Approvals)).collect(),
        };
        self.phase = Phase::Sending(Delivery::begin(prompt, cx));
    }

    fn begin_work(&mut self, session: &mut SessionOwner) {
        session.handle_handover(&self.record.id);
        if let Some(account) = session.watch.fold.account_mut(&self.record.id) {
            let losses = self.record.new_session.iter().flat_map(|session| &session.lost);
            losses.for_each(|loss| account.add_loss(loss.clone()));
        }
        (self.record.admission, self.phase) = (Admission::Accepted, Phase::Working);
        (self.spec, self.inherited, self.is_admitted) = (None, None, true);
    }

    /// For a durable task whose prompt is in no log.
    fn queue_again(&mut self, cx: &mut Context) {
        (self.record.admission, self.record.crashed) = (Admission::Pending, false);
        (self.inherited, self.is_recovered, self.may_correct, self.may_repair) = (None, false, true, true);
        self.follow_ups = self.record.corrections.iter().filter_map(FollowUp::of).collect();
        self.handle_recorded(cx);
    }

    /// Recovery reads and removes. Only a stored prompt that never reached the log is ever sent after it.
    fn recover(&mut self, session: &mut SessionOwner, cx: &mut Context) -> Option<Abort> {
        let id = self.record.id.clone();
        let account = session.is_current_for(&id).then(|| session.watch.fold.account(&id))??;
        let (is_queued, has_started) = (account.queued_ids(false).next().is_some(), account.has_started());
        (self.may_correct, self.may_repair) = (!account.is_done(), !account.is_done());
        if let Some(abort) =
            self.failure_before_the_agent().filter(|_| self.ending().is_none() && !account.has_received(&id))
        {
            return Some(abort);
        }
        // A check of its work shows that the agent ran, even if a crash has taken that from the log.
        let was_checked = self.record.gates.as_ref().is_some_and(|gates| !gates.after.is_empty());
        let is_kept = self.spec.is_some() && !has_started && !was_checked && !cx.has_reached(self.expires_at);
        if was_checked && !has_started && !is_queued && self.ending().is_none() {
            return Some(Abort::Interrupted);
        }
        if is_kept && !account.has_received(&id) {
            session.recovering.remove(&id);
            self.queue_again(cx);
            return None;
        }
        if is_kept && is_queued && std::mem::take(&mut self.record.crashed) {
            self.follow_ups = self.record.corrections.iter().filter_map(FollowUp::of).collect();
        }
        // A queued message survives a crash, and would run whenever someone next used the session.
        if self.record.crashed && is_queued {
            let now = cx.now.uptime;
            let stopping = self.stopping.get_or_insert_with(|| Stopping::new(now).into());
            stopping.remove_queued(&id, false, session, cx);
            return stopping.given_up.clone().map(Abort::NotStopped);
        }
        self.stopping = None;
        session.recovering.remove(&id);
        session.watch.fold.account_mut(&id)?.write_off_stopped_subagents(&session.id);
        match self.ending().cloned() {
            Some(outcome) => {
                (self.phase, self.inherited, self.is_admitted) = (Phase::Ended(outcome), None, true)
            }
            None if !has_started && !is_queued => return Some(Abort::NeverStarted),
            None => self.begin_work(session),
        }
        None
    }

    fn report_changes(&mut self, session: Option<&SessionOwner>, cx: &mut Context) {
        // While its session is read afresh, the fold knows less than the task does.
        if !self.is_admitted || session.is_some_and(|session| !session.watch.is_open()) {
            return;
        }
        // The first word of a recovered task must not be `running` if the log already holds its end.
        let is_at_work = matches!(self.phase, Phase::Working)
            && self
                .account(session.map(|session| &session.watch.fold))
                .is_some_and(|account| !account.is_done());
        if self.is_recovered && self.reported.is_none() && !is_at_work && self.ending().is_none() {
            return;
        }
        let frame = self.frame(session.map(|session| &session.watch.fold));
        if self.reported.as_ref() == Some(&frame) {
            return;
        }
        // Other hosts read the ledger, so it learns of each change that they would act on.
        let is_news = self
            .reported
            .as_ref()
            .is_none_or(|old| old.status != frame.status || old.pending != frame.pending);
        if is_news && matches!(self.phase, Phase::Working) {
            self.saving.request();
        }
        self.reported = Some(frame.clone());
        self.report(TaskEvent::Changed(frame), cx);
    }

    pub(super) fn begin_save(&mut self, session: Option<&SessionOwner>, cx: &Context) -> Effect {
        self.record.updated_at = cx.now.wall;
        let fold = session.filter(|session| session.watch.is_open()).map(|session| &session.watch.fold);
        let entry = match &self.phase {
            Phase::Storing { outcome, .. } => self.entry_with(outcome.clone(), fold),
            _ => self.entry(fold),
        };
        self.saving.begin(entry)
    }

    fn as_held(&self) -> Held {
        let (needs_an_idle_session, takes_slot, is_steer) =
            (self.needs_an_idle_session(), self.takes_slot(), self.record.mode == Mode::Steer);
        let lacks_permit = self.permit == Permit::Missing;
        Held {
            task_id: self.record.id.clone(),
            needs_an_idle_session,
            takes_slot,
            is_steer,
            lacks_permit,
            is_next: false,
            knows: false,
        }
    }

    pub(super) fn is_unwanted(&self) -> bool {
        self.is_abandoned || self.record.stop.is_some()
    }

    pub(super) fn report(&self, event: TaskEvent, cx: &mut Context) {
        cx.emit(Effect::Report { task_id: self.record.id.clone(), event });
    }
}
