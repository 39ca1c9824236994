//! What a plan does next. Nothing else decides that.
//!
//! 1. The check runs on the base, to show that it can run at all.
//! 2. A step starts once those before it are done, from their merged work. A lost step takes the later ones with it.
//! 3. The steps that are done are merged in order, and the result is offered and checked.
//! 4. If that fails, an agent has one go at repairing it.
//! 5. If it still fails, and the base does not, halving finds a step to leave out, and it goes on from 3.

use std::collections::BTreeSet;

use super::state::{Delta, FirstRun, Offered, Plan, Step, StepState};
use crate::core::ids::Snapshot;
use crate::core::review::halving::{self, Halving};

const BREAKS_THE_CHECK: &str = "the check fails once it is merged with the steps before it";

/// Each is due until its result has been noted, and can be repeated after a crash.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    RunFirst,
    Run {
        step: usize,
        from: Snapshot,
    },
    /// `among` are the steps whose work `onto` has. The first of `versions` that merges cleanly will do.
    Merge {
        step: usize,
        onto: Snapshot,
        among: Vec<usize>,
        versions: Vec<Delta>,
    },
    /// Make these files the plan's change.
    Offer {
        files: Snapshot,
        checks: bool,
    },
    Repair(Snapshot),
    /// Run the check once on these files.
    Try(Snapshot),
}

impl Action {
    fn merged_step(&self) -> Option<usize> {
        if let Self::Merge { step, .. } = self { Some(*step) } else { None }
    }
}

/// One step, merged onto those before it.
struct Layer {
    step: usize,
    files: Snapshot,
}

enum Closing {
    Do(Action),
    LeaveOut(usize),
    /// It is over, or only waits for the first run.
    Rest,
}

impl Plan {
    /// Takes each decision that needs no action, and returns the actions that are due. None are once it is over.
    pub fn advance(&mut self) -> Vec<Action> {
        loop {
            self.pass_losses_on();
            let mut actions = self.start_steps();
            if self.may_check() && matches!(self.first_run, Some(FirstRun::Due | FirstRun::Running)) {
                actions.push(Action::RunFirst);
            }
            // What lies before the first unsettled step can be merged already. The merges that a step still
            // waits for come first, so that this one reuses what an agent resolves for them.
            let awaits_a_merge = |step: &Step| step.state == StepState::Waiting && !step.after.is_empty();
            if self.steps.iter().any(awaits_a_merge) {
                return actions;
            }
            let settled = self.steps.iter().take_while(|step| step.state.is_settled()).count();
            let mut kept = self.kept();
            kept.retain(|step| *step < settled);
            match self.stack(&kept) {
                Err(merge) => actions.push(merge),
                Ok(_) if settled < self.steps.len() => {}
                Ok(layers) => match self.close(&layers) {
                    Closing::Do(action) => actions.push(action),
                    Closing::LeaveOut(step) => {
                        self.steps[step].state = StepState::LeftOut(self.why_it_is_blamed(step, &layers));
                        continue;
                    }
                    Closing::Rest => {}
                },
            }
            return actions;
        }
    }

    /// Drops what only a plan that goes on needs.
    pub fn end(&mut self) {
        self.is_over = true;
        let kept = self.kept();
        let merges = kept.iter().flat_map(|at| self.steps[*at].merges.values());
        self.joined =
            Vec::from_iter(merges.flat_map(|merged| merged.joined.clone()).collect::<BTreeSet<_>>());
        self.trials.clear();
        self.failures.clear();
        self.steps.iter_mut().for_each(|step| step.merges.clear());
    }

    /// The plan's own check ends up as that of the other steps, so only this says what failed.
    fn why_it_is_blamed(&self, step: usize, layers: &[Layer]) -> String {
        let layer = layers.iter().find(|layer| layer.step == step);
        match layer.and_then(|layer| self.failures.get(&layer.files)) {
            Some(printed) if !printed.is_empty() => format!("{BREAKS_THE_CHECK}: {printed}"),
            _ => BREAKS_THE_CHECK.into(),
        }
    }

    fn pass_losses_on(&mut self) {
        for at in 0..self.steps.len() {
            let mut parents = self.steps[at].after.iter().map(|parent| &self.steps[*parent]);
            let lost = parents.find(|parent| parent.state.is_lost());
            let why = lost.map(|parent| format!("it comes after {}", parent.id));
            let state = &mut self.steps[at].state;
            match (&*state, why, &self.halt) {
                (StepState::Waiting, Some(why), _) => *state = StepState::Skipped(why),
                (StepState::Waiting, None, Some(halt)) => *state = StepState::Skipped(halt.why.clone()),
                (StepState::Done(_), Some(why), _) => *state = StepState::LeftOut(why),
                _ => {}
            }
        }
    }

    fn start_steps(&mut self) -> Vec<Action> {
        let running = self.steps.iter().filter(|step| matches!(step.state, StepState::Started(_))).count();
        let mut room =
            if self.first_run == Some(FirstRun::Due) { 0 } else { self.jobs.saturating_sub(running) };
        let mut actions = Vec::new();
        for at in 0..self.steps.len() {
            if room > 0 && self.is_ready(at) {
                room -= 1;
                match self.stack(&self.ancestors_of(at)) {
                    Ok(layers) => self.steps[at].state = StepState::Started(self.top_of(&layers)),
                    // One step's merges take turns, so that a later one can reuse a resolution.
                    Err(merge)
                        if actions.iter().any(|it: &Action| it.merged_step() == merge.merged_step()) => {}
                    Err(merge) => actions.push(merge),
                }
            }
            if let StepState::Started(from) = &self.steps[at].state {
                actions.push(Action::Run { step: at, from: from.clone() });
            }
        }
        actions
    }

    fn is_ready(&self, step: usize) -> bool {
        let is_done = |at: &usize| matches!(self.steps[*at].state, StepState::Done(_));
        // A task that had ended before is done from the start, even if a step before it is not.
        self.steps[step].state == StepState::Waiting
            && self.steps[step].after.iter().all(is_done)
            && self.ancestors_of(step).iter().all(is_done)
    }

    /// The error is the first merge that is still to be made.
    fn stack(&self, steps: &[usize]) -> Result<Vec<Layer>, Action> {
        let mut layers = Vec::<Layer>::new();
        for (count, &step) in steps.iter().enumerate() {
            let StepState::Done(work) = &self.steps[step].state else { continue };
            if work.from == work.to {
                continue;
            }
            let onto = self.top_of(&layers);
            layers.push(match self.steps[step].merges.get(&onto) {
                _ if work.from == onto => Layer { step, files: work.to.clone() },
                Some(merged) => Layer { step, files: merged.files.clone() },
                None => {
                    let among = steps[..count].to_vec();
                    let versions = [self.resolutions_of(step, &among), vec![work.clone()]].concat();
                    return Err(Action::Merge { step, onto, among, versions });
                }
            });
        }
        Ok(layers)
    }

    /// The step's work as an agent has already fitted it to some of these steps.
    fn resolutions_of(&self, step: usize, among: &[usize]) -> Vec<Delta> {
        let fits = |earlier: &Vec<usize>| earlier.iter().all(|step| among.contains(step));
        let resolved =
            self.steps[step].merges.iter().filter(|(_, it)| it.resolved_among.as_ref().is_some_and(fits));
        resolved.map(|(onto, merged)| Delta { from: onto.clone(), to: merged.files.clone() }).collect()
    }

    fn top_of(&self, layers: &[Layer]) -> Snapshot {
        layers.last().map_or(&self.base, |layer| &layer.files).clone()
    }

    fn close(&self, layers: &[Layer]) -> Closing {
        let merged = self.top_of(layers);
        let checks = self.may_check() && merged != self.base;
        if checks && matches!(self.first_run, Some(FirstRun::Due | FirstRun::Running)) {
            return Closing::Rest;
        }
        let repair = self.repair.as_ref().filter(|repair| repair.of == merged);
        let files = repair.and_then(|repair| repair.mended.clone()).unwrap_or_else(|| merged.clone());
        match &self.offer {
            Some((offered, Offered::Failed)) if *offered == files && checks => {}
            Some((offered, _)) if *offered == files => return Closing::Rest,
            _ => return Closing::Do(Action::Offer { files, checks }),
        }
        if self.may_repair && self.repair.is_none() && self.halt.is_none() {
            return Closing::Do(Action::Repair(merged));
        }
        // No step is at fault for a check that fails without any.
        if self.first_run == Some(FirstRun::Failed) && !self.allows_old_failures {
            return Closing::Rest;
        }
        match halving::next(layers.len(), |count| self.trials.get(&layers[count - 1].files).copied()) {
            Halving::Try(count) => Closing::Do(Action::Try(layers[count - 1].files.clone())),
            Halving::Blame(at) => match self.untried_sequel(layers, at) {
                Some(files) => Closing::Do(Action::Try(files)),
                None => Closing::LeaveOut(layers[at].step),
            },
        }
    }

    /// A step may fail until those after it complete its work. So before it is blamed, the check is tried
    /// with the first of them, and with the last that does not end the list.
    fn untried_sequel(&self, layers: &[Layer], at: usize) -> Option<Snapshot> {
        let later = &layers[at + 1..(layers.len() - 1).max(at + 1)];
        let mut sequels =
            later.iter().filter(|layer| self.ancestors_of(layer.step).contains(&layers[at].step));
        let ends = [sequels.next(), sequels.next_back()].into_iter().flatten();
        ends.map(|layer| layer.files.clone()).find(|files| !self.trials.contains_key(files))
    }
}
