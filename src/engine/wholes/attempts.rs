//! One task, tried by one session after another until its check passes.

use super::conductor::Conductor;
use super::parts::Unstarted;
use crate::api::{AskParams, Ending, Location, Outcome, Place, Reason, Status, TaskOptions, Work};
use crate::core::gates::End;
use crate::core::plans::wording;
use crate::core::{Entry, Pinned, Record, Stop, TaskId, Whole, best_attempt, may_try_again};
use crate::engine::admission::request::Request;

impl Conductor {
    pub async fn run_attempts(&self) -> (Status, Option<Reason>) {
        let most = self.brief.ask.work.options.attempts.unwrap_or(1).into();
        let mut attempts = Vec::<Entry>::new();
        while attempts.len() < most && attempts.last().is_none_or(may_try_again) {
            let request = match best_attempt(&attempts) {
                Some(best) => self.later_attempt(best),
                None => self.first_attempt(),
            };
            if let Some(last) = attempts.last() {
                self.stop_leftovers(last).await;
            }
            match self.run_part(&Whole::name_of_attempt(attempts.len() + 1), request).await {
                Ok(attempt) => attempts.push(attempt),
                Err(unstarted) if attempts.is_empty() => return self.never_started(unstarted),
                Err(_) => break,
            }
        }
        let Some(best) = best_attempt(&attempts) else { return (Status::Unknown, None) };
        self.adopt(best, &attempts).await;
        let was_cut_short =
            attempts.len() < most || attempts.last().is_some_and(|it| it.outcome.status == Status::Aborted);
        let would_go_on = may_try_again(best) || best.outcome.status == Status::Aborted;
        match self.stop().filter(|_| was_cut_short && would_go_on) {
            Some(stop) => (Status::Aborted, Some(stop.reason())),
            None => (best.outcome.status.clone(), best.outcome.reason.clone()),
        }
    }

    fn first_attempt(&self) -> Request {
        let mut ask = self.brief.ask.clone();
        // The whole keeps the time itself.
        ask.work.options = TaskOptions { max_duration_ms: None, ..ask.work.options.of_one_session() };
        Request {
            pinned: self.brief.pinned.clone(),
            preamble: self.brief.preamble.clone(),
            ..Request::of(ask)
        }
    }

    fn later_attempt(&self, best: &Entry) -> Request {
        let first = self.first_attempt();
        let gates = best.record.gates.as_deref().cloned().unwrap_or_default();
        let location =
            Location { cwd: best.record.made_for.clone(), workspace_id: None, ..first.place.location };
        let mut place = Place { isolate: true, location, ..Place::default() };
        let mut pinned = first.pinned;
        match (&mut pinned, gates.after.last()) {
            (None, _) => place.from = Some(best.record.id.clone()),
            // Only `from` remembers which protected files are still to be put back.
            (Some(Pinned { files, .. }), Some(run)) if !matches!(run.end, End::Protected(_)) => {
                run.files.iter().for_each(|best| files.clone_from(best));
            }
            (Some(_), _) => {}
        }
        let settings = first.work.settings.for_a_later_attempt(&self.brief.ask.work.options);
        let ask = AskParams { work: Work { settings, ..first.work }, place, ..AskParams::default() };
        let preamble = first.preamble.unwrap_or_default() + &wording::before_a_later_attempt(&gates);
        Request { pinned, preamble: Some(preamble), ..Request::of(ask) }
    }

    fn never_started(&self, unstarted: Unstarted) -> (Status, Option<Reason>) {
        match unstarted {
            Unstarted::Halted(_) => (Status::Aborted, Some(self.stop().unwrap_or(Stop::Cancel).reason())),
            Unstarted::Refused(error) => {
                let reason = Reason::new(Ending::Refused).with("error", serde_json::json!(error));
                self.change(|record, _| record.refusal = Some(error));
                (Status::Error, Some(reason))
            }
        }
    }

    /// The whole takes this attempt's session, copy, verdict and answer for its own.
    async fn adopt(&self, best: &Entry, all: &[Entry]) {
        self.change(|record, outcome| {
            self.show_attempt(record, outcome, &best.record, &best.outcome);
            *outcome =
                Outcome { status: outcome.status.clone(), reason: None, ..Outcome::clone(&best.outcome) };
            record.refusal = best.record.refusal.clone();
            record.spans = best.record.spans.clone();
            record.final_span = best.record.final_span.clone();
            if let Some(whole) = record.whole.as_mut().filter(|_| record.policy.attempts > Some(1)) {
                let part = |number| whole.parts.get(&Whole::name_of_attempt(number)).cloned();
                whole.attempts = (1..=all.len()).filter_map(part).collect();
            }
        });
        for other in all.iter().filter(|other| other.record.id != best.record.id) {
            self.hand_on(other).await;
        }
        let (Some(step), id) = (best.record.step(), TaskId::new(self.id())) else { return };
        if let Err(error) = self.cx.copies.run(move |checkouts| checkouts.let_join(&step, &id)).await {
            tracing::warn!(%error, "could not give a task the copy of its best attempt");
        }
    }

    pub fn show_attempt(&self, record: &mut Record, outcome: &mut Outcome, attempt: &Record, its: &Outcome) {
        record.session_id = attempt.session_id.clone();
        record.new_session = attempt.new_session.clone();
        record.directory = attempt.directory.clone();
        record.checkout = attempt.checkout.clone();
        record.gates = attempt.gates.clone();
        record.applied = attempt.applied.clone();
        record.cursor = attempt.cursor;
        let number = record.whole.as_ref().map_or(1, |whole| whole.parts.len());
        let later =
            (number > 1).then(|| format!("attempt {number} of {}", record.policy.attempts.unwrap_or(1)));
        let phases: Vec<_> = later.into_iter().chain(its.phase.clone()).collect();
        outcome.phase = Some(phases.join(", ")).filter(|phase| !phase.is_empty());
        outcome.activity = its.activity.clone();
        outcome.turn = its.turn;
    }
}
