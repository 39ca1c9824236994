//! A task's answer on stdout, and all else that there is to say of it on stderr.

use serde_json::json;

use super::progress::Progress;
use super::table::place_of;
use crate::api::params::Warned;
use crate::api::{Opinion, Pending, Requirement, Status, TurnResult, short_id, tokens};
use crate::cli::app::App;
use crate::cli::exit::{Exit, Ran};
use crate::cli::flags::AnswerFlags;
use crate::clock::spoken;
use crate::core::review::advice::{Trust, advise};

impl App {
    pub fn report(&self, reply: &Warned<TurnResult>, shown: &Progress, answer: AnswerFlags) -> Ran {
        let result = &reply.result;
        let text: &str = match answer.final_only {
            // The last words of a task that was cut short are narration, and must not become a commit message.
            true if !result.outcome.status.is_success() => "",
            true => &result.final_text,
            false => &result.outcome.text,
        };
        match (shown.ends_a_line, &result.outcome.output) {
            _ if shown.echoes => Ok(Exit::Success),
            _ if self.json => self.console.json(reply),
            _ if result.labels.review_of.is_some() => {
                self.console.lines(result.review.iter().flat_map(review_in_full))
            }
            (Some(ends_a_line), _) => self.console.text(if ends_a_line { "" } else { "\n" }),
            _ if shown.streams && shown.is_resumed => Ok(Exit::Success),
            (None, Some(output)) => self.console.json(output),
            (None, None) if text.is_empty() || text.ends_with('\n') => self.console.text(text),
            (None, None) => self.console.line(text),
        }?;
        self.console.pass_on(&reply.warnings);
        self.summarise(result, &shown.announced);
        Ok(Exit::Success)
    }

    pub fn print_started(&self, result: TurnResult) -> Ran {
        let id = result.task_id.unwrap_or_default();
        match self.console.width() {
            Some(_) => self.console.line(format!("started; see it with: dsh-rpc wait {}", short_id(&id))),
            None => self.console.line(id),
        }
    }

    pub fn print_status(&self, result: TurnResult) -> Ran {
        let requested = if result.cancel_requested { "  (stop requested, not yet confirmed)" } else { "" };
        let id = result.task_id.unwrap_or_default();
        let id = if self.console.width().is_some() { short_id(&id) } else { &id };
        self.console.line(format!("{id}  {}{requested}", result.outcome.status))?;
        result.outcome.lost.iter().for_each(|loss| self.console.note(&format!("lost on this DSH: {loss}")));
        Ok(Exit::Success)
    }

    /// `announced` has the ids of the approvals and questions that have been shown already.
    fn summarise(&self, result: &TurnResult, announced: &[String]) {
        let TurnResult { outcome, session_id, task_id, .. } = result;
        let note = |text: &str| self.console.note(text);
        if outcome.empty && outcome.status == Status::Completed {
            note("the answer is empty: the turn completed without any text");
        }
        if result.replayed {
            note("replayed: this is the task that the idempotency key already named");
        }
        result.notes().iter().for_each(|line| note(line));
        let repeats = result.timed_out && !self.console.is_watched();
        let is_new = |item: &&Pending| repeats || !announced.contains(&item.id);
        outcome.pending.iter().filter(is_new).for_each(|item| self.announce(item, session_id.as_deref()));
        result.failed_output().iter().for_each(|output| note(&last_lines(output)));
        outcome
            .explanation()
            .iter()
            .filter(|_| !result.resolved)
            .for_each(|why| note(&format!("reason: {why}")));
        outcome
            .reason
            .iter()
            .filter(|_| self.verbose)
            .for_each(|reason| note(&format!("reason: {}", json!(reason))));
        let id = task_id.as_deref().map(|id| self.shown_id(id));
        if let Some(id) = id.filter(|_| outcome.status.needs_verdict() && !self.client.finds_dsh_closed()) {
            note(&format!(
                "  see how far it got: dsh-rpc history {id}\n  have it go on:      dsh-rpc ask --session {id} \"Continue\"\n  or close it:        dsh-rpc tasks resolve {id} --status aborted"
            ));
        }
        if let Some((id, copy)) = id.zip(result.checkout.as_ref()) {
            copy.ignored
                .iter()
                .for_each(|path| note(&format!("ignored by git, so only in the copy: {path}")));
            if let Some(advice) = advise(result).filter(|advice| advice.is_in_a_copy) {
                let flag = if advice.has_a_session { "--session" } else { "--from" };
                let next = match advice.trust {
                    Trust::Failed | Trust::Rejected | Trust::Unfinished => {
                        format!("then discard it, or go on with: dsh-rpc ask {flag} {id} \"…\"")
                    }
                    Trust::Unverified => format!("then run its check with: dsh-rpc tasks check {id}"),
                    _ if !advice.has_a_session => format!("then: dsh-rpc tasks apply {id}"),
                    _ => "then apply or discard".into(),
                };
                note(&format!("your files are unchanged: dsh-rpc tasks diff {id}, {next}"));
            }
        }
        if let Some(opinion) = result.review.as_ref().filter(|_| result.labels.review_of.is_none()) {
            opinion.remarks().iter().for_each(|remark| note(&format!("  {remark}")));
            note(&opinion.to_string());
        }
        if let Some(line) = result.verdict_line().filter(|_| outcome.turn > 0 && !outcome.status.is_open()) {
            note(&line);
        }
        let again = match id {
            Some(id) => format!("tasks wait {id}"),
            None => format!("wait --session {}", self.shown_id(session_id.as_deref().unwrap_or_default())),
        };
        let notice = result.timed_out.then(|| format!("timed out, but the turn goes on: dsh-rpc {again}"));
        if self.console.is_watched() {
            notice.iter().for_each(|notice| note(notice));
            note(&self.last_line(result).join(" · "));
        } else {
            note(&[self.last_line(result), Vec::from_iter(notice)].concat().join(" · "));
        }
    }

    /// In a pipe it begins as it always has, for the scripts that read it.
    fn last_line(&self, result: &TurnResult) -> Vec<String> {
        let TurnResult { outcome, labels, task_id, .. } = result;
        let ms = if task_id.is_some() { labels.elapsed_ms } else { result.duration_ms };
        let task = task_id.as_ref().map(|id| format!("task {}", self.shown_id(id)));
        let cost = outcome.usage.cost.map(|cost| cost.to_string());
        let parts = if self.console.is_watched() {
            let spent = format!("{} tokens", tokens(outcome.usage.total()));
            vec![
                Some(outcome.status.to_string()),
                task,
                place_of(labels),
                Some(spoken(ms)),
                Some(spent),
                cost,
            ]
        } else {
            vec![
                Some(result.summary(ms)),
                Some(format!("{} tokens", outcome.usage.total())),
                task,
                labels.directory.clone(),
                cost,
            ]
        };
        parts.into_iter().flatten().collect()
    }
}

fn review_in_full(opinion: &Opinion) -> Vec<String> {
    let met = |Requirement { text, path, line, .. }: &Requirement| {
        Some(format!("met: {text} ({}:{})", path.as_ref()?, (*line)?))
    };
    let met = opinion.requirements.iter().filter_map(met);
    [opinion.to_string()]
        .into_iter()
        .chain(met.chain(opinion.remarks()).map(|line| format!("  {line}")))
        .collect()
}

/// The end of a command's output, set in from the notes around it.
pub fn last_lines(output: &str) -> String {
    const SHOWN: usize = 25;
    let lines: Vec<_> = output.lines().map(|line| format!("  | {line}")).collect();
    lines[lines.len().saturating_sub(SHOWN)..].join("\n")
}

pub fn exit_for(result: &TurnResult, unattended: bool) -> Exit {
    match &result.outcome {
        outcome if !outcome.status.is_success() => Exit::Failure,
        outcome if unattended && !outcome.refusals.is_empty() => Exit::Refusals,
        _ => Exit::Success,
    }
}
