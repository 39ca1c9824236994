//! Runs set-up commands and checks, and holds each verdict and each repair round against what really ran.

use super::host::Word;
use super::journal::Invariant::{NoRunRepeated, NoWorkOutsideLimits, VerdictsHaveRuns};
use super::parties::task_number;
use super::runs::Begun;
use super::world::{Happening, World};
use crate::api::{CheckVerdict, Ending, Mode, Status, Until};
use crate::core::gates::{Command, End, Gates, Order, Requirements, Run, Stage};
use crate::core::{Answer, Entry, Prompt, Record, Reply, Snapshot};

const MOST_ROUNDS: u8 = 2;

impl World {
    pub fn give_gates(&mut self, record: &mut Record) {
        let random = &mut self.env.random;
        if !self.env.scenario.has_gates || record.mode == Mode::Steer || random.chance(25) {
            return;
        }
        let command = Command { text: "test".into(), runs_at_the_root: false };
        let requirements = Requirements {
            setup: random.chance(40).then(|| command.clone()),
            check: Some(command),
            rounds: Some(random.pick(&[0, MOST_ROUNDS, MOST_ROUNDS])),
            ..Requirements::default()
        };
        record.gates = Some(Gates { requirements, ..Gates::default() }.into());
        record.policy.until = random.pick(&[Until::Settled, Until::All]);
    }

    /// `is_answered` is false if the activation that asked for it has gone.
    pub fn run_command(&mut self, order: &Order, is_answered: bool, fails: bool) {
        let (id, number) = (&order.task_id, task_number(&order.task_id));
        let was_cut = self.tasks[number].runs.iter().any(|run| !run.was_heard);
        self.env.require(
            !was_cut,
            NoRunRepeated,
            format_args!("{id} runs a command after one was cut short"),
        );
        let goes_on = order.stage == Stage::Before && order.copy_id.is_some() && self.env.random.chance(50);
        let end = match fails {
            true => End::NotStarted("no sandbox".into()),
            false if goes_on => End::StillRunning,
            false => self.draw_an_end(order.stage),
        };
        let work = self.tool_calls_of(number, &order.session_id);
        self.tasks[number].runs.push(Begun { stage: order.stage, work, end: end.clone(), was_heard: false });
        let run = Run { files: Some(Snapshot::new(work.to_string())), ..Run::new(end) };
        if is_answered {
            let at = self.env.within(self.env.scenario.longest_step_ms);
            self.env.excuse(at);
            self.schedule(
                at,
                Happening::Reply(Reply::ToTask(id.to_string(), Answer::CommandRan(run.into()))),
            );
        }
    }

    fn draw_an_end(&mut self, stage: Stage) -> End {
        let odds_of_passing = if stage == Stage::Setup { 90 } else { 40 };
        match self.env.random.chance(odds_of_passing) {
            true => End::Exited(0),
            false if self.env.random.chance(15) => End::TimedOut,
            false => End::Exited(self.env.random.pick(&[1, 1, 1, 1, 1, 1, 1, 127])),
        }
    }

    pub fn await_first_run(&mut self, id: &str, is_answered: bool) {
        self.env.meet("an agent starts before its first run has ended");
        let run = Run::new(self.draw_an_end(Stage::Before));
        if is_answered {
            let at = self.env.within(self.env.scenario.longest_step_ms);
            self.env.excuse(at);
            self.schedule(at, Happening::Reply(Reply::ToTask(id.into(), Answer::FirstRunEnded(run.into()))));
        }
    }

    /// The reply that was planned comes now, as that of a stopped run.
    pub fn stop_command(&mut self, id: &str) {
        let is_its_reply = |happening: &Happening| matches!(happening, Happening::Reply(Reply::ToTask(to, Answer::CommandRan(_))) if to == id);
        if self.agenda.extract_if(.., |_, happening| is_its_reply(happening)).count() > 0 {
            self.env.meet("a command is stopped");
            self.tasks[task_number(id)].runs.last_mut().unwrap().end = End::Stopped;
            let (at, stopped) = (self.env.arrival(), Answer::CommandRan(Run::new(End::Stopped).into()));
            self.schedule(at, Happening::Reply(Reply::ToTask(id.into(), stopped)));
        }
    }

    /// For a prompt that the machine has just decided to send.
    pub fn check_repair(&mut self, prompt: &Prompt) {
        let Some((id, round)) = prompt.request_id.split_once(":repair-") else { return };
        let number = task_number(id);
        let (task, spent) =
            (&self.tasks[number], self.host.sessions[self.host.find(&prompt.session_id)].spent[number]);
        let is_late = task.policy.max_duration_ms.is_some_and(|limit| self.env.now >= task.at + limit.get());
        let is_outside = task.is_cancelled
            || (is_late && !(task.saw_a_jump && task.saw_a_crash))
            || task.policy.max_tokens.is_some_and(|limit| spent > limit.get())
            || round.parse::<u8>().unwrap() > MOST_ROUNDS;
        self.env.require(
            !is_outside,
            NoWorkOutsideLimits,
            format_args!("{id} gets a repair round outside its budgets"),
        );
    }

    pub fn check_verdict(&mut self, Entry { record, outcome }: &Entry) {
        let (Some(check), Some(session_id)) = (record.check(None), &record.session_id) else { return };
        let (id, number) = (&record.id, task_number(&record.id));
        let (work, runs) = (self.tool_calls_of(number, session_id), &self.tasks[number].runs);
        // A crash can take calls out of the log, and none into it.
        let on_its_files =
            runs.iter().filter(|run| run.stage == Stage::After && run.work >= work && run.was_heard);
        let passes: Vec<_> =
            on_its_files.filter(|run| run.end != End::Stopped).map(|run| run.end == End::Exited(0)).collect();
        let is_true = match check.verdict {
            Some(CheckVerdict::Passed) => passes.last() == Some(&true),
            // No simulated run has a report.
            Some(CheckVerdict::NoWorse) => false,
            Some(CheckVerdict::Flaky) => passes.ends_with(&[false, true]),
            Some(CheckVerdict::Failed | CheckVerdict::Stale) => {
                passes.contains(&false) && outcome.status != Status::Completed
            }
            None => outcome.status != Status::Completed,
        };
        let claim = format_args!("{id} is {} with {check}, and its runs gave {passes:?}", outcome.status);
        self.env.require(is_true, VerdictsHaveRuns, claim);
        self.env.meet_if(runs.iter().any(|run| !run.was_heard), "a run is cut short");
        self.env.meet_if(outcome.ending() == Some(&Ending::SetupFailed), "a set-up fails");
        self.env.meet_if(check.verdict == Some(CheckVerdict::Flaky), "a check is flaky");
        self.env.meet_if(check.verdict == Some(CheckVerdict::Failed), "a check fails for good");
        self.env.meet_if(
            outcome.status == Status::Completed && check.rounds > 0,
            "a check passes after a repair",
        );
    }

    /// Those that were made once one of its prompts had been taken, up to the end of that turn.
    fn tool_calls_of(&self, number: usize, session_id: &str) -> usize {
        let session = &self.host.sessions[self.host.find(session_id)];
        let was_prompted = |turn: u32| session.turns().any(|it| it.number == turn && it.prompted.has(number));
        let is_its_call =
            |word: &&Word| word.calls_a_tool && word.heard.has(number) && was_prompted(word.turn);
        session.words().filter(is_its_call).count()
    }
}
