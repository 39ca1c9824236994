//! How a plan and its steps stand, as a caller is told.

use super::state::{Offered, Plan, Step, StepState};
use crate::api::{Ending, PlanStep, Reason, Status, StepOutcome};
use crate::core::gates::{self, Gates, Next};
use crate::core::record::Stop;

impl Plan {
    pub fn report(&self) -> Vec<PlanStep> {
        let report = |step: &Step| {
            let (outcome, why) = match &step.state {
                StepState::Failed(why) => (Some(StepOutcome::Failed), Some(why.clone())),
                StepState::Skipped(why) => (Some(StepOutcome::Skipped), Some(why.clone())),
                StepState::LeftOut(why) => (Some(StepOutcome::LeftOut), Some(why.clone())),
                StepState::Done(work) if self.is_over && work.from == work.to => {
                    (Some(StepOutcome::Unchanged), None)
                }
                StepState::Done(_) if self.is_over => (Some(StepOutcome::Merged), None),
                StepState::Waiting | StepState::Started(_) | StepState::Done(_) => (None, None),
            };
            let after = step.after.iter().map(|parent| self.steps[*parent].id.clone()).collect();
            PlanStep { id: step.id.clone(), title: step.title.clone(), after, outcome, why, task: None }
        };
        self.steps.iter().map(report).collect()
    }

    pub fn progress(&self) -> String {
        let settled = self.steps.iter().filter(|step| step.state.is_settled()).count();
        format!("{settled} of {} steps ended", self.steps.len())
    }

    /// For a plan that is over. `stop` is its cancel, or the budget that ran out.
    pub fn ending(&self, gates: Option<&Gates>, stop: Option<Stop>) -> (Status, Reason) {
        if let Some((gates, Next::Fail(stage, run))) =
            gates.map(|gates| (gates, gates.next_of_the_first_run()))
        {
            return (Status::Error, gates::failure(&gates.requirements, stage, run));
        }
        let lost = self.steps.iter().filter(|step| step.state.is_lost()).count();
        let needs_a_pass = self.first_run.is_some()
            && self
                .offer
                .as_ref()
                .is_some_and(|(files, offered)| *files != self.base && *offered != Offered::Accepted);
        if let Some(stop) = stop.filter(|_| lost > 0 || needs_a_pass) {
            return (Status::Aborted, stop.reason());
        }
        if lost > 0 {
            let message =
                format!("{lost} of the plan's {} steps did not get into its change.", self.steps.len());
            return (Status::Error, Reason::new(Ending::Incomplete).with("message", message));
        }
        match gates.and_then(|gates| Some((gates, gates.after.last()?))) {
            _ if !needs_a_pass => (Status::Completed, Reason::new(Ending::Completed)),
            Some((gates, run)) => {
                (Status::Error, gates::failure(&gates.requirements, gates::Stage::After, run))
            }
            None => {
                (Status::Error, Reason::new(Ending::CheckFailed).with("message", "The check was not run."))
            }
        }
    }
}
