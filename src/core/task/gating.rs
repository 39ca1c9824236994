//! A task's set-up and its check: when each runs, and what follows from it.

use super::context::Context;
use super::ending::Abort;
use super::state::{CommandStep, FollowUp, Phase, Task};
use crate::api::{Outcome, Reason, Status};
use crate::core::effects::Effect;
use crate::core::gates::{self, Next, Order, Run, Stage};
use crate::core::record::{Admission, Stop};
use crate::core::session::SessionOwner;
use crate::core::turns::{Account, request_id};

impl Task {
    /// Its directory is ready. The prompt is sent once every command that comes first has run.
    pub(super) fn go_on_to_the_prompt(&mut self, session: Option<&mut SessionOwner>) {
        match self.record.gates.as_ref().map_or(Next::Pass, |gates| gates.next_before_the_agent()) {
            Next::Run(stage) => self.announce_command(stage),
            Next::Pass => {
                (self.record.admission, self.phase) = (Admission::Submitting, Phase::Announcing);
                self.saving.request();
            }
            Next::Fail(..) => {
                if let Some(abort) = self.failure_before_the_agent() {
                    self.abort(abort, session);
                }
            }
        }
    }

    pub(super) fn failure_before_the_agent(&self) -> Option<Abort> {
        let gates = self.record.gates.as_ref()?;
        let Next::Fail(stage, run) = gates.next_before_the_agent() else { return None };
        Some(Abort::Command(gates::failure(&gates.requirements, stage, run)))
    }

    /// The agent has finished, with this outcome. This is called again after each run.
    pub(super) fn pass_gates(&mut self, outcome: Outcome, session: &mut SessionOwner, cx: &mut Context) {
        let account = session.watch.fold.account(&self.record.id);
        let stop = self.reason_to_stop(account, cx);
        if let Some(reason) = self.late_failure() {
            return self.conclude(outcome.ended(Status::Error, Some(reason)), session);
        }
        let gates = self.record.gates.as_mut().filter(|_| outcome.status == Status::Completed);
        let Some((gates, account)) = gates.zip(account) else { return self.validate(outcome, session, cx) };
        gates.note_work(account.transcript.tool_calls);
        let may_repair = self.may_repair && stop.is_none() && gates.has_a_round_left();
        if may_repair && matches!(gates.next_after_the_agent(), Next::Fail(..)) {
            gates.send_back();
        }
        match (gates.next_after_the_agent(), stop) {
            (Next::Pass, _) => self.validate(outcome, session, cx),
            // The two runs would be each other's company, and the verdict needs both.
            (Next::Run(_), None) if gates.awaits_its_first_run() => self.awaits_first_run = true,
            (Next::Run(stage), None) => self.announce_command(stage),
            (Next::Run(_), Some(stop)) => {
                self.record.stop = Some(stop);
                self.conclude(outcome.ended(Status::Aborted, Some(stop.reason())), session)
            }
            (Next::Fail(_, run), _) if may_repair => {
                let text = gates::request_to_repair(gates, run, self.record.policy.output_schema.is_some());
                let request_id = repair_id(&self.record.id, gates.rounds);
                self.follow_ups.push_back(FollowUp { request_id, text, is_steer: false, delivery: None });
                self.saving.request();
                self.send_follow_up(session, cx);
            }
            // Only a private copy is ours to put back. It is checked again, so the verdict is of those files.
            (Next::Fail(stage, _), None) if self.record.checkout.is_some() && gates.had_a_better_round() => {
                gates.goes_back = true;
                self.announce_command(stage)
            }
            (Next::Fail(stage, run), _) => {
                let reason = gates::failure(&gates.requirements, stage, run);
                self.conclude(outcome.ended(Status::Error, Some(reason)), session)
            }
        }
    }

    /// Begins the announced command once the ledger knows of it, and stops it when the task is stopped.
    pub(super) fn tend_command(&mut self, session: &SessionOwner, cx: &mut Context) {
        let has_other_writers = self.has_work_in(session);
        self.record.stop = self.record.stop.or(cx.spent_allowance).or_else(|| self.is_out_of_time(cx));
        let is_before_the_agent = self.is_unsent();
        let is_unwanted = if is_before_the_agent { self.is_unwanted() } else { self.record.stop.is_some() };
        let (Phase::SettingUp(step) | Phase::Checking(step)) = &mut self.phase else { return };
        let Some(gates) = &self.record.gates else { return };
        match (*step, gates.under_way) {
            (CommandStep::Announcing, _) if is_unwanted && !is_before_the_agent => {
                self.handle_command(Run::new(gates::End::Stopped), None)
            }
            (CommandStep::Announcing, Some(stage)) if self.saving.is_done() => {
                *step = CommandStep::Running;
                let allowed = cx.rules.presets_for(self.record.options.presets.as_ref());
                let preset = self.record.applied.permission_preset.clone().filter(|_| is_before_the_agent);
                let order = Order { preset, has_other_writers, ..self.record.order(gates, stage, allowed) };
                cx.emit(Effect::RunCommand(order.into()));
            }
            (CommandStep::Running, _) if is_unwanted => {
                *step = CommandStep::Stopping;
                cx.emit(Effect::StopCommand { task_id: self.record.id.clone() });
            }
            _ => {}
        }
    }

    pub(super) fn handle_command(&mut self, run: Run, session: Option<&mut SessionOwner>) {
        let (Phase::SettingUp(_) | Phase::Checking(_), Some(gates)) = (&self.phase, &mut self.record.gates)
        else {
            return;
        };
        gates.note_run(run);
        self.saving.request();
        if self.is_unsent() { self.go_on_to_the_prompt(session) } else { self.phase = Phase::Working }
    }

    /// The end of a first run that the agent did not wait for.
    pub(super) fn handle_first_run(&mut self, run: Run, session: Option<&mut SessionOwner>) {
        let Some(gates) = self.record.gates.as_mut().filter(|gates| gates.awaits_its_first_run()) else {
            return;
        };
        let run = if run.end == gates::End::Stopped { Run::new(gates::End::Abandoned) } else { run };
        let rules_the_check_out = run.rules_the_check_out();
        gates.before = Some(run);
        self.awaits_first_run = false;
        self.saving.request();
        if !rules_the_check_out || self.record.stop.is_some() {
            return;
        }
        match self.failure_before_the_agent() {
            Some(abort) if self.is_unsent() => self.abort(abort, session),
            _ => self.record.stop = Some(Stop::CheckRuledOut),
        }
    }

    pub(super) fn abandon_first_run_if_ending(&mut self, cx: &mut Context) {
        let is_ending = matches!(
            self.phase,
            Phase::Sealing { .. } | Phase::Flushing(_) | Phase::Storing { .. } | Phase::Ended(_)
        );
        if is_ending && self.record.gates.as_mut().is_some_and(|gates| gates.abandon_first_run()) {
            cx.emit(Effect::StopCommand { task_id: self.record.id.clone() });
        }
    }

    fn late_failure(&self) -> Option<Reason> {
        let gates = self.record.gates.as_ref().filter(|_| self.record.stop == Some(Stop::CheckRuledOut))?;
        Some(gates::late_failure(&gates.requirements, gates.before.as_ref()?))
    }

    /// Leaves in the record only what is true of the task's work as it ends.
    pub(super) fn close_gates(&mut self, account: &Account) {
        let Some(gates) = &mut self.record.gates else { return };
        gates.note_work(account.transcript.tool_calls);
        let was_received = |round: &u8| account.has_received(&repair_id(&self.record.id, *round));
        gates.rounds = (1..=gates.rounds).rfind(was_received).unwrap_or(0);
    }

    fn announce_command(&mut self, stage: Stage) {
        self.record.gates.iter_mut().for_each(|gates| gates.under_way = Some(stage));
        self.saving.request();
        // A command can take minutes, which a caller who does not wait must not be kept for.
        self.is_admitted = true;
        self.phase = match stage {
            Stage::Setup | Stage::Before => Phase::SettingUp(CommandStep::Announcing),
            Stage::After => Phase::Checking(CommandStep::Announcing),
        };
    }

    /// Why nothing further may be begun for it.
    fn reason_to_stop(&self, account: Option<&Account>, cx: &mut Context) -> Option<Stop> {
        let overspent = account.and_then(|account| self.record.stop_at(account.spent));
        self.record.stop.or(overspent).or(cx.spent_allowance).or_else(|| self.is_out_of_time(cx))
    }
}

fn repair_id(task_id: &str, round: u8) -> String {
    request_id(task_id, &format!("repair-{round}"))
}
