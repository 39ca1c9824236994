//! The transitions between a task's phases.
//!
//! A `handle_*` method only notes what has happened. [`Task::advance`] then looks at the whole
//! state afresh, so an input that comes late, or twice, needs no case of its own.

use std::sync::Arc;

use serde_json::Value;

use super::context::Context;
use super::delivery::{Delivered, Delivery};
use super::ending::{Abort, settings_on_a_steer};
use super::state::{FollowUp, Permit, Phase, Task};
use super::stopping::Stopping;
use crate::api::{Location, Mode, NewSession, Outcome, Reason, Status};
use crate::core::effects::{Answer, Effect, Prompt, Snapshot, TaskEvent};
use crate::core::record::{Admission, Binding, Entry, Stop};
use crate::core::session::{Held, SessionOwner, Word};
use crate::core::turns::{Account, Stopper, request_id};
use crate::host::calls::Create;

/// A task that has not been sent is refused after this many failed reads of its session.
const MOST_READS_BEFORE_SENDING: u32 = 4;
/// One that has been sent is `unknown` only once its session has been unreadable for this long.
const LONGEST_BLINDNESS_MS: u64 = 60 * 60 * 1000;
const CORRECTION: &str = "fix";

impl Task {
    /// Takes its place in the session. `is_running` is what the host last said of that.
    pub fn join(&mut self, session: &mut SessionOwner, is_running: bool) {
        self.in_slot_line = self.takes_slot();
        let waits_for_settings = self.has_settings() && (is_running || session.is_in_use());
        self.is_blocked = waits_for_settings || (self.in_slot_line && !session.slot.is_empty());
        session.slot.extend(self.in_slot_line.then(|| self.record.id.clone()));
        session.tasks.insert(self.record.id.clone());
        session.watch.fold.track(&self.record.id, self.record.policy.until);
        if matches!(self.phase, Phase::Recovering) {
            session.recovering.insert(self.record.id.clone());
        }
    }

    pub fn handle_recorded(&mut self, cx: &mut Context) {
        self.phase = match &self.spec {
            Some(spec) if self.record.session_id.is_none() && !self.is_unwanted() => {
                let mut call = Create {
                    location: spec.location.clone(),
                    title: spec.title.clone(),
                    working_directory: None,
                };
                // Its root is the copy's, since git cannot write to a `.git` above the root.
                if let Some(checkout) = &self.record.checkout {
                    (call.location.cwd, call.location.workspace_id) = (Some(checkout.path.clone()), None);
                    call.working_directory = self.record.directory.clone().filter(|it| *it != checkout.path);
                }
                cx.emit(Effect::CreateSession { task_id: self.record.id.clone(), call });
                Phase::Opening
            }
            _ => Phase::Binding,
        };
    }

    /// Returns true if the task will never be sent.
    pub fn handle_abandon(&mut self) -> bool {
        (self.has_waiting_call, self.is_abandoned) = (false, !self.record.options.is_durable);
        self.is_abandoned && (self.is_unsent() || self.record.admission == Admission::Pending)
    }

    pub fn handle_permit(&mut self, session: Option<&mut SessionOwner>) {
        self.permit = Permit::Granted;
        session.into_iter().for_each(|session| session.handle_permit(&self.record.id));
    }

    /// It has asked for a permit, and none is free.
    pub fn handle_full_house(&mut self) {
        self.is_admitted = true;
    }

    pub fn handle_cancel(&mut self) {
        if self.record.stop.is_none() {
            self.record.stop = Some(Stop::Cancel);
            self.saving.request();
        }
    }

    /// A person's verdict has replaced the ending of a task that left something running.
    pub fn handle_verdict(&mut self, verdict: Entry) {
        if let Phase::Ended(outcome) = &mut self.phase {
            (*outcome, self.record.resolution) = (verdict.outcome, verdict.record.resolution);
            self.saving.request();
        }
    }

    /// A prompt that exists only in memory cannot outlive this activation.
    pub fn handle_unload(&mut self, cx: &mut Context) {
        if self.is_unsent()
            && !matches!(self.phase, Phase::Recording)
            && (!self.record.options.is_durable || self.is_unwanted())
        {
            self.abort(Abort::NeverStarted, None);
            let save = self.begin_save(None, cx);
            cx.emit(save);
        }
    }

    pub fn handle_word(&mut self, word: Word, session: &mut SessionOwner) {
        match (word, &self.phase) {
            (Word::Wait, Phase::Held) => (self.is_blocked, self.is_admitted) = (true, true),
            (Word::AskForPermit, Phase::Held) => self.permit = Permit::AskedFor,
            (Word::Send, Phase::Held) => {
                let fold = &session.watch.fold;
                (self.record.from_seq, self.record.cursor) = (fold.quiet_point, Some(fold.seen));
                (self.record.admission, self.phase) = (Admission::Submitting, Phase::Announcing);
                self.saving.request();
            }
            (Word::SettingsOnASteer, Phase::Held) => {
                self.abort(Abort::Refused(settings_on_a_steer()), Some(session))
            }
            (Word::Flushed { succeeded }, Phase::Flushing(outcome)) => {
                // The log does not say why a task was stopped, or that it was given up.
                let is_logged = succeeded && self.record.stop.is_none() && outcome.status != Status::Unknown;
                let (fold, id) = (&session.watch.fold, &self.record.id);
                let is_settled =
                    !fold.controls_turn(id) && fold.account(id).is_some_and(Account::follows_from_the_log);
                let never_ran = self.record.refusal.is_some() || outcome.never_started();
                let is_proven = is_logged && (is_settled || never_ran);
                self.store(outcome.clone(), is_proven, Some(session));
            }
            _ => {}
        }
    }

    pub fn handle_answer(&mut self, answer: Answer, session: Option<&mut SessionOwner>, cx: &mut Context) {
        let now = cx.now.uptime;
        match answer {
            Answer::Saved(result) => self.saving.handle_saved(result, now),
            Answer::SessionCreated(_) if !matches!(self.phase, Phase::Opening) => {}
            Answer::SessionCreated(Ok(created)) => self.handle_session(created, cx),
            Answer::SessionCreated(Err(error)) => self.abort(Abort::Refused(error), None),
            Answer::Prompted(reply, applied) => {
                self.record.applied = applied.unwrap_or_else(|| self.record.applied.clone());
                self.delivery().into_iter().for_each(|delivery| delivery.handle_reply(reply.clone()));
            }
            Answer::Withdrawn { succeeded } => {
                self.delivery().into_iter().for_each(|it| it.handle_withdrawn(succeeded, now))
            }
            // These two leave no trace in the log. A read shows that they are gone, and first brings
            // any round or reminder that came before, which is still this task's.
            Answer::Stopped {
                stopper: Stopper::StopGoal(_) | Stopper::DeleteReminder(_),
                succeeded: true,
            } => session.into_iter().for_each(|session| session.watch.read_again()),
            Answer::Stopped { .. } => {}
            Answer::Declined { id, reply } => self.expiry.handle_declined(&id, reply, now),
            Answer::OutputChecked(result) => {
                session.into_iter().for_each(|it| self.handle_check(result.clone(), it))
            }
        }
    }

    /// Returns false once the task can be forgotten.
    pub fn advance(&mut self, mut session: Option<&mut SessionOwner>, cx: &mut Context) -> bool {
        while self.step(session.as_deref_mut(), cx) {}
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
            Phase::Opening | Phase::Binding | Phase::Held | Phase::Announcing => {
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
                let is_final = |since: u64| since + LONGEST_BLINDNESS_MS <= cx.now.uptime;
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
                Delivered::Busy => {
                    (self.record.admission, self.phase) = (Admission::Pending, Phase::Held);
                    self.saving.request();
                    session.hold_again(self.as_held(), cx.now.uptime);
                }
                Delivered::Refused(error) => return Some(Abort::Refused(error)),
                Delivered::Never => return Some(Abort::NeverStarted),
                Delivered::Vanished => {
                    return Some(Abort::NoEvidence("DSH took the prompt, and did not log it".into()));
                }
            },
            Phase::Recovering => return self.recover(session, cx),
            // The session is being folded afresh, and has no account of this task yet.
            _ if !session.watch.is_open() => _ = session.is_current_for(&self.record.id),
            Phase::Working => match self.supervise(session, cx)? {
                Ok(outcome) => self.check(outcome, session, cx),
                Err(abort) => return Some(abort),
            },
            Phase::Checking(_) => self.keep_limits(session, cx),
            // The ending is settled, so a limit can only concern what is left running.
            Phase::Flushing(_) | Phase::Storing { .. } => {
                if self.has_work_in(session) {
                    self.keep_limits(session, cx);
                }
            }
            Phase::Ended(_) => self.linger(session, cx),
            Phase::Recording | Phase::Opening | Phase::Binding | Phase::Held | Phase::Announcing => {}
        }
        None
    }

    fn handle_session(&mut self, created: NewSession, cx: &mut Context) {
        let binding = self.spec.as_ref().and_then(|spec| {
            let cwd = if self.record.checkout.is_some() { &spec.location.cwd } else { &created.cwd }.clone();
            let agent_preset = created.agent_preset.clone();
            let location = Location { cwd, agent_preset, ..spec.location.clone() };
            Some(Binding { name: spec.binding.clone()?, session_id: created.session_id.clone(), location })
        });
        self.record.session_id = Some(created.session_id.clone());
        self.record.directory = self.record.directory.take().or(created.cwd.clone());
        self.record.made_for = self.record.made_for.take().or(created.cwd.clone());
        (self.record.new_session, self.phase) = (Some(created.clone()), Phase::Binding);
        self.saving.request_synced(binding);
        self.report(TaskEvent::SessionCreated(created), cx);
    }

    fn send(&mut self, session: &SessionOwner, cx: &mut Context) {
        let Some(spec) = &self.spec else { return };
        let (fold, record) = (&session.watch.fold, &self.record);
        let (from, cursor, turn, running) =
            (fold.quiet_point, fold.seen, fold.last_turn, fold.is_in_a_turn());
        self.report(
            TaskEvent::Sending(Snapshot { session_id: session.id.clone(), from, cursor, turn, running }),
            cx,
        );
        let prompt = Prompt {
            task_id: record.id.clone(),
            session_id: session.id.clone(),
            request_id: record.id.clone(),
            mode: record.mode,
            content: spec.content.clone(),
            settings: self.has_settings().then(|| (spec.settings.clone(), record.applied.clone())),
            seen: None,
            sends_time_zone: record.options.sends_time_zone,
            presets: record.options.presets.clone(),
        };
        self.phase = Phase::Sending(Delivery::begin(prompt, cx));
    }

    fn begin_work(&mut self, session: &mut SessionOwner) {
        session.handle_handover(&self.record.id);
        (self.record.admission, self.phase) = (Admission::Accepted, Phase::Working);
        (self.spec, self.inherited, self.is_admitted) = (None, None, true);
    }

    /// For a durable task whose prompt is in no log.
    fn queue_again(&mut self, cx: &mut Context) {
        (self.record.admission, self.record.crashed) = (Admission::Pending, false);
        (self.inherited, self.is_recovered, self.may_correct) = (None, false, true);
        self.follow_ups = self.record.corrections.iter().filter_map(FollowUp::of).collect();
        self.handle_recorded(cx);
    }

    /// Recovery reads and removes. Only a stored prompt that never reached the log is ever sent after it.
    fn recover(&mut self, session: &mut SessionOwner, cx: &mut Context) -> Option<Abort> {
        let id = self.record.id.clone();
        let account = session.is_current_for(&id).then(|| session.watch.fold.account(&id))??;
        let (is_queued, has_started) = (account.queued_ids(false).next().is_some(), account.has_started());
        self.may_correct = !account.is_done();
        let is_kept = self.spec.is_some() && !has_started && !cx.has_reached(self.expires_at);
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
            self.stopping.get_or_insert_with(|| Stopping::new(now)).remove_queued(&id, false, session, cx);
            return None;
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

    fn check(&mut self, outcome: Outcome, session: &mut SessionOwner, cx: &mut Context) {
        let schema = self.record.policy.output_schema.clone().filter(|_| outcome.status == Status::Completed);
        match schema.zip(session.watch.fold.account(&self.record.id)) {
            Some((schema, account)) => {
                let message = account.transcript.final_message();
                cx.emit(Effect::CheckOutput { task_id: self.record.id.clone(), schema, message });
                self.phase = Phase::Checking(outcome.into());
            }
            None => self.conclude(outcome, session),
        }
    }

    fn handle_check(&mut self, result: Result<Value, (Vec<String>, String)>, session: &mut SessionOwner) {
        let Phase::Checking(outcome) = &self.phase else { return };
        let (outcome, request_id) = (Outcome::clone(outcome), request_id(&self.record.id, CORRECTION));
        self.phase = Phase::Working;
        if !self.follow_ups.is_empty() {
            return;
        }
        let was_corrected =
            session.watch.fold.account(&self.record.id).is_some_and(|it| it.has_received(&request_id));
        match result {
            Ok(value) => self.conclude(Outcome { output: Some(value), ..outcome }, session),
            // If the prompt is not taken, the next check finds the same answer and no second try.
            Err((_, text))
                if std::mem::take(&mut self.may_correct) && !was_corrected && self.record.stop.is_none() =>
            {
                self.follow_ups.push_back(FollowUp { request_id, text, is_steer: false, delivery: None });
            }
            Err((violations, _)) => {
                let reason = Reason::new("invalid-output").with("violations", violations);
                self.conclude(outcome.ended(Status::Error, Some(reason)), session);
            }
        }
    }

    fn abort(&mut self, abort: Abort, mut session: Option<&mut SessionOwner>) {
        if let Some(outcome) = self.ending().cloned() {
            // Its session is gone, and with it whatever it left running.
            session.into_iter().for_each(|session| session.release(&self.record.id));
            (self.phase, self.inherited, self.is_admitted) = (Phase::Ended(outcome), None, true);
            return self.note_leftovers(None);
        }
        let fold =
            session.as_deref().filter(|session| session.watch.is_open()).map(|session| &session.watch.fold);
        self.inherited.take_if(|_| fold.is_some());
        let so_far = Arc::unwrap_or_clone(self.entry(fold).outcome);
        let outcome = abort.outcome(so_far, &mut self.record);
        match session.as_deref_mut().filter(|session| session.watch.failure().is_none()) {
            // The removal of its prompt has to be on disk, like any other evidence.
            Some(session) if !self.is_unsent() => self.conclude(outcome, session),
            _ => {
                let is_proven = self.record.stop.is_none() && outcome.status != Status::Unknown;
                session.into_iter().for_each(|session| session.release(&self.record.id));
                self.store(outcome.into(), is_proven, None);
            }
        }
    }

    fn conclude(&mut self, outcome: Outcome, session: &mut SessionOwner) {
        session.release(&self.record.id);
        session.flush_for(&self.record.id);
        if let Some(account) = session.watch.fold.account(&self.record.id) {
            (self.record.spans, self.record.ended_at) = (account.spans.clone(), account.last_event_at);
            self.record.directory = account.directory.clone().or(self.record.directory.take());
        }
        (self.phase, self.spec) = (Phase::Flushing(outcome.into()), None);
    }

    fn store(&mut self, outcome: Arc<Outcome>, is_proven: bool, session: Option<&mut SessionOwner>) {
        self.record.lingering = session.is_some_and(|session| self.has_work_in(session));
        (self.record.crashed, self.spec, self.inherited) = (false, None, None);
        self.record.corrections.retain(|correction| correction.text.is_none());
        // The next activation would send a stored prompt, unless the ledger says that it was given up.
        let is_proven = is_proven && !(self.record.options.is_durable && outcome.turn == 0);
        self.phase = Phase::Storing { outcome, is_proven };
        self.saving.request();
    }

    fn linger(&mut self, session: &mut SessionOwner, cx: &mut Context) {
        if self.record.lingering {
            self.keep_limits(session, cx);
            if session.is_current_for(&self.record.id) {
                self.note_leftovers(Some(session));
            }
        }
    }

    /// Of an ending, only the list of what is still running ever changes.
    fn note_leftovers(&mut self, session: Option<&SessionOwner>) {
        let lingering = session.is_some_and(|session| self.has_work_in(session));
        let account = self.account(session.map(|session| &session.watch.fold));
        let background = account.map(|account| account.background()).unwrap_or_default();
        let spending = account.map_or(&self.record.spending, |account| &account.spending);
        let Phase::Ended(outcome) = &mut self.phase else { return };
        if lingering != self.record.lingering
            || background != outcome.background
            || *spending != self.record.spending
        {
            (self.record.spending, self.record.lingering) = (spending.clone(), lingering);
            Arc::make_mut(outcome).background = background;
            self.saving.request();
        }
    }

    fn has_work_in(&self, session: &SessionOwner) -> bool {
        let (fold, id) = (&session.watch.fold, &self.record.id);
        fold.controls_turn(id) || fold.account(id).is_some_and(|account| account.has_leftovers())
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

    fn begin_save(&mut self, session: Option<&SessionOwner>, cx: &Context) -> Effect {
        self.record.updated_at = cx.now.wall;
        let fold = session.filter(|session| session.watch.is_open()).map(|session| &session.watch.fold);
        let entry = match &self.phase {
            Phase::Storing { outcome, .. } => self.entry_with(outcome.clone(), fold),
            _ => self.entry(fold),
        };
        self.saving.begin(entry)
    }

    fn delivery(&mut self) -> Option<&mut Delivery> {
        match &mut self.phase {
            Phase::Sending(delivery) => Some(delivery),
            _ => self.follow_ups.front_mut()?.delivery.as_mut(),
        }
    }

    fn as_held(&self) -> Held {
        let (has_settings, takes_slot, is_steer) =
            (self.has_settings(), self.takes_slot(), self.record.mode == Mode::Steer);
        let lacks_permit = self.permit == Permit::Missing;
        Held {
            task_id: self.record.id.clone(),
            has_settings,
            takes_slot,
            is_steer,
            lacks_permit,
            is_next: false,
            knows: false,
        }
    }

    fn is_unwanted(&self) -> bool {
        self.is_abandoned || self.record.stop.is_some()
    }

    fn report(&self, event: TaskEvent, cx: &mut Context) {
        cx.emit(Effect::Report { task_id: self.record.id.clone(), event });
    }
}
