//! From "accepted by the host" to the task's ending.
//!
//! After every change the loop looks at the fold afresh and does what that state calls for, so a
//! guarded call that came too late needs no retry of its own.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::control::STOP_PATIENCE;
use super::driver::{Cut, Driver, sleep_until};
use super::expiry::Deadlines;
use super::follower::Tapped;
use super::tracker::Tracker;
use super::{blocking, output};
use crate::api::{Outcome, Reason, Status};
use crate::host::calls::{Guard, Handover, Part, RemoveQueued, RestartQueue, StopSubagents};
use crate::ledger::Stop;
use crate::turns::{Stopper, fix_request_id};

/// How long the host may take to list the changed files of a turn that was cut short.
const LATE_CHANGES: Duration = Duration::from_secs(1);

struct Supervisor<'a> {
    driver: &'a Driver,
    tracker: Tracker,
    may_correct: bool,
    stopping_since: Option<Instant>,
    last_stopper: Option<Stopper>,
    /// The stop took away work that the turn's own ending does not show.
    cut_follow_ups: bool,
    last_restart: Option<(String, u32)>,
    deadlines: Deadlines,
}

impl Driver {
    /// `may_correct` allows the one corrective prompt for an invalid structured answer.
    pub async fn supervise(&self, tracker: Tracker, may_correct: bool) -> Result<Outcome, Cut> {
        self.task.state.send_modify(|state| state.fold = Some(tracker.fold.clone()));
        let mut supervisor = Supervisor {
            driver: self,
            tracker,
            may_correct,
            stopping_since: None,
            last_stopper: None,
            cut_follow_ups: false,
            last_restart: None,
            deadlines: Deadlines::default(),
        };
        supervisor.run().await
    }
}

impl Supervisor<'_> {
    async fn run(&mut self) -> Result<Outcome, Cut> {
        let Driver { task, .. } = self.driver;
        let mut saved = None;
        loop {
            self.tracker.drain().await?;
            self.pass_on_events();
            self.enforce_budgets();
            let stop = task.record(|record| record.stop);
            if stop.is_some() && self.stopping_since.is_none() {
                self.stopping_since = Some(Instant::now());
                self.tracker.fold.lock().handle_stop();
            }
            if let Some(outcome) = self.give_up()? {
                return Ok(outcome);
            }
            if self.tracker.fold.lock().is_done() {
                match Box::pin(self.conclude(stop)).await? {
                    Some(outcome) => return Ok(outcome),
                    None => continue,
                }
            }
            if stop.is_some() {
                self.stop_something().await;
            } else {
                self.restart_if_parked();
                if self.driver.respond_by_policy(&self.tracker.fold, &mut self.deadlines).await {
                    continue;
                }
            }
            // Other hosts read the ledger, so it learns of each change that they would act on.
            let standing = {
                let state = task.state.borrow();
                Some((stop, state.status(), state.pending()))
            };
            if saved != standing {
                saved = standing;
                self.driver
                    .save()
                    .await
                    .unwrap_or_else(|error| tracing::warn!(%error, "progress was not stored"));
            }
            self.driver.publish();
            let deadline = self.next_deadline();
            tokio::select! {
                delivery = self.tracker.recv() => self.tracker.apply(delivery).await?,
                () = task.nudge.notified() => {}
                () = sleep_until(deadline) => {}
            }
        }
    }

    fn pass_on_events(&mut self) {
        for (batch, own_turn) in self.tracker.folded.drain(..) {
            let spans = || self.tracker.fold.lock().spans().clone();
            self.driver.task.broadcast(|| Tapped::Batch { batch: batch.clone(), spans: spans(), own_turn });
        }
    }

    fn enforce_budgets(&self) {
        let max_tokens = self.driver.task.record(|record| record.policy.max_tokens);
        let out_of_time = self.driver.time_budget().filter(|(deadline, _)| *deadline <= Instant::now());
        let stop = {
            let fold = self.tracker.fold.lock();
            // A budget is this task's own, and stops no turn that holds someone else's input.
            if fold.in_shared_turn() || (fold.is_done() && fold.was_shared()) {
                return;
            }
            let overspent =
                max_tokens.filter(|limit| fold.usage().total() > limit.get()).map(Stop::MaxTokens);
            overspent.or(out_of_time.map(|(_, stop)| stop).filter(|_| !fold.is_done()))
        };
        if let Some(stop) = stop.filter(|_| self.stopping_since.is_none()) {
            self.driver.task.request_stop(stop);
        }
    }

    /// When protocol 2 stops waiting for a cancel to be confirmed.
    fn stop_deadline(&self) -> Option<Instant> {
        let is_desktop = self.driver.task.record(|record| record.desktop.is_some());
        self.stopping_since.filter(|_| is_desktop).map(|since| since + STOP_PATIENCE)
    }

    fn next_deadline(&self) -> Option<Instant> {
        let budget_applies = self.stopping_since.is_none() && !self.tracker.fold.lock().in_shared_turn();
        let budget = self.driver.time_budget().filter(|_| budget_applies).map(|(deadline, _)| deadline);
        let approvals = self.deadlines.next().filter(|_| self.stopping_since.is_none());
        [budget, approvals, self.stop_deadline()].into_iter().flatten().min()
    }

    /// The endings that rest on no evidence. Protocol 2 has two more of them than the other doors.
    fn give_up(&self) -> Result<Option<Outcome>, Cut> {
        let is_desktop = self.driver.task.record(|record| record.desktop.is_some());
        let stop_unconfirmed = self.stop_deadline().is_some_and(|deadline| deadline <= Instant::now());
        let fold = self.tracker.fold.lock();
        let unknown = |kind| Ok(Some(fold.progress().ended(Status::Unknown, Some(Reason::new(kind)))));
        match fold.is_done() {
            _ if is_desktop && fold.was_shared() => unknown("shared-turn"),
            false if stop_unconfirmed => unknown("stop-unconfirmed"),
            false if self.tracker.disposed => {
                Err(Cut::LostSight("DSH closed the session in mid-turn".into()))
            }
            _ => Ok(None),
        }
    }

    async fn stop_something(&mut self) {
        let stopper = self.tracker.fold.lock().next_stopper();
        let (host, session_id) = (&self.driver.engine.host, self.tracker.session_id.as_str());
        match stopper.as_ref().filter(|stopper| self.last_stopper.as_ref() != Some(stopper)) {
            Some(Stopper::CancelTurn { seen }) => host.tell(&Guard { session_id, seen: *seen }),
            // Not awaited: it wakes the parent, whose new turn this loop must be free to cancel.
            Some(Stopper::StopSubagents { parent, subagent_ids }) => {
                self.cut_follow_ups = true;
                host.tell(&StopSubagents { session_id: parent, subagent_ids });
            }
            // Awaited, so that the removal is on disk before anyone is told of it.
            Some(Stopper::RemoveQueued { message_id }) => {
                self.cut_follow_ups |= host.call(&RemoveQueued { session_id, message_id }).await.is_ok();
            }
            None => {}
        }
        self.last_stopper = stopper;
    }

    /// A cancel or an error leaves the queue behind it parked until the next prompt.
    fn restart_if_parked(&mut self) {
        let parked = self.tracker.fold.lock().parked();
        if let Some((message_id, _)) = parked.as_ref().filter(|_| parked != self.last_restart) {
            self.driver.engine.host.tell(&RestartQueue { session_id: &self.tracker.session_id, message_id });
            self.last_restart = parked;
        }
    }

    /// Returns `None` if a corrective prompt has been sent, and the task goes on.
    async fn conclude(&mut self, stop: Option<Stop>) -> Result<Option<Outcome>, Cut> {
        let deadline = Instant::now() + LATE_CHANGES;
        while self.tracker.fold.lock().changes_may_follow()
            && let Ok(delivery) = timeout_at(deadline, self.tracker.recv()).await
        {
            self.tracker.apply(delivery).await?;
        }
        let outcome = self.tracker.fold.lock().outcome();
        let stopped = self.cut_follow_ups || outcome.status == Status::Aborted;
        match (stop, self.driver.task.record(|record| record.policy.output_schema.clone())) {
            // The host's own account of a cancelled turn stands.
            (Some(Stop::Cancel), _) if outcome.status == Status::Aborted && outcome.turn > 0 => {
                Ok(Some(outcome))
            }
            (Some(stop), _) if stopped || matches!(stop, Stop::MaxTokens(_)) => {
                Ok(Some(outcome.ended(Status::Aborted, Some(stop.reason()))))
            }
            (_, Some(schema)) if outcome.status == Status::Completed => {
                self.check_output(schema, outcome).await
            }
            _ => Ok(Some(outcome)),
        }
    }

    async fn check_output(
        &mut self,
        schema: serde_json::Value,
        outcome: Outcome,
    ) -> Result<Option<Outcome>, Cut> {
        let (message, against) = (self.tracker.fold.lock().final_message().to_owned(), schema.clone());
        let violations = match blocking(move || output::check(&against, &message)).await {
            Ok(value) => return Ok(Some(Outcome { output: Some(value), ..outcome })),
            Err(violations) => violations,
        };
        let first_try = self.tracker.fold.lock().prompts_seen() < 2;
        if std::mem::take(&mut self.may_correct) && first_try && self.stopping_since.is_none() {
            let request_id = fix_request_id(&self.driver.task.id);
            let content = [Part::Text { text: output::correction(&schema, &violations) }];
            let sent =
                self.driver.engine.host.call(&self.driver.prompt(&self.tracker, &request_id, &content));
            if !matches!(sent.await, Ok(Handover::Accepted)) {
                self.tracker.resync().await?;
            }
            // If the prompt was not taken, the next pass finds the same answer and no second try.
            return Ok(None);
        }
        Ok(Some(
            outcome.ended(Status::Error, Some(Reason::new("invalid-output").with("violations", violations))),
        ))
    }
}
