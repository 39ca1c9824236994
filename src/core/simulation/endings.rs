//! Holds each ending against the truth, and against what was said of the task before.

use super::env::Env;
use super::host::{Host, Session, Word, WorkKind};
use super::journal::Invariant::*;
use super::parties::{task_id, task_number};
use super::world::{Asked, World};
use crate::api::{Outcome, Status, Until};
use crate::core::Entry;

impl World {
    /// For whatever callers can see: a report, or a row of the ledger.
    pub fn check_ending(&mut self, entry: &Entry) {
        let (id, outcome) = (&entry.record.id, &entry.outcome);
        if outcome.status.is_open() {
            return;
        }
        let Outcome { status, reason, text, shared_turn, usage, .. } = &**outcome;
        let (reason, tokens) = (reason.as_ref().map_or("", |reason| &reason.kind), usage.total());
        self.env.trace(format_args!(
            "{id} is {status} ({reason}): {text:?}, shared {shared_turn}, {tokens} tokens"
        ));
        let number = task_number(id);
        let task = &mut self.tasks[number];
        if let Some(first) = &task.ending {
            // Only the list of what is still running may change.
            let unchanged =
                Outcome { background: outcome.background.clone(), ..Outcome::clone(&first.outcome) };
            let change = format_args!("{id} changed its ending from\n{unchanged:?}\nto\n{outcome:?}");
            return self.env.require(unchanged == **outcome, NoEndingChanged, change);
        }
        task.ending = Some(entry.clone());
        let Some(session_id) = &entry.record.session_id else { return };
        let session = &self.host.sessions[self.host.find(session_id)];
        let mut ending = Ending { env: &mut self.env, host: &self.host, session, number, task, entry };
        ending.check_words();
        ending.check_status();
        ending.check_budget();
    }

    /// A task that never ran gives up its key, so a retry would be a second execution.
    pub fn check_unsent_tasks(&mut self) {
        for (number, task) in self.tasks.iter().enumerate().filter(|(it, _)| self.host.executed.has(*it)) {
            let never_ran = task.ending.as_ref().is_some_and(Entry::never_ran) && !task.lacks_a_flush;
            let claim = format_args!("t{number} ran, though its caller was told that it would not");
            self.env.require(!never_ran && !task.was_told_unsent, NoPromptSentTwice, claim);
        }
    }

    pub fn note_flush(&mut self, session_id: &str, succeeded: bool) {
        for (number, task) in self.tasks.iter_mut().enumerate().filter(|(_, task)| task.ending.is_none()) {
            let row = self.ledger.rows.get(&task_id(number));
            if row.is_some_and(|row| row.record.session_id.as_deref() == Some(session_id)) {
                task.lacks_a_flush |= !succeeded;
            }
        }
    }
}

struct Ending<'a> {
    env: &'a mut Env,
    host: &'a Host,
    session: &'a Session,
    number: usize,
    task: &'a Asked,
    entry: &'a Entry,
}

impl Ending<'_> {
    fn check_words(&mut self) {
        let Self { env, session, number, task, entry, host } = self;
        let (outcome, number) = (&entry.outcome, *number);
        let said: Vec<_> = outcome.text.split_whitespace().collect();
        let words: Vec<&Word> = session.words().filter(|word| said.contains(&word.text.as_str())).collect();
        let is_logged = words.iter().map(|word| &word.text).eq(&said);
        env.require(is_logged, StatusIsTrue, format_args!("t{number} has words that its log has not"));
        let at_handover = host.accepted.iter().find(|(id, _)| *id == entry.record.id).map(|(_, it)| it);
        for Word { text, turn, heard, addressed, preset, .. } in words {
            let had_a_part = session.turns().any(|it| it.number == *turn && it.heard.has(number));
            let is_flagged = outcome.shared_turn || !heard.has_other_than(number);
            let foreign = format_args!("t{number} has {text}, which answers {heard:?}");
            env.require(had_a_part && is_flagged, NoForeignTextUnflagged, foreign);
            let is_final = *outcome.final_text() == **text;
            let foreign = format_args!("t{number} ends with {text}, which replies to {addressed:?}");
            env.require(!is_final || addressed.has(number), NoForeignTextUnflagged, foreign);
            env.meet_if(!addressed.has(number), "a result holds a reply to someone else");
            let keeps_preset =
                Some(preset) == at_handover && (task.preset.is_none() || *preset == task.preset);
            let outside = format_args!("t{number} said {text} under {preset:?}");
            env.require(keeps_preset || !heard.has(number), NoWorkOutsideLimits, outside);
            env.meet_if(task.preset.is_some() && *turn > outcome.turn, "a preset is kept for a later turn");
        }
        let is_final = outcome.output.as_ref().is_none_or(|output| *output == *outcome.final_text());
        env.require(is_final, NoForeignTextUnflagged, format_args!("t{number} has another's output"));
    }

    fn check_status(&mut self) {
        let Self { env, host, session, number, task, entry } = self;
        let (outcome, number) = (&entry.outcome, *number);
        let mut require = |holds: bool, otherwise: &str| {
            env.require(
                holds,
                StatusIsTrue,
                format_args!("t{number} is {}, but {otherwise}", outcome.status),
            );
        };
        let mut prompted = session.turns().filter(|turn| turn.prompted.has(number)).peekable();
        let on_disk = |end: usize| task.lacks_a_flush || end <= session.flushed;
        match &outcome.status {
            Status::Unknown => require(false, "its log was there to be read"),
            Status::Interrupted => require(task.saw_a_crash, "nothing crashed"),
            Status::Completed => {
                require(prompted.peek().is_some(), "no turn took its prompt");
                for turn in prompted {
                    require(turn.ending == "completed", "its turn did not complete");
                    require(on_disk(turn.end), "its turn is not on disk");
                    let mut words = session.words().filter(|word| word.turn == turn.number);
                    let said = |word: &Word| outcome.text.split_whitespace().any(|it| it == word.text);
                    require(words.all(said), "some of its answer is missing");
                }
                let until = task.policy.until;
                let is_awaited =
                    |kind| until == Until::All || (until == Until::Settled && kind != WorkKind::Job);
                // With `settled`, a job that is not awaited can wake the agent, which may start anything.
                let is_plain =
                    until == Until::All || session.turns().all(|turn| turn.ending == "completed") && false;
                let work = host.work.iter().any(|work| work.cause.has(number) && is_awaited(work.kind));
                let subagents = host.sessions.iter().any(|it| it.serves.is_some_and(|it| it.has(number)));
                require(!is_plain || !(work || subagents), "work that it waits for goes on");
                let spent: u64 = host.sessions.iter().map(|session| session.spent[number]).sum();
                if until == Until::All && !outcome.shared_turn {
                    require(outcome.usage.total() == spent, "its tokens are miscounted");
                }
            }
            _ => {}
        }
        env.meet(match (&outcome.status, outcome.reason.as_ref().map_or("", |reason| &reason.kind)) {
            (Status::Completed, _) if outcome.output.is_some() => "a task ends with its output",
            (Status::Completed, _) if task.saw_a_crash => "a task completes in spite of a crash",
            (Status::Completed, _) => "a task completes",
            (Status::Interrupted, _) => "a task is interrupted",
            (_, "never-started") => "a task never starts",
            (_, "refused") => "a task is refused",
            (_, "discarded") => "a task is discarded",
            (_, "invalid-output") => "a task's output is invalid",
            _ => "a task fails or is stopped",
        });
    }

    fn check_budget(&mut self) {
        let Self { env, host, number, task, entry, .. } = self;
        let Some(reason) = entry.outcome.reason.as_ref().filter(|reason| reason.kind == "budget") else {
            return;
        };
        let limit = |name| reason.detail.get(name).and_then(|limit| limit.as_u64());
        if let Some(limit) = limit("maxDurationMs") {
            env.meet("a task runs out of time");
            let is_due = env.now - task.at >= limit || (task.saw_a_jump && task.saw_a_crash);
            env.require(is_due, StatusIsTrue, format_args!("t{number} ran out of time early"));
        }
        if let Some(limit) = limit("maxTokens") {
            env.meet("a task runs out of tokens");
            let in_its_turns = |session: &Session| -> u64 {
                let is_its =
                    |word: &&Word| session.turns().any(|it| it.number == word.turn && it.heard.has(*number));
                session.words().filter(is_its).map(|word| word.tokens).sum()
            };
            // A crash can lose the record of tokens that were spent.
            let is_due = host.sessions.iter().map(in_its_turns).sum::<u64>() > limit || task.saw_a_crash;
            env.require(is_due, StatusIsTrue, format_args!("t{number} ran out of tokens early"));
        }
    }
}
