//! What a task is told. Each method only notes what has happened, and [`Task::advance`] acts on it.

use super::context::Context;
use super::delivery::Delivery;
use super::ending::{Abort, STALLED, settings_on_a_steer};
use super::state::{Permit, Phase, Task};
use crate::api::{Feature, Location, Mode, NewSession, Status};
use crate::core::effects::{Answer, Effect, TaskEvent};
use crate::core::gates::End;
use crate::core::ids::TaskId;
use crate::core::record::{Admission, Binding, Entry, Stop};
use crate::core::session::{SessionOwner, Word};
use crate::core::turns::{Account, Stopper};
use crate::host::calls::Create;

impl Task {
    /// Takes its place in the session. `is_running` is what the host last said of that.
    pub fn join(&mut self, session: &mut SessionOwner, is_running: bool) {
        self.in_slot_line = self.takes_slot();
        let waits_for_the_session = self.needs_an_idle_session() && (is_running || session.is_in_use());
        self.is_blocked = waits_for_the_session || (self.in_slot_line && !session.slot.is_empty());
        session.slot.extend(self.in_slot_line.then(|| self.record.id.clone()));
        session.tasks.insert(self.record.id.clone());
        session.watch.fold.track(&self.record.id, self.record.policy.until);
        if matches!(self.phase, Phase::Recovering) {
            session.recovering.insert(self.record.id.clone());
        }
    }

    pub fn handle_recorded(&mut self, cx: &mut Context) {
        let needs_a_session = self.spec.is_some() && self.record.session_id.is_none() && !self.is_unwanted();
        if needs_a_session { self.open_session(cx) } else { self.phase = Phase::Binding }
    }

    /// There is room to prepare its copy.
    pub fn handle_turn_to_prepare(&mut self, cx: &mut Context) {
        let checked = self.record.gates.as_ref().filter(|gates| gates.checks());
        cx.emit(Effect::PrepareCopy {
            step: self.record.step().unwrap_or_default(),
            joins: self.record.mode == Mode::Steer,
            protect: checked.map(|gates| gates.requirements.protect.clone()).unwrap_or_default(),
        });
        self.phase = Phase::Preparing;
    }

    fn open_session(&mut self, cx: &mut Context) {
        let Some(spec) = &self.spec else { return };
        let mut call = Create {
            location: spec.location.clone(),
            title: spec.title.clone(),
            working_directory: None,
            wants: Vec::from_iter(self.record.policy.archive.then_some(Feature::Archiving)),
        };
        // Its root is the copy's, since git cannot write to a `.git` above the root.
        if let Some(checkout) = &self.record.checkout {
            (call.location.cwd, call.location.workspace_id) = (Some(checkout.path.clone()), None);
            call.working_directory = self.record.directory.clone().filter(|it| *it != checkout.path);
        }
        cx.emit(Effect::CreateSession { task_id: self.record.id.clone(), call });
        self.phase = Phase::Opening;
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
        // Whoever asks again gets another round of attempts.
        self.stopping.take_if(|stopping| stopping.given_up.is_some());
        if self.record.stop.is_none() {
            self.record.stop = Some(Stop::Cancel);
            self.saving.request();
        }
    }

    /// A person's verdict, or a later run of its check, has changed a task that left something running.
    pub fn handle_verdict(&mut self, verdict: Entry) {
        if let Phase::Ended(outcome) = &mut self.phase {
            (*outcome, self.record.resolution) = (verdict.outcome, verdict.record.resolution);
            self.record.gates = verdict.record.gates;
            self.record.reviewer = verdict.record.reviewer;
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
                if self.record.checkout.is_some() {
                    self.phase = Phase::Waiting
                } else {
                    self.go_on_to_the_prompt(Some(session))
                }
            }
            (Word::SettingsOnASteer, Phase::Held) => {
                self.abort(Abort::Refused(settings_on_a_steer()), Some(session))
            }
            (Word::Stalled, Phase::Held) => self.abort(Abort::TooSlow(STALLED.into()), Some(session)),
            (Word::Stalled, Phase::Working) if session.watch.fold.has_queued_for(&self.record.id) => {
                self.abort(Abort::NoEvidence(STALLED.into()), Some(session))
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
            Answer::CopyPrepared(_) if !matches!(self.phase, Phase::Preparing) => {}
            Answer::CopyPrepared(Err(error)) => self.abort(Abort::Refused(error), session),
            Answer::CopyPrepared(Ok(())) => self.go_on_to_the_prompt(session),
            Answer::CommandRan(run) => {
                if run.end == End::StillRunning {
                    cx.emit(Effect::AwaitFirstRun(TaskId::new(&self.record.id)));
                }
                self.handle_command(*run, session)
            }
            Answer::FirstRunEnded(run) => self.handle_first_run(*run, session),
            Answer::CopySealed(changes) => {
                if let Some(session) = session {
                    self.handle_seal(changes, session);
                }
            }
            Answer::SessionCreated(_) if !matches!(self.phase, Phase::Opening) => {}
            Answer::SessionCreated(Ok(created)) => self.handle_session(created, cx),
            Answer::SessionCreated(Err(error)) => self.abort(Abort::Refused(error), None),
            Answer::Prompted(reply, applied) => {
                self.record.applied = applied.unwrap_or_else(|| self.record.applied.clone());
                self.delivery().into_iter().for_each(|delivery| delivery.handle_reply(reply.clone(), now));
            }
            Answer::Withdrawn { succeeded } => {
                self.delivery().into_iter().for_each(|it| it.handle_withdrawn(succeeded, now))
            }
            Answer::Stopped { stopper, result } => {
                self.stopping.iter_mut().for_each(|stopping| stopping.handle_stopped(&stopper, &result));
                // These leave no trace in the log. A read shows that they are gone, and first brings
                // any round or reminder that came before, which is still this task's.
                match (stopper, session.filter(|_| result.is_ok())) {
                    (Stopper::StopGoal(_) | Stopper::DeleteReminder(_), Some(it)) => it.watch.read_again(),
                    (Stopper::Elsewhere { .. }, Some(it)) => it.watch.read_everything_again(),
                    _ => {}
                }
            }
            Answer::Declined { id, reply } => self.expiry.handle_declined(&id, reply, now),
            Answer::OutputChecked(result) => {
                session.into_iter().for_each(|it| self.handle_validation(result.clone(), it))
            }
        }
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

    fn delivery(&mut self) -> Option<&mut Delivery> {
        match &mut self.phase {
            Phase::Sending(delivery) => Some(delivery),
            _ => self.follow_ups.front_mut()?.delivery.as_mut(),
        }
    }
}
