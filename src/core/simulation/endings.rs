//! Holds each ending against the truth, and against what was said of the task before.

use super::env::Env;
use super::host::{Host, Session, Word};
use super::journal::Invariant::*;
use super::parties::{task_id, task_number};
use super::world::{Asked, World};
use crate::api::{Outcome, Status, Until};
use crate::core::Entry;
use crate::core::session::MOST_FLUSH_ATTEMPTS;

impl World {
    /// For whatever callers can see: a report, or a row of the ledger.
    pub fn check_ending(&mut self, entry: &Entry) {
        let (id, outcome) = (&entry.record.id, &entry.outcome);
        if outcome.status.is_open() {
            return;
        }
        let Outcome { status, text, shared_turn, usage, .. } = &**outcome;
        let (reason, tokens) = (reason_of(outcome), usage.total());
        self.env.trace(format_args!(
            "{id} is {status} ({reason}): {text:?}, shared {shared_turn}, {tokens} tokens"
        ));
        let number = task_number(id);
        let task = &mut self.tasks[number];
        if let Some(first) = task.ending.replace(entry.clone()) {
            let was_stored = !self.ledger.rows[id].outcome.status.is_open();
            return check_unchanged(&mut self.env, &self.host, &first, entry, was_stored);
        }
        task.was_told_unsent |= outcome.turn == 0 && !task.lacks_a_flush;
        self.check_durable(entry);
        self.check_verdict(entry);
        self.offer_for_review(entry);
        let Some(session_id) = &entry.record.session_id else { return };
        let (session, task) = (&self.host.sessions[self.host.find(session_id)], &self.tasks[number]);
        let mut ending = Ending { env: &mut self.env, host: &self.host, session, number, task, entry };
        ending.check_words();
        ending.check_status();
        ending.check_budget();
    }

    /// A task that never ran gives up its key, so a retry would be a second execution.
    pub fn check_unsent_tasks(&mut self) {
        for (number, task) in self.tasks.iter().enumerate().filter(|(it, _)| self.host.executed.has(*it)) {
            let claim = format_args!("t{number} ran, though its caller was told that it would not");
            self.env.require(!task.was_told_unsent, NoPromptSentTwice, claim);
        }
    }

    pub fn note_flush(&mut self, session_id: &str, succeeded: bool) {
        let failures = self.failed_flushes.entry(session_id.into()).or_default();
        *failures = if succeeded { 0 } else { *failures + 1 };
        let is_given_up = *failures >= MOST_FLUSH_ATTEMPTS;
        for (number, task) in self.tasks.iter_mut().enumerate().filter(|(_, task)| task.ending.is_none()) {
            let row = self.ledger.rows.get(&task_id(number));
            if row.is_some_and(|row| row.record.session_id.as_deref() == Some(session_id)) {
                task.lacks_a_flush |= is_given_up;
            }
        }
    }
}

/// Only the list of what is still running may change.
fn check_unchanged(env: &mut Env, host: &Host, first: &Entry, later: &Entry, was_stored: bool) {
    env.meet_if(!was_stored && !first.never_ran(), "an ending is reported before the ledger has it");
    // A ledger that takes no write must not keep a refusal from its caller. The next activation
    // then knows that the task did not run, but not why.
    if !was_stored && first.never_ran() && later.outcome.turn == 0 && later.outcome.status == Status::Aborted
    {
        return;
    }
    let (id, old, new) = (&first.record.id, &first.outcome, &*later.outcome);
    let has_worked_in_a_copy = first.record.checkout.is_some() && old.turn > 0;
    let claim = format_args!("{id} was told what it changed in its copy before the ledger had that");
    env.require(was_stored || !has_worked_in_a_copy, NoEndingChanged, claim);
    let is_counted_again = !was_stored && blurs_subagents(env, host);
    let usage = if is_counted_again { new.usage } else { old.usage };
    let is_same = Outcome { background: new.background.clone(), usage, ..Outcome::clone(old) } == *new;
    let (from, to) = ((&old.status, reason_of(old)), (&new.status, reason_of(new)));
    env.require(
        is_same,
        NoEndingChanged,
        format_args!("{id} went from {from:?} to {to:?}\n{old:?}\n{new:?}"),
    );
}

/// Only the wall clock says for which task a subagent that serves several was working.
fn blurs_subagents(env: &Env, host: &Host) -> bool {
    env.has_clock_jumped && host.has_reused_a_subagent
}

fn reason_of(outcome: &Outcome) -> String {
    outcome.ending().map(ToString::to_string).unwrap_or_default()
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
        // The log does not show that a subagent died between turns. If someone revives it before the
        // task is recovered, the reply to its report is taken for the task's, and can only be flagged.
        let is_blurred = outcome.shared_turn && task.saw_a_crash && host.has_reused_a_subagent;
        for Word { text, turn, heard, addressed, preset, .. } in words {
            let had_a_part = session.turns().any(|it| it.number == *turn && it.heard.has(number));
            let is_flagged = outcome.shared_turn || !heard.has_other_than(number);
            let foreign = format_args!("t{number} has {text}, which answers {heard:?}");
            env.require((had_a_part || is_blurred) && is_flagged, NoForeignTextUnflagged, foreign);
            let is_final = *outcome.final_text() == **text;
            let foreign = format_args!("t{number} ends with {text}, which replies to {addressed:?}");
            env.require(!is_final || addressed.has(number) || is_blurred, NoForeignTextUnflagged, foreign);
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
        let is_blurred = blurs_subagents(env, host);
        // A run of its subagent that an earlier crash cut short can pass for this task's.
        let may_inherit_a_crash = is_blurred && env.journal.situations.contains("the host crashes");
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
            Status::Interrupted => require(task.saw_a_crash || may_inherit_a_crash, "nothing crashed"),
            Status::Error if reason_of(outcome) == "error" => {
                let has_failed = session.turns().any(|it| it.heard.has(number) && it.ending == "error");
                require(has_failed, "no turn of its own failed");
            }
            Status::Aborted if reason_of(outcome) == "cancelled" => {
                require(task.is_cancelled, "nobody cancelled it")
            }
            Status::Completed => {
                require(prompted.peek().is_some(), "no turn took its prompt");
                for turn in prompted {
                    require(turn.ending == "completed", "its turn did not complete");
                    require(on_disk(turn.end), "its turn is not on disk");
                    // A correction can land in someone else's turn, whose earlier words stay theirs.
                    let is_its = |word: &Word| word.turn == outcome.turn || word.heard.has(number);
                    let mut words = session.words().filter(|word| word.turn == turn.number && is_its(word));
                    let said = |word: &Word| outcome.text.split_whitespace().any(|it| it == word.text);
                    require(words.all(said), "some of its answer is missing");
                }
                let until = task.policy.until;
                // With `settled`, a job that is not awaited can wake the agent, which may start anything.
                let is_awaited =
                    until == Until::All || (until == Until::Settled && !host.ran_a_job.has(number));
                let work = host.work.iter().any(|work| work.cause.has(number));
                let subagents = host.sessions.iter().any(|it| it.serves.is_some_and(|it| it.has(number)));
                let news = session.mail().any(|(.., mail)| mail.cause.has(number));
                require(!is_awaited || !(work || subagents || news), "work that it waits for goes on");
                let spent: u64 = host.sessions.iter().map(|session| session.spent[number]).sum();
                if is_awaited && !is_blurred && !outcome.shared_turn {
                    require(outcome.usage.total() == spent, "its tokens are miscounted");
                }
            }
            _ => {}
        }
        env.meet(match (&outcome.status, reason_of(outcome).as_str()) {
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
        let Some(reason) =
            entry.outcome.reason.as_ref().filter(|reason| reason.kind == crate::api::Ending::Budget)
        else {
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
            let is_unsure = task.saw_a_crash || blurs_subagents(env, host);
            let is_due = host.sessions.iter().map(in_its_turns).sum::<u64>() > limit || is_unsure;
            env.require(is_due, StatusIsTrue, format_args!("t{number} ran out of tokens early"));
        }
    }
}
