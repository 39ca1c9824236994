//! From a task's last turn to its stored ending, and the watch over what it leaves running.

use super::context::Context;
use super::ending::Abort;
use super::state::{FollowUp, Phase, Task};
use crate::api::{Change, Ending, Loss, Outcome, READ_ONLY, Reason, RpcError, Status};
use crate::core::effects::Effect;
use crate::core::gates::Gates;
use crate::core::session::SessionOwner;
use crate::core::turns::{Account, request_id};
use serde_json::Value;
use std::sync::Arc;

const CORRECTION: &str = "fix";

impl Task {
    /// The last gate: the answer must satisfy the task's schema, if it has one.
    pub(super) fn validate(&mut self, outcome: Outcome, session: &mut SessionOwner, cx: &mut Context) {
        let schema = self.record.policy.output_schema.clone().filter(|_| outcome.status == Status::Completed);
        match schema.zip(session.watch.fold.account(&self.record.id)) {
            Some((schema, account)) => {
                let message = account.transcript.final_message();
                let reviewed = self.record.options.review_of.as_ref().and(self.record.step());
                cx.emit(Effect::CheckOutput { task_id: self.record.id.clone(), schema, message, reviewed });
                self.phase = Phase::Validating(outcome.into());
            }
            None => self.conclude(outcome, session),
        }
    }

    pub(super) fn handle_validation(
        &mut self,
        result: Result<Value, (Vec<String>, String)>,
        session: &mut SessionOwner,
    ) {
        let Phase::Validating(outcome) = &self.phase else { return };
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
                let reason = Reason::new(Ending::InvalidOutput).with("violations", violations);
                self.conclude(outcome.ended(Status::Error, Some(reason)), session);
            }
        }
    }

    pub(super) fn abort(&mut self, abort: Abort, mut session: Option<&mut SessionOwner>) {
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

    pub(super) fn conclude(&mut self, outcome: Outcome, session: &mut SessionOwner) {
        session.release(&self.record.id);
        if let Some(account) = session.watch.fold.account(&self.record.id) {
            (self.record.spans, self.record.ended_at) = (account.spans.clone(), account.last_event_at);
            self.record.directory = account.directory.clone().or(self.record.directory.take());
            self.close_gates(account);
        }
        self.spec = None;
        match self.record.checkout {
            Some(_) => self.phase = Phase::Sealing { outcome: outcome.into(), is_asked_for: false },
            None => self.flush(outcome.into(), session),
        }
    }

    /// DSH lists each turn's changes, which do not add up over repair rounds. The snapshots give the net change.
    pub(super) fn handle_seal(&mut self, changes: Result<Vec<Change>, RpcError>, session: &mut SessionOwner) {
        let Phase::Sealing { outcome, .. } = &self.phase else { return };
        let mut outcome = Outcome::clone(outcome);
        match (changes, &mut self.record.checkout) {
            (Ok(_), _) if self.record.options.review_of.is_some() => outcome.list_changes(Vec::new()),
            (Ok(changes), _) => {
                let may_write = self.record.options.preset.as_deref() != Some(READ_ONLY);
                outcome.unchanged = changes.is_empty() && may_write && outcome.turn > 0;
                outcome.list_changes(changes);
            }
            (Err(error), Some(checkout)) => checkout.problem = Some(error.message),
            (Err(_), None) => {}
        }
        self.flush(outcome.into(), session);
    }

    pub(super) fn flush(&mut self, outcome: Arc<Outcome>, session: &mut SessionOwner) {
        session.flush_for(&self.record.id);
        self.phase = Phase::Flushing(outcome);
    }

    pub(super) fn store(
        &mut self,
        outcome: Arc<Outcome>,
        is_proven: bool,
        session: Option<&mut SessionOwner>,
    ) {
        self.record.lingering = session.is_some_and(|session| self.has_work_in(session));
        (self.record.crashed, self.spec, self.inherited) = (false, None, None);
        self.record.corrections.retain(|correction| correction.text.is_none());
        // The next activation would send a stored prompt, unless the ledger says that it was given up.
        let is_proven = is_proven && !(self.record.options.is_durable && outcome.turn == 0);
        // No log shows what a command did. Only a refusal that comes before any run needs no proof.
        let has_run = |gates: &Gates| gates.setup.is_some() || gates.before.is_some();
        let rests_on_a_run =
            self.record.gates.as_deref().is_some_and(|it| has_run(it) || self.record.refusal.is_none());
        // Nor does it show what changed in a copy, which a later look may fail to find out.
        let rests_on_its_copy = self.record.checkout.is_some() && outcome.turn > 0;
        self.phase =
            Phase::Storing { outcome, is_proven: is_proven && !rests_on_a_run && !rests_on_its_copy };
        self.record.gates.iter_mut().for_each(|gates| gates.under_way = None);
        self.saving.request();
    }

    pub(super) fn linger(&mut self, session: &mut SessionOwner, cx: &mut Context) {
        if self.record.lingering {
            self.keep_limits(session, cx);
            if session.is_current_for(&self.record.id) {
                self.note_leftovers(Some(session));
            }
        }
    }

    /// Of an ending, only the lists of what is still running and of what was lost ever change.
    fn note_leftovers(&mut self, session: Option<&SessionOwner>) {
        let lingering = session.is_some_and(|session| self.has_work_in(session));
        let account = self.account(session.map(|session| &session.watch.fold));
        let background = account.map(|account| account.background()).unwrap_or_default();
        let spending = account.map_or(&self.record.spending, |account| &account.spending);
        let Phase::Ended(outcome) = &mut self.phase else { return };
        let is_new = |loss: &Loss| outcome.lost.iter().all(|known| known.feature != loss.feature);
        let new_losses: Vec<_> = account.into_iter().flat_map(Account::losses).filter(is_new).collect();
        if lingering != self.record.lingering
            || !new_losses.is_empty()
            || background != outcome.background
            || *spending != self.record.spending
        {
            (self.record.spending, self.record.lingering) = (spending.clone(), lingering);
            let outcome = Arc::make_mut(outcome);
            outcome.background = background;
            outcome.lost.extend(new_losses);
            self.saving.request();
        }
    }

    pub(super) fn has_work_in(&self, session: &SessionOwner) -> bool {
        let (fold, id) = (&session.watch.fold, &self.record.id);
        fold.controls_turn(id) || fold.account(id).is_some_and(|account| account.has_leftovers())
    }
}
