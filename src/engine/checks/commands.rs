//! Carries out the orders for set-ups and checks, and stops them.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::isolated::Reuse;
use super::runner::{Errand, Runner};
use super::shell::Shell;
use crate::api::{Code, RpcError, RpcResult};
use crate::checkouts::{Copies, FileEdit, Subject};
use crate::core::gates::{End, Order, Run, Stage};
use crate::core::{StepRef, TaskId};
use crate::home::Home;
use crate::host::Host;
use crate::lifetime::Lifetime;

/// A first run that cannot start at all ends well within this, so its agent spends no token.
const HEAD_START: Duration = Duration::from_secs(3);

pub struct Commands {
    pub(super) runner: Runner,
    lifetime: Lifetime,
    stops: Mutex<HashMap<TaskId, CancellationToken>>,
    /// Those that go on while their agents work.
    first_runs: Mutex<HashMap<TaskId, JoinHandle<Run>>>,
}

impl Commands {
    /// An unload stops every run, and waits for it to end.
    pub fn new(host: &Host, home: Home, lifetime: Lifetime, copies: Arc<Copies>, patience_ms: u64) -> Self {
        let shell = Shell { host: host.answering_during_an_unload(), patience_ms };
        Self {
            runner: Runner::new(shell, home, copies),
            lifetime,
            stops: Mutex::default(),
            first_runs: Mutex::default(),
        }
    }

    /// For a step of a task. From the moment this returns, [`Self::stop`] reaches the run.
    pub fn begin(self: Arc<Self>, order: Box<Order>) -> impl Future<Output = Run> {
        let stop = self.lifetime.shutdown.child_token();
        self.stops.lock().insert(order.task_id.clone(), stop.clone());
        self.lifetime.workers.clone().track_future(async move {
            let run = match order.step().filter(|_| order.stage == Stage::Before) {
                Some(step) => self.first_run(&order, step, stop).await,
                None => self.carry_out(&order, &stop, Reuse::APass).await,
            };
            let run = run.unwrap_or_else(not_started);
            if run.end != End::StillRunning {
                self.stops.lock().remove(&order.task_id);
            }
            run
        })
    }

    /// The end of a first run that has been reported as still running.
    pub async fn end_of_first_run(&self, task_id: &TaskId) -> Run {
        let running = self.first_runs.lock().remove(task_id);
        let run = match running {
            Some(running) => running.await.ok(),
            None => None,
        };
        self.stops.lock().remove(task_id);
        run.unwrap_or_else(|| Run::new(End::Stopped))
    }

    pub fn stop(&self, task_id: &TaskId) {
        self.stops.lock().get(task_id).into_iter().for_each(CancellationToken::cancel);
    }

    /// A fresh run on an ended task's result. Dropping the future stops it.
    pub async fn check_again(self: &Arc<Self>, order: Order) -> RpcResult<Run> {
        let commands = self.clone();
        self.for_a_caller(|stop| async move { commands.carry_out(&order, &stop, Reuse::None).await }).await
    }

    /// A run on files that are no task's result, such as a merge. Dropping the future stops it.
    pub async fn check_files(self: &Arc<Self>, order: Order, subject: Subject) -> RpcResult<Run> {
        let commands = self.clone();
        let reuse = if order.stage == Stage::Before { Reuse::AsAFirstRun } else { Reuse::None };
        self.for_a_caller(|stop| async move { commands.on_files(&order, subject, &stop, reuse).await }).await
    }

    /// Runs the order's command on `subject`, and gives what it rewrote of those files. Dropping the future stops it.
    pub async fn rewrite(
        self: &Arc<Self>,
        order: Order,
        subject: Subject,
    ) -> RpcResult<(Run, Vec<FileEdit>)> {
        let commands = self.clone();
        let rewrite = |stop| async move {
            let project = subject.origin().to_owned();
            commands
                .runner
                .evidence_for(Errand { order: &order, project: &project, stop: &stop }, subject, Reuse::None)
                .await
        };
        self.for_a_caller(rewrite).await
    }

    /// Lets the sandbox open a new copy to commands while that is still quick.
    pub async fn grant_while_empty(&self, copy: &Path) {
        self.runner.shell.grant_while_empty(copy, &self.lifetime.shutdown).await
    }

    /// The work has a task of its own, so that it ends in good order when its caller leaves.
    async fn for_a_caller<T: Send + 'static, F>(
        &self,
        work: impl FnOnce(CancellationToken) -> F,
    ) -> RpcResult<T>
    where
        F: Future<Output = RpcResult<T>> + Send + 'static,
    {
        let stop = self.lifetime.shutdown.child_token();
        let _stop_on_leaving = stop.clone().drop_guard();
        let run = self.lifetime.workers.spawn(work(stop)).await;
        if self.lifetime.shutdown.is_cancelled() {
            return Err(RpcError::unloading());
        }
        run.map_err(|_| Code::INTERNAL.error("the bridge failed while running the check; see its log"))?
    }

    async fn carry_out(&self, order: &Order, stop: &CancellationToken, reuse: Reuse) -> RpcResult<Run> {
        let (step, directory) = (order.step(), order.directory.clone());
        let copy = step.as_ref().map(|step| step.copy.clone());
        let project = self.runner.copies.run(move |checkouts| match copy {
            Some(id) => Ok(checkouts.origin_of(&id).unwrap_or_default()),
            None => Ok(checkouts.project_of(directory.as_ref())?.to_string_lossy().into()),
        });
        let errand = Errand { order, project: &project.await?, stop };
        match step {
            None => self.runner.check_in_place(errand).await,
            Some(step) if order.stage == Stage::Setup => self.runner.set_up(errand, &step.copy).await,
            Some(step) => self.runner.check_result(errand, &step, reuse).await,
        }
    }

    async fn on_files(
        &self,
        order: &Order,
        subject: Subject,
        stop: &CancellationToken,
        reuse: Reuse,
    ) -> RpcResult<Run> {
        let project = subject.origin().to_owned();
        let errand = Errand { order, project: &project, stop };
        let (run, _) = self.runner.evidence_for(errand, subject.clone(), reuse).await?;
        match order.stage {
            Stage::After => self.runner.judge_merge(errand, run, subject).await,
            Stage::Setup | Stage::Before => Ok(Run { whole_output: None, ..run }),
        }
    }

    /// It needs only a snapshot, so the agent does not wait long for it.
    async fn first_run(
        self: &Arc<Self>,
        order: &Order,
        step: StepRef,
        stop: CancellationToken,
    ) -> RpcResult<Run> {
        let subject = self.runner.copies.run(move |checkouts| checkouts.subject_before(&step)).await?;
        let bench = self.runner.benches.of(subject.origin());
        let (commands, own_order, own_stop) = (self.clone(), order.clone(), stop.clone());
        let mut running = self.lifetime.workers.spawn(async move {
            commands
                .on_files(&own_order, subject, &own_stop, Reuse::AsAFirstRun)
                .await
                .unwrap_or_else(not_started)
        });
        tokio::select! {
            biased;
            run = &mut running => return Ok(run.unwrap_or_else(|_| Run::new(End::Stopped))),
            () = bench.pass(HEAD_START) => {}
        }
        if stop.is_cancelled() {
            return Ok(Run::new(End::Stopped));
        }
        self.first_runs.lock().insert(order.task_id.clone(), running);
        Ok(Run::new(End::StillRunning))
    }
}

fn not_started(error: RpcError) -> Run {
    Run::new(End::NotStarted(error.message))
}
