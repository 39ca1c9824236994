//! How far a task's commands have got, what is to happen next, and the verdict so far.

use serde::{Deserialize, Serialize};

use super::requirements::Requirements;
use super::run::{End, Run, Stage};
use crate::api::{Check, CheckVerdict, is_default};
use crate::core::ids::Snapshot;
use crate::core::reports::Doubt;
use crate::core::review::apply::OwnCheck;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Gates {
    #[serde(rename = "plan")]
    pub requirements: Requirements,
    /// The check is off for this task, and is kept for its follow-ups.
    pub skips_the_check: bool,
    /// Where a task without a copy works.
    pub directory: String,
    /// It is stored before the run begins.
    pub under_way: Option<Stage>,
    pub setup: Option<Run>,
    pub before: Option<Run>,
    /// On the agent's work as it stands: one run, or a failure and its repeat.
    pub after: Vec<Run>,
    /// How many tool calls that work took. Only a further call can change it.
    pub tool_calls: usize,
    pub rounds: u8,
    /// The failure in `after` has gone back to the agent.
    pub is_sent_back: bool,
    /// The snapshot on which the round before this one failed.
    pub files_of_last_round: Option<Snapshot>,
    /// Of the rounds that failed before the present one.
    #[serde(skip_serializing_if = "is_default")]
    pub best_round: Option<Round>,
    /// The rounds are over, and the copy has been sent back to the best of them.
    #[serde(skip_serializing_if = "is_default")]
    pub goes_back: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Round {
    /// 0 is the first try.
    number: u8,
    files: Snapshot,
    /// How many tests failed or were gone.
    faults: usize,
}

pub enum Next<'a> {
    Run(Stage),
    Pass,
    Fail(Stage, &'a Run),
}

impl Gates {
    pub fn checks(&self) -> bool {
        self.requirements.checks() && !self.skips_the_check
    }

    pub fn next_before_the_agent(&self) -> Next<'_> {
        match (&self.setup, &self.before) {
            (None, _) if self.requirements.setup.is_some() => Next::Run(Stage::Setup),
            (Some(run), _) if !run.has_passed() => Next::Fail(Stage::Setup, run),
            (_, None) if self.checks() => Next::Run(Stage::Before),
            (_, Some(run)) if run.rules_the_check_out() => Next::Fail(Stage::Before, run),
            _ => Next::Pass,
        }
    }

    /// For a plan, whose steps each have their own set-up.
    pub fn next_of_the_first_run(&self) -> Next<'_> {
        match &self.before {
            Some(run) if run.rules_the_check_out() => Next::Fail(Stage::Before, run),
            _ => Next::Pass,
        }
    }

    pub fn next_after_the_agent(&self) -> Next<'_> {
        match &self.after[..] {
            _ if !self.checks() => Next::Pass,
            [.., last] if self.accepts(last) => Next::Pass,
            // A second run tells a flaky check from a broken change. One that hung is not waited for twice.
            [] | [Run { end: End::Exited(_), is_confirmed: false, .. }] => Next::Run(Stage::After),
            [.., last] => Next::Fail(Stage::After, last),
        }
    }

    pub fn accepts(&self, run: &Run) -> bool {
        run.has_passed() || (self.requirements.allows_old_failures && run.findings.is_no_worse)
    }

    /// Begins a repair round.
    pub fn send_back(&mut self) {
        let present = self.present_round();
        let is_no_worse =
            |round: &Round| self.best_round.as_ref().is_none_or(|best| round.faults <= best.faults);
        if let Some(round) = present.filter(is_no_worse) {
            self.best_round = Some(round);
        }
        self.rounds += 1;
        self.is_sent_back = true;
    }

    /// `None` if its tests cannot be counted, or if it has no change to offer.
    fn present_round(&self) -> Option<Round> {
        let run = self.after.last()?;
        let start = self.before.as_ref().and_then(|before| before.files.as_ref());
        let files = run.files.clone().filter(|files| Some(files) != start)?;
        Some(Round { number: self.rounds, files, faults: run.findings.faults? })
    }

    pub fn had_a_better_round(&self) -> bool {
        let rounds = self.best_round.as_ref().zip(self.after.last());
        let is_better = |(best, last): (&Round, &Run)| match last.findings.faults {
            Some(faults) => best.faults < faults,
            // The tests could be counted then, and now do not get that far.
            None => last.has_failed(),
        };
        !self.goes_back && rounds.is_some_and(is_better)
    }

    /// From the files of the last round to those of the best, while that is still to be done.
    pub fn way_back(&self) -> Option<(Snapshot, Snapshot)> {
        let best = self.best_round.as_ref().filter(|_| self.goes_back)?;
        let last = self.after.last()?.files.clone().filter(|files| *files != best.files)?;
        self.under_way.map(|_| (last, best.files.clone()))
    }

    /// Whether the failure in `after` may go back to the agent.
    pub fn has_a_round_left(&self) -> bool {
        let Some(last) = self.after.last() else { return false };
        let changed_nothing = last.files.is_some() && last.files == self.files_of_last_round;
        // No work of the agent's can make a report show more than its runner prints.
        let is_beyond_repair = self.requirements.allows_old_failures
            && matches!(last.findings.doubt, Some(Doubt::Unreached(_) | Doubt::Hidden(_) | Doubt::Uncounted));
        last.is_evidence()
            && !is_beyond_repair
            && !self.is_sent_back
            && !self.goes_back
            && !changed_nothing
            && self.rounds < self.requirements.most_rounds()
    }

    /// Runs say nothing of work that came after them.
    pub fn note_work(&mut self, tool_calls: usize) {
        let was_cut = self.after.last().is_some_and(|run| run.end == End::Cut);
        if std::mem::replace(&mut self.tool_calls, tool_calls) != tool_calls && !was_cut {
            let last = std::mem::take(&mut self.after).pop();
            let was_a_round = std::mem::take(&mut self.is_sent_back);
            self.files_of_last_round = last.filter(|_| was_a_round).and_then(|run| run.files);
        }
    }

    /// Ends the run that is under way, if any.
    pub fn note_run(&mut self, run: Run) {
        match self.under_way.take() {
            _ if run.end == End::Stopped => {}
            Some(Stage::Setup) => self.setup = Some(run),
            Some(Stage::Before) => self.before = Some(run),
            Some(Stage::After) => self.after.push(run),
            None => {}
        }
    }

    pub fn awaits_its_first_run(&self) -> bool {
        self.before.as_ref().is_some_and(|run| run.end == End::StillRunning)
    }

    /// Returns whether it was still awaited.
    pub fn abandon_first_run(&mut self) -> bool {
        let was_awaited = self.awaits_its_first_run();
        if was_awaited {
            self.before = Some(Run::new(End::Abandoned));
        }
        was_awaited
    }

    /// `files` is the snapshot that the task's copy now has.
    pub fn report(&self, files: Option<&Snapshot>) -> Option<Check> {
        let verdict_of =
            |run: &Run| if run.has_passed() { CheckVerdict::Passed } else { CheckVerdict::Failed };
        let last = self.after.last().filter(|run| run.is_evidence());
        let verdict = last.map(|last| match &self.after[0] {
            _ if files.is_some_and(|files| last.files.as_ref() != Some(files)) => CheckVerdict::Stale,
            first if last.has_passed() && !first.has_passed() && first.files == last.files => {
                CheckVerdict::Flaky
            }
            _ if !last.has_passed() && self.accepts(last) => CheckVerdict::NoWorse,
            _ => verdict_of(last),
        });
        let is_current = verdict != Some(CheckVerdict::Stale);
        let findings = last.filter(|_| is_current).map(|run| run.findings.clone()).unwrap_or_default();
        let is_offered =
            |best: &&Round| self.goes_back && last.is_some_and(|run| run.files.as_ref() == Some(&best.files));
        let before =
            self.before.as_ref().filter(|run| run.is_evidence() && self.requirements.check.is_some());
        let timed_out = last.is_some_and(|run| run.end == End::TimedOut);
        let protected = match last.map(|run| &run.end) {
            Some(End::Protected(paths)) => paths.clone(),
            _ => Vec::new(),
        };
        self.checks().then(|| Check {
            verdict,
            before: before.map(verdict_of),
            command: self.requirements.check.as_ref().map(|command| command.text.clone()),
            exit_code: last.and_then(Run::exit_code),
            timed_out_after_ms: timed_out.then(|| self.requirements.timeout_ms()),
            protected,
            rounds: self.rounds,
            output: last.map(|run| run.output.clone()),
            output_before: before.filter(|run| !run.has_passed()).map(|run| run.output.clone()),
            edited: last.map(|run| run.edited.clone()).unwrap_or_default(),
            rests_on: last.map(|run| run.rests_on.clone()).unwrap_or_default(),
            proof: findings.proof,
            new_tests: findings.new_tests,
            original_tests: findings.original_tests,
            inseparable: findings.inseparable,
            tests: findings.tests,
            best_round: self.best_round.as_ref().filter(is_offered).map(|best| best.number),
        })
    }

    /// A failure does not lapse when the copy changes. Only a run that passes lifts it.
    pub fn own_check(&self) -> OwnCheck {
        match self.after.last() {
            _ if !self.checks() => OwnCheck::None,
            Some(run) if self.accepts(run) => OwnCheck::Passed,
            Some(run) if run.findings.is_no_worse => OwnCheck::OldFailures,
            Some(run) if run.is_evidence() => OwnCheck::Failed,
            _ => OwnCheck::NotRun,
        }
    }
}
