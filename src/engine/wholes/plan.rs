//! Carries out the actions of `core::plans`, and notes what comes of each.

use std::collections::{BTreeSet, HashSet};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::conductor::Conductor;
use super::parts::{Unstarted, why_it_failed, why_it_halts};
use crate::api::{AskParams, Reason, RpcResult, Status, TaskOptions, Work};
use crate::core::plans::{Action, Delta, Halt, Plan, StepState, wording};
use crate::core::{CopyId, Entry, Pinned, Snapshot, Whole};
use crate::engine::admission::request::Request;
use crate::ledger::Lookup;

impl Conductor {
    pub async fn run_plan(&self) -> (Status, Option<Reason>) {
        let (mut under_way, mut work) = (HashSet::new(), FuturesUnordered::new());
        let mut tidying = FuturesUnordered::new();
        while !self.look(|plan| plan.is_over) {
            let actions = self.advance();
            self.save().await;
            for action in actions.into_iter().filter(|action| under_way.insert(action.clone())) {
                work.push(async move { (Box::pin(self.perform(action.clone())).await, action) });
            }
            let ended = loop {
                tokio::select! {
                    ended = work.next() => break ended,
                    Some(()) = tidying.next() => {}
                }
            };
            let Some((gathered, action)) = ended else { break };
            under_way.remove(&action);
            if let Some(part) = gathered {
                // The steps after it do not wait for its copy to be cleared away.
                tidying.push(async move { self.hand_on(&part).await });
            }
        }
        while tidying.next().await.is_some() {}
        self.forget_the_first_run().await;
        self.conclude().await;
        let stop = self.stop();
        let (status, reason) = self.read(|record| {
            let plan = record.plan().cloned().unwrap_or_default();
            plan.ending(record.gates.as_deref(), stop)
        });
        (status, Some(reason))
    }

    pub fn look<T>(&self, read: impl FnOnce(&Plan) -> T) -> T {
        self.read(|record| read(record.plan().unwrap_or(&Plan::default())))
    }

    pub fn note<T>(&self, note: impl FnOnce(&mut Plan) -> T) -> T {
        self.change(|record, _| note(record.whole.get_or_insert_default().plan.get_or_insert_default()))
    }

    pub fn copy(&self) -> CopyId {
        self.step().unwrap_or_default().copy
    }

    fn advance(&self) -> Vec<Action> {
        let halt =
            self.stop().map(|stop| Halt { why: why_it_halts(stop), may_check: !self.stopped.is_cancelled() });
        self.change(|record, outcome| {
            let plan = record.whole.get_or_insert_default().plan.get_or_insert_default();
            halt.into_iter().for_each(|halt| plan.halt(halt));
            let actions = plan.advance();
            outcome.status = Status::Running;
            outcome.turn = 1;
            outcome.phase = Some(match actions.last() {
                Some(Action::Offer { checks: true, .. }) => "checking the merged result".into(),
                Some(Action::Repair(_)) => "repairing the merged result".into(),
                Some(Action::Try(_)) => "finding the step at fault".into(),
                _ => plan.progress(),
            });
            actions
        })
    }

    /// Returns the step whose work it has taken in, if any.
    async fn perform(&self, action: Action) -> Option<Entry> {
        match action {
            Action::RunFirst => self.run_first().await,
            Action::Run { step, from } => return self.run_step(step, from).await,
            Action::Merge { step, onto, among, versions } => {
                let merged = self.merge(step, &onto, among, versions).await;
                self.note(|plan| plan.note_merge(step, onto, merged));
            }
            Action::Offer { files, checks } => self.offer(files, checks).await,
            Action::Repair(files) => self.repair(files).await,
            Action::Try(files) => self.try_files(files).await,
        }
        None
    }

    async fn run_step(&self, at: usize, from: Snapshot) -> Option<Entry> {
        let Some(ask) = self.brief.steps.get(at).cloned() else {
            self.note(|plan| plan.steps[at].state = StepState::Failed("its prompt is gone".into()));
            return None;
        };
        let preamble = self.preamble_of(at, &ask).await;
        let pinned = Pinned { like: self.copy(), base: from.clone(), files: from.clone(), commands_of: None };
        let request = Request { pinned: Some(pinned), preamble: Some(preamble), ..Request::of(ask) };
        let part = self.run_part(&Whole::name_of_step(at), request).await;
        let state = match &part {
            Err(Unstarted::Halted(why)) => StepState::Skipped(why.clone()),
            Err(Unstarted::Refused(error)) => StepState::Failed(error.message.clone()),
            Ok(part) if part.outcome.status.is_success() => match self.gather(part).await {
                Ok(to) => StepState::Done(Delta { from, to }),
                Err(error) => StepState::Failed(error.message),
            },
            Ok(Entry { outcome, .. }) if outcome.status == Status::Aborted && outcome.turn == 0 => {
                StepState::Skipped(why_it_failed(outcome))
            }
            Ok(part) => StepState::Failed(why_it_failed(&part.outcome)),
        };
        let is_done = matches!(state, StepState::Done(_));
        if let (Ok(part), false) = (&part, is_done) {
            self.after_a_failure(part).await;
        }
        self.note(|plan| plan.steps[at].state = state);
        part.ok().filter(|_| is_done)
    }

    pub async fn after_a_failure(&self, part: &Entry) {
        if part.outcome.shows_the_account_is_unusable() {
            let why = "the model's provider has refused the key, or the balance is used up".into();
            self.note(|plan| plan.halt(Halt { why, may_check: true }));
        }
        self.stop_leftovers(part).await;
    }

    /// The files that a part has ended with.
    pub async fn gather(&self, part: &Entry) -> RpcResult<Snapshot> {
        self.stop_leftovers(part).await;
        let has_run_since = part.record.lingering || !part.outcome.background.is_empty();
        let (plan, step) = (self.copy(), part.record.step().unwrap_or_default());
        self.cx.copies.run(move |checkouts| checkouts.gather(&plan, &step, has_run_since)).await
    }

    async fn preamble_of(&self, at: usize, ask: &AskParams) -> String {
        let (ancestors, parents) = self.look(|plan| (plan.ancestors_of(at), plan.steps[at].after.clone()));
        let mut told = ancestors.clone();
        told.sort_by_key(|step| parents.contains(step));
        told.drain(..told.len().saturating_sub(wording::MOST_STEPS_TOLD));
        told.sort_unstable();
        let mut earlier = Vec::new();
        for step in told {
            earlier
                .push((self.look(|plan| plan.steps[step].title.clone()), self.last_message_of(step).await));
        }
        let gates = self
            .read(|record| record.gates.clone())
            .filter(|it| it.checks() && ask.work.options.check.is_none());
        let check = gates.and_then(|gates| gates.requirements.check).map(|command| command.text);
        wording::before_a_step(&earlier, ancestors.len(), check.as_deref())
    }

    async fn last_message_of(&self, step: usize) -> String {
        let name = Whole::name_of_step(step);
        let Some(id) = self.read(|record| Some(record.whole.as_ref()?.parts.get(&name)?.task_id.clone()))
        else {
            return String::new();
        };
        let found = self.cx.around.ledger.find(Lookup::Id(id)).await.ok().flatten();
        found.map(|entry| entry.outcome.final_text().to_string()).unwrap_or_default()
    }

    /// What any of these steps protects, an agent that works on their merge may not touch either.
    pub fn protection_of(&self, steps: &[usize]) -> Vec<String> {
        let asks = steps.iter().filter_map(|at| self.brief.steps.get(*at));
        Vec::from_iter(asks.flat_map(|ask| ask.work.options.protect.clone()).collect::<BTreeSet<_>>())
    }

    /// For an agent that works for the plan itself, with the plan's settings and limits.
    pub fn request_of_a_helper(
        &self,
        title: &str,
        text: String,
        options: TaskOptions,
        pinned: Pinned,
    ) -> Request {
        let mut ask = self.brief.ask.clone();
        let options = TaskOptions { output_schema: None, max_duration_ms: None, review: false, ..options };
        ask.work = Work { text, title: Some(title.into()), options, attachments: Vec::new(), ..ask.work };
        Request { pinned: Some(pinned), ..Request::of(ask) }
    }

    async fn conclude(&self) {
        self.note(Plan::end);
        self.save().await;
        let (steps, kept) = (self.look(Plan::report), self.look(Plan::kept));
        let mut messages = Vec::new();
        for at in 0..steps.len() {
            messages.push(self.last_message_of(at).await);
        }
        let asks = kept.into_iter().filter_map(|at| Some((steps[at].id.as_str(), self.brief.steps.get(at)?)));
        let (own, request) = (self.step().unwrap_or_default(), wording::whole_request(asks));
        let sealed = self.cx.copies.run(move |checkouts| {
            checkouts.keep_request(&own, &request)?;
            checkouts.end_gathering(&own)
        });
        let sealed = sealed.await;
        self.change(|record, outcome| {
            outcome.text = wording::summary(&steps, &messages).into();
            match sealed {
                Ok(changes) => {
                    outcome.unchanged = changes.is_empty();
                    outcome.list_changes(changes);
                }
                Err(error) => {
                    record.checkout.iter_mut().for_each(|copy| copy.problem = Some(error.message.clone()))
                }
            }
        });
    }
}
