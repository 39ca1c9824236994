//! A task's time with the host: its limits are kept, its follow-ups sent, and its end recognised.

use super::context::Context;
use super::ending::{Abort, judge};
use super::state::{Phase, Task};
use super::stopping::Stopping;
use crate::api::{Ending, Feature, Outcome};
use crate::config::ApprovalMode;
use crate::core::record::Stop;
use crate::core::session::SessionOwner;
use crate::core::turns::Fold;

/// How long the host may take to list the changed files of a turn that was cut short.
const LATE_CHANGES_MS: u64 = 1000;

impl Task {
    /// Returns how the task ends, once it does.
    pub(super) fn supervise(
        &mut self,
        session: &mut SessionOwner,
        cx: &mut Context,
    ) -> Option<Result<Outcome, Abort>> {
        let id = self.record.id.clone();
        self.keep_limits(session, cx);
        self.send_follow_up(session, cx);
        let fold = &session.watch.fold;
        let account = fold.account(&id)?;
        if account.is_unreadable {
            let why = "DSH logged an event that this version of the bridge cannot read; upgrade the bridge";
            return Some(Err(Abort::NoEvidence(why.into())));
        }
        if self.record.options.must_run_alone && account.contested {
            return Some(Err(Abort::GivenUp(Ending::SharedTurn)));
        }
        let is_over = match self.record.stop {
            Some(_) => !account.has_leftovers() && !fold.is_held_by_turn(&id),
            None => account.is_done(),
        };
        if !is_over {
            if let Some(loss) = self.stopping.as_ref().and_then(|it| it.given_up.clone()) {
                return Some(Err(Abort::NotStopped(loss)));
            }
            if let Some(abort) = self.give_up_on_unverified_work(fold, cx) {
                return Some(Err(abort));
            }
            let timeout = self
                .stopping
                .as_ref()
                .zip(self.record.options.stop_timeout_ms.filter(|_| self.record.stop.is_some()));
            let is_late = timeout.is_some_and(|(stopping, ms)| cx.has_reached(stopping.since + ms));
            return is_late.then_some(Err(Abort::GivenUp(Ending::StopUnconfirmed)));
        }
        let changes_deadline = || *self.changes_deadline.get_or_insert(cx.now.uptime + LATE_CHANGES_MS);
        let changes_deadline = account.changes_may_follow().then(changes_deadline);
        if changes_deadline.is_some_and(|at| !cx.has_reached(at))
            || account.open_findings > 0
            || !self.follow_ups.is_empty()
        {
            return None;
        }
        if !session.is_current_for(&id) {
            return None;
        }
        let fold = &session.watch.fold;
        Some(Ok(judge(fold.account(&id)?, &self.record, fold.answering().any(|it| *it == id))))
    }

    /// A goal can end without a word in the log, and so can a job whose host crashed. If the host
    /// cannot list them either, the task would wait for ever.
    fn give_up_on_unverified_work(&mut self, fold: &Fold, cx: &mut Context) -> Option<Abort> {
        let account = fold.account(&self.record.id)?;
        let job = account.unverified(Feature::Jobs).filter(|_| self.record.crashed);
        let Some(loss) = account.unverified(Feature::Goals).or(job).filter(|_| !fold.is_in_a_turn()) else {
            self.unverified_since = None;
            return None;
        };
        let since = *self.unverified_since.get_or_insert(cx.now.uptime);
        let is_late = cx.has_reached(since.saturating_add(cx.rules.longest_patience_ms));
        is_late.then(|| Abort::NoEvidence(loss.cause.clone()))
    }

    /// It goes on after the ending, for whatever the task left running.
    pub(super) fn keep_limits(&mut self, session: &mut SessionOwner, cx: &mut Context) {
        let id = self.record.id.clone();
        if let Some(stop) = self.exceeded_budget(session, cx).filter(|_| self.record.stop.is_none()) {
            self.record.stop = Some(stop);
            self.saving.request();
        }
        let Some(account) = session.watch.fold.account_mut(&id) else { return };
        account.is_winding_down = self.record.stop.is_some() || self.ending().is_some();
        // A correction must not run after the turn that it was meant for has been stopped.
        let has_stale_prompt = account.ended_badly() && account.queued_ids(true).next().is_some();
        let has_work = account.has_leftovers() || session.watch.fold.controls_turn(&id);
        let now = cx.now.uptime;
        if self.record.stop.is_some() && (has_work || self.stopping.is_none()) {
            self.stopping.get_or_insert_with(|| Stopping::new(now).into()).stop_everything(&id, session, cx);
        } else if has_stale_prompt {
            self.stopping
                .get_or_insert_with(|| Stopping::new(now).into())
                .remove_queued(&id, true, session, cx);
        } else if let Some(stopping) = &mut self.stopping {
            stopping.rest();
        }
        let given_up = self.stopping.as_ref().and_then(|stopping| stopping.given_up.clone());
        if let Some((account, loss)) = session.watch.fold.account_mut(&id).zip(given_up) {
            account.add_loss(loss);
        }
        let timeout_ms = match self.approval_mode {
            ApprovalMode::Off => return,
            ApprovalMode::Deny => 0,
            ApprovalMode::Delegate => cx.rules.approval_deadline_ms,
        };
        if self.record.stop.is_none() {
            self.expiry.advance(&id, session.watch.fold.waiting(&id), timeout_ms, cx);
        }
    }

    pub(super) fn is_out_of_time(&self, cx: &mut Context) -> Option<Stop> {
        self.record
            .policy
            .max_duration_ms
            .filter(|_| self.deadline.is_some_and(|at| cx.has_reached(at)))
            .map(Stop::MaxDurationMs)
    }

    fn exceeded_budget(&self, session: &SessionOwner, cx: &mut Context) -> Option<Stop> {
        let fold = &session.watch.fold;
        let account = fold.account(&self.record.id)?;
        let is_finishing = matches!(self.phase, Phase::Working | Phase::Validating(_)) && account.is_done();
        // A budget is this task's own, and stops no turn in which someone else has a say.
        if fold.is_in_contested_turn(&self.record.id) || (is_finishing && account.contested) {
            return None;
        }
        let other = || cx.spent_allowance.or_else(|| self.is_out_of_time(cx)).filter(|_| !is_finishing);
        self.record.stop_at(account.spent).or_else(other)
    }
}
