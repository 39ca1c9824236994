//! A plan's check: on its base, on its merged result, and on beginnings of its list. And the repair of a failure.

use super::conductor::Conductor;
use crate::api::{Code, RpcResult, TaskOptions};
use crate::core::gates::{End, Gates, Next, Order, Run, Stage, output};
use crate::core::plans::{FirstRun, Halt, Offered, Plan, wording};
use crate::core::{Entry, Pinned, Record, Snapshot, Stop, TaskId};
use crate::engine::methods::checks::order_for;
use crate::text::one_line;

/// Of the output that has a step left out, this much goes into that step's line.
const FAILURE_BYTES: usize = 500;

impl Conductor {
    pub async fn order(&self, gates: &Gates, stage: Stage) -> RpcResult<Order> {
        let caller =
            self.caller().await.ok_or_else(|| Code::FORBIDDEN.error("its client has been removed"))?;
        order_for(&self.cx, &caller, &self.read(Record::clone), gates, stage).await
    }

    fn gates(&self) -> Gates {
        self.read(|record| record.gates.as_deref().cloned().unwrap_or_default())
    }

    async fn run_check(&self, gates: &Gates, stage: Stage) -> Run {
        match self.order(gates, stage).await {
            // It has a task of its own, so that it ends in good order during an unload.
            Ok(order) => {
                let running = tokio::spawn(self.cx.commands.clone().begin(order.into()));
                self.until_stopped(async { running.await.unwrap_or_else(|_| Run::new(End::Stopped)) }).await
            }
            Err(error) => Run::new(End::NotStarted(error.message)),
        }
    }

    async fn until_stopped(&self, run: impl Future<Output = Run>) -> Run {
        let mut run = std::pin::pin!(run);
        let ended = match self.stopped.run_until_cancelled(&mut run).await {
            Some(ended) => ended,
            None => {
                self.cx.commands.stop(&TaskId::new(self.id()));
                run.await
            }
        };
        self.halt_during_an_unload().await;
        ended
    }

    pub async fn run_first(&self) {
        let mut run = Run::new(End::Stopped);
        if self.look(|plan| plan.first_run == Some(FirstRun::Running)) {
            run = self.until_stopped(self.cx.commands.end_of_first_run(&TaskId::new(self.id()))).await;
        }
        // It has not begun, or an earlier run of the bridge began it.
        if run.end == End::Stopped && !self.stopped.is_cancelled() {
            run = self.run_check(&self.gates(), Stage::Before).await;
        }
        let first_run = match run.end {
            End::Stopped if self.stopped.is_cancelled() => return,
            End::StillRunning => FirstRun::Running,
            _ if run.has_passed() => FirstRun::Passed,
            _ => FirstRun::Failed,
        };
        if run.rules_the_check_out() {
            self.stop_for(Stop::CheckRuledOut);
        }
        self.change(|record, _| record.gates.get_or_insert_default().before = Some(run));
        self.note(|plan| plan.first_run = Some(first_run));
    }

    /// For a plan that ends while that run goes on.
    pub async fn forget_the_first_run(&self) {
        if self.change(|record, _| record.gates.as_mut().is_some_and(|gates| gates.abandon_first_run())) {
            let id = TaskId::new(self.id());
            self.cx.commands.stop(&id);
            self.cx.commands.end_of_first_run(&id).await;
        }
    }

    pub async fn offer(&self, files: Snapshot, checks: bool) {
        let given =
            |plan: &Plan| plan.kept().into_iter().filter_map(|at| plan.steps[at].given.clone()).collect();
        let (plan, parents, offered) = (self.copy(), self.look(given), files.clone());
        let mut gates = Gates { after: Vec::new(), ..self.gates() };
        if let Err(error) =
            self.cx.copies.run(move |checkouts| checkouts.offer(&plan, offered, parents)).await
        {
            // Its change does not have what the steps have done, so none of them may be called merged.
            self.note(|plan| plan.lose_all(&error.message));
            return self.note(|plan| plan.offer = Some((files, Offered::Unchecked)));
        }
        while checks && matches!(gates.next_after_the_agent(), Next::Run(_)) {
            match self.run_check(&gates, Stage::After).await {
                Run { end: End::Stopped, .. } => break,
                run => gates.after.push(run),
            }
        }
        let offered = match gates.after.last() {
            Some(run) if gates.accepts(run) => Offered::Accepted,
            Some(run) if run.is_evidence() => {
                self.note_failure(&files, run);
                Offered::Failed
            }
            _ => Offered::Unchecked,
        };
        self.change(|record, _| record.gates.iter_mut().for_each(|own| own.after = gates.after.clone()));
        self.note(|plan| plan.offer = Some((files, offered)));
    }

    pub async fn repair(&self, files: Snapshot) {
        let (gates, kept) = (self.gates(), self.look(Plan::kept));
        let steps: Vec<_> = kept.iter().filter_map(|at| self.brief.steps.get(*at)).collect();
        // Its first turn is the first round.
        let check_rounds = Some(gates.requirements.most_rounds().saturating_sub(1));
        let options = TaskOptions {
            check: None,
            check_rounds,
            protect: self.protection_of(&kept),
            ..self.brief.ask.work.options.clone()
        };
        let (base, commands_of) = (self.look(|plan| plan.base.clone()), Some(TaskId::new(self.id())));
        let pinned = Pinned { like: self.copy(), base, files: files.clone(), commands_of };
        let text = wording::request_to_repair(&steps, &gates);
        let request = self.request_of_a_helper("Repair the merged steps", text, options, pinned);
        let mut mended = None;
        if let Ok(part) = self.run_part("repair", request).await {
            match part.outcome.status.is_success() {
                true => mended = self.mended_by(&part, &files).await.ok().flatten(),
                false => self.after_a_failure(&part).await,
            }
            self.hand_on(&part).await;
            self.note_rounds_of(&part);
        }
        self.note(|plan| plan.note_repair(files, mended));
    }

    /// To take a step back is no repair, since the plan would still call that step merged.
    async fn mended_by(&self, repair: &Entry, merged: &Snapshot) -> RpcResult<Option<Snapshot>> {
        let (plan, merged, mended) = (self.copy(), merged.clone(), self.gather(repair).await?);
        let deltas = self.look(|plan| plan.deltas_of(&plan.kept()));
        let judged = self.cx.copies.run(move |checkouts| {
            Ok(checkouts.taken_back(&plan, &deltas, [&merged, &mended])?.is_empty().then_some(mended))
        });
        judged.await
    }

    fn note_rounds_of(&self, Entry { record: repair, outcome }: &Entry) {
        let rounds = repair.gates.as_ref().map_or(0, |gates| gates.rounds) + u8::from(outcome.turn > 0);
        let attempts = repair.whole.as_ref().map(|whole| whole.attempts.clone()).unwrap_or_default();
        self.change(|record, _| {
            record.gates.get_or_insert_default().rounds = rounds;
            record.whole.get_or_insert_default().attempts = attempts;
        });
    }

    fn note_failure(&self, files: &Snapshot, run: &Run) {
        let printed = one_line(&output::within(&run.output, FAILURE_BYTES), FAILURE_BYTES);
        self.note(|plan| plan.failures.insert(files.clone(), printed));
    }

    pub async fn try_files(&self, files: Snapshot) {
        let gates = Gates { after: Vec::new(), ..self.gates() };
        let trial = async {
            let (plan, tried) = (self.copy(), files.clone());
            let subject =
                self.cx.copies.run(move |checkouts| checkouts.subject_of_a_trial(&plan, tried)).await?;
            self.cx.commands.check_files(self.order(&gates, Stage::After).await?, subject).await
        };
        match self.stopped.run_until_cancelled(trial).await {
            Some(Ok(run)) if run.is_evidence() => {
                if !gates.accepts(&run) {
                    self.note_failure(&files, &run);
                }
                self.note(|plan| _ = plan.trials.insert(files, gates.accepts(&run)))
            }
            _ => self
                .note(|plan| plan.halt(Halt { why: "the check could not be run".into(), may_check: false })),
        }
    }
}
