//! Sends a plan, and shows each of its steps until it has ended.

use std::num::NonZeroU64;
use std::time::Instant;

use super::flags::{AnswerFlags, WorkFlags};
use super::output::progress::Progress;
use super::output::results::exit_for;
use super::prelude::*;
use crate::api::flag_values::duration;
use crate::api::params::Warned;
use crate::client::ClientError;
use crate::clock::millis;

/// How often the lines are brought up to date.
const LOOK_EVERY_MS: f64 = 1000.0;

#[derive(clap::Args)]
pub struct PlanFlags {
    /// How many agents work at once [default: 8]
    #[arg(short = 'j', long, value_name = "N")]
    jobs: Option<u8>,
    /// Print the steps in their order, and run nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the plan's id, and leave it running
    #[arg(long)]
    detach: bool,
    /// Stop waiting after this long; the plan goes on [default: wait until it ends]
    #[arg(long, alias = "timeout-ms", value_name = "TIME", value_parser = duration)]
    timeout: Option<NonZeroU64>,
    /// Its steps are always isolated
    #[arg(long = "isolate", hide = true)]
    _isolate: bool,
    #[command(flatten)]
    work: WorkFlags,
}

impl App {
    pub async fn run_plan(&self, mut steps: Vec<StepParams>, flags: &PlanFlags) -> Ran {
        for id in steps.iter_mut().filter_map(|step| step.task_id.as_mut()) {
            *id = self.task_id(id.clone()).await?;
        }
        let (work, _stdin) = flags.work.work(&[]).await?;
        let ask = AskParams {
            work,
            place: Place { location: flags.work.location.location(), ..Place::default() },
            idempotency_key: flags.work.idempotency_key.clone(),
            wait: Some(false),
            ..AskParams::default()
        };
        let params = PlanParams { steps, jobs: flags.jobs, dry_run: flags.dry_run, ..PlanParams::like(ask) };
        if flags.dry_run {
            return self
                .show::<m::Plan>(params, |plan| self.console.lines(plan.steps.iter().map(in_its_order)))
                .await;
        }
        if flags.detach {
            return self.show::<m::Plan>(params, |plan| self.print_started(plan)).await;
        }
        let started = self.client.call::<m::Plan>(&params).await?;
        self.console.pass_on(&started.warnings);
        let mut progress = Progress::default();
        let mut reply = self.attend(started.result.clone(), flags.timeout, &mut progress).await?;
        reply.result.replayed = started.result.replayed;
        self.console.stop_spinning();
        self.report(&reply, &progress, AnswerFlags { final_only: false })?;
        Ok(exit_for(&reply.result, flags.work.unattended))
    }

    async fn attend(
        &self,
        mut plan: TurnResult,
        timeout: Option<NonZeroU64>,
        progress: &mut Progress,
    ) -> Ran<Warned<TurnResult>> {
        let (task_id, began) = (plan.task_id.clone().unwrap_or_default(), Instant::now());
        self.console.resume_with(format!("tasks wait {}", self.shown_id(&task_id)));
        if !self.console.is_watched() {
            self.console.note(&format!("task {task_id}"));
        }
        let patience = WaitOptions { timeout_ms: Some(LOOK_EVERY_MS), return_on_pending: false };
        let params = TaskWaitParams { task: TaskRef::id(&task_id), patience };
        let mut shown = Vec::new();
        loop {
            self.show_steps(&plan, &mut shown);
            for item in plan.outcome.pending.iter().filter(|item| !progress.announced.contains(&item.id)) {
                self.announce(item, None);
            }
            progress.announced = plan.outcome.pending.iter().map(|item| item.id.clone()).collect();
            let reply = self
                .client
                .call::<m::WaitTask>(&params)
                .await
                .map_err(|error: ClientError| self.cut_off(error))?;
            if !reply.result.timed_out || timeout.is_some_and(|limit| millis(began.elapsed()) >= limit.get())
            {
                return Ok(reply);
            }
            plan = reply.result;
        }
    }

    /// At a terminal each step has a live line. Elsewhere a line is added whenever one moves on.
    fn show_steps(&self, plan: &TurnResult, shown: &mut Vec<String>) {
        let phase = plan.outcome.doing();
        if self.console.is_watched() {
            let mut steps: Vec<_> = plan.steps.iter().collect();
            if steps.len() > self.console.room_for_lines() {
                steps.sort_by_key(|step| {
                    ["running", "waiting"].iter().position(|it| *it == step.state()).unwrap_or(2)
                });
            }
            let width = steps.iter().map(|step| console::measure_text_width(&step.id)).max().unwrap_or(0);
            let line = |step: &PlanStep| {
                let id = console::pad_str(&step.id, width, console::Alignment::Left, None);
                format!("  {id}  {:8}  {}", step.state(), step.why.as_ref().unwrap_or(&step.title))
            };
            return self.console.spin_over(&phase, steps.into_iter().map(line).collect());
        }
        let begun = plan.steps.iter().filter(|step| step.task.is_some() || step.outcome.is_some());
        let lines: Vec<_> =
            begun.map(|step| format!("{} {}", step.id, step.state())).chain([phase]).collect();
        lines.iter().filter(|line| !shown.contains(line)).for_each(|line| self.console.note(line));
        *shown = lines;
    }
}

fn in_its_order(step: &PlanStep) -> String {
    match step.after.join(", ") {
        after if after.is_empty() => format!("{}: {}", step.id, step.title),
        after => format!("{} (after {after}): {}", step.id, step.title),
    }
}
