//! Feeds the machine, and sees to what it asks for. Nothing is awaited while it is locked.

use std::collections::{HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::effects::EffectRunner;
use super::live_task::LiveTask;
use crate::api::{RpcResult, TaskFrame};
use crate::bounded_channel::Overflow;
use crate::clock::{millis, now_ms};
use crate::core::{Effect, Entry, Folded, Machine, NewTask, Now, Reply, Rules, Spec, TaskEvent};
use crate::engine::streams::follower::{Mailbox, News};
use crate::host::{Batch, Batches, Environment, Feed};

pub struct Runner {
    pub(super) state: Mutex<State>,
    /// Held while tasks are taken over. It says whether this process's own earlier ones have been.
    pub(super) takeover: tokio::sync::Mutex<bool>,
    effects: EffectRunner,
    runtime: Handle,
    /// There is at most one reply for each effect that is under way.
    replies: mpsc::UnboundedSender<Reply>,
    earlier_timeout: Notify,
    /// A moment, and the process's uptime at that moment.
    epoch: (Instant, u64),
}

pub(super) struct State {
    pub(super) machine: Machine,
    feed: Feed,
    pub(super) live: HashMap<String, Live>,
    /// How many of those are made of other tasks.
    pub(super) wholes: usize,
    /// By session, the tasks with a follower that wants to see other people's turns too.
    onlookers: HashMap<String, HashSet<String>>,
    gone: mpsc::UnboundedSender<Entry>,
    timeout: Option<u64>,
    is_unloaded: bool,
}

pub(super) struct Live {
    pub(super) task: Arc<LiveTask>,
    pub(super) followers: Vec<Mailbox>,
}

impl Runner {
    /// The future runs it until `shutdown`. `gone` gets each task of which nothing is left running.
    pub fn new(
        effects: EffectRunner,
        environment: &Environment,
        gone: mpsc::UnboundedSender<Entry>,
        shutdown: CancellationToken,
    ) -> (Arc<Self>, impl Future<Output = ()> + use<>) {
        let (feed, batches) = Feed::new(&effects.host);
        let (machine, live, onlookers) = (
            Machine::new(Rules::new(&effects.config, environment.is_background)),
            HashMap::new(),
            HashMap::new(),
        );
        let (replies, replied) = mpsc::unbounded_channel();
        let runner = Arc::new(Self {
            state: Mutex::new(State {
                machine,
                feed,
                live,
                wholes: 0,
                onlookers,
                gone,
                timeout: None,
                is_unloaded: false,
            }),
            effects,
            takeover: false.into(),
            runtime: Handle::current(),
            replies,
            earlier_timeout: Notify::new(),
            epoch: (Instant::now(), environment.uptime_ms),
        });
        (runner.clone(), runner.run(batches, replied, shutdown))
    }

    /// Gives the machine an input, and begins its effects.
    pub fn drive<T>(&self, input: impl FnOnce(&mut Machine, Now) -> T) -> T {
        self.change(|state, now| input(&mut state.machine, now))
    }

    pub fn inspect<T>(&self, read: impl FnOnce(&Machine) -> T) -> T {
        read(&self.state.lock().machine)
    }

    /// The task is live before it is in the ledger, or a reader there would take it for an orphan.
    pub fn add(&self, new: NewTask, follower: Option<Mailbox>) -> RpcResult<(Arc<LiveTask>, Entry)> {
        self.change(|state, now| {
            let entry = state.machine.handle_new_task(new, now)?;
            let task = LiveTask::new(&entry.record.id, false, None);
            state
                .live
                .insert(task.id.clone(), Live { task: task.clone(), followers: Vec::from_iter(follower) });
            state.note_onlookers(&task.id, entry.record.session_id.as_deref());
            Ok((task, entry))
        })
    }

    pub fn handle_recorded(&self, task_id: &str, recorded: bool) {
        self.change(|state, now| {
            if let Some(entry) = state.machine.entry(task_id).filter(|_| !recorded) {
                state.forget(entry);
            }
            state.machine.handle_recorded(task_id, recorded, now);
        });
    }

    pub fn adopt(&self, orphans: Vec<Entry>, specs: HashMap<String, Spec>) {
        self.change(|state, now| {
            for entry in &orphans {
                let ending = Some(entry.clone()).filter(|entry| !entry.outcome.status.is_open());
                let live =
                    || Live { task: LiveTask::new(&entry.record.id, true, ending), followers: Vec::new() };
                state.live.entry(entry.record.id.clone()).or_insert_with(live);
            }
            state.machine.handle_orphans(orphans, specs, now);
        });
    }

    pub fn cancel(&self, task_id: &str) -> RpcResult<()> {
        if let Some(whole) = self.live(task_id).filter(|task| task.is_a_whole()) {
            whole.update(|state| state.is_cancel_asked = true);
        }
        self.drive(|machine, now| machine.handle_cancel(task_id, now))
    }

    pub fn live(&self, task_id: &str) -> Option<Arc<LiveTask>> {
        self.state.lock().live.get(task_id).map(|live| live.task.clone())
    }

    pub fn all_live(&self) -> Vec<Arc<LiveTask>> {
        self.state.lock().live.values().map(|live| live.task.clone()).collect()
    }

    /// `None` for one that was never recorded.
    pub fn entry(&self, task: &LiveTask) -> Option<Entry> {
        self.inspect(|machine| machine.entry(&task.id)).or_else(|| {
            task.look(|task_state| task_state.ending.clone().or_else(|| task_state.whole.clone()))
        })
    }

    /// Adds a follower, who first catches up on what the fold has seen so far.
    pub fn attach(&self, task: &LiveTask, follower: Mailbox) {
        let mut state = self.state.lock();
        if let Some(live) = state.live.get_mut(&task.id).filter(|_| task.is_a_whole()) {
            task.look(|it| it.frame.clone())
                .into_iter()
                .for_each(|frame| _ = follower.send(News::Task(frame)));
            return live.followers.push(follower);
        }
        let (Some(frame), Some(spans)) = (state.machine.frame(&task.id), state.machine.spans(&task.id))
        else {
            return task.look(|task_state| {
                task_state.ending.iter().for_each(|entry| follower.catch_up(&entry.record))
            });
        };
        if let Some(session_id) = &frame.session_id {
            follower.send(News::CatchUp { session_id: session_id.clone(), spans });
            follower.send(News::Task(frame.clone()));
        }
        state.live.get_mut(&task.id).into_iter().for_each(|live| live.followers.push(follower.clone()));
        state.note_onlookers(&task.id, frame.session_id.as_deref());
    }

    pub fn now(&self) -> Now {
        Now { uptime: self.epoch.1 + millis(self.epoch.0.elapsed()), wall: now_ms() }
    }

    async fn run(
        self: Arc<Self>,
        mut batches: Batches,
        mut replies: mpsc::UnboundedReceiver<Reply>,
        shutdown: CancellationToken,
    ) {
        loop {
            let timeout = self.state.lock().timeout;
            let until = |uptime: u64| {
                self.epoch.0.checked_add(Duration::from_millis(uptime.saturating_sub(self.epoch.1)))
            };
            tokio::select! {
                // An unload makes calls fail, which the machine must not take for failures of the host.
                biased;
                () = shutdown.cancelled() => break,
                Some(()) = OptionFuture::from(timeout.and_then(until).map(sleep_until)) => self.feed(Machine::handle_timeout),
                Some(reply) = replies.recv() => {
                    // What a call caused has arrived before its reply, and must be seen first.
                    std::iter::from_fn(|| batches.try_recv()).for_each(|batch| self.handle_batch(batch));
                    self.feed(|machine, now| machine.handle_reply(reply, now));
                }
                batch = batches.recv() => self.handle_batch(batch),
                () = self.earlier_timeout.notified() => {}
            }
        }
        self.feed(Machine::handle_unload);
        self.state.lock().is_unloaded = true;
    }

    fn handle_batch(&self, batch: Result<Arc<Batch>, Overflow>) {
        self.feed(|machine, now| match batch {
            Ok(batch) => machine.handle_batch(batch, now),
            Err(Overflow) => machine.handle_lost_batches(now),
        });
    }

    fn feed(&self, input: impl FnOnce(&mut Machine, Now)) {
        if catch_unwind(AssertUnwindSafe(|| self.drive(input))).is_err() {
            tracing::error!("the task machine panicked on one input, and goes on without it");
        }
    }

    fn change<T>(&self, change: impl FnOnce(&mut State, Now) -> T) -> T {
        let state = &mut *self.state.lock();
        let value = change(state, self.now());
        while let Some(effect) = state.machine.poll_effect() {
            match effect {
                _ if state.is_unloaded => {}
                Effect::Watch(session_id) => state.feed.watch(&session_id),
                Effect::Unwatch(session_id) => state.feed.unwatch(&session_id),
                Effect::Relay(folded) => state.relay(&folded),
                Effect::Report { task_id, event } => state.report(&task_id, event),
                effect => {
                    let Some(reply) = self.effects.begin(effect) else { continue };
                    let replies = self.replies.clone();
                    self.runtime.spawn(reply.map(move |reply| drop(replies.send(reply))));
                }
            }
        }
        let (earlier, timeout) = (state.timeout, state.machine.poll_timeout());
        state.timeout = timeout;
        if timeout.is_some_and(|timeout| earlier.is_none_or(|earlier| timeout < earlier)) {
            self.earlier_timeout.notify_one();
        }
        value
    }
}

impl State {
    pub(super) fn report(&mut self, task_id: &str, event: TaskEvent) {
        let Some(live) = self.live.get_mut(task_id) else { return };
        match event {
            TaskEvent::SessionCreated(session) => {
                live.tell(|| News::Session(session.clone()));
                self.note_onlookers(task_id, Some(&session.session_id));
            }
            TaskEvent::Sending(snapshot) => live.tell(|| News::SessionPosition(snapshot.clone())),
            TaskEvent::Changed(frame) => {
                if frame.status.is_open() {
                    live.tell(|| News::Task(TaskFrame::clone(&frame)));
                }
                live.task.update(|task_state| task_state.frame = Some(frame));
            }
            TaskEvent::Corrected(id) => live.task.update(|task_state| task_state.corrections_sent.push(id)),
            TaskEvent::Ended(entry) => {
                tracing::info!(task = task_id, status = %entry.outcome.status, "task ended");
                live.followers.clear();
                live.task.update(|task_state| task_state.ending = Some(entry));
            }
            TaskEvent::Gone(entry) => {
                let _ = self.gone.send(entry.clone());
                self.forget(entry);
            }
        }
    }

    pub(super) fn forget(&mut self, entry: Entry) {
        let session_id = entry.record.session_id.clone().unwrap_or_default();
        if self
            .onlookers
            .get_mut(&session_id)
            .is_some_and(|ids| ids.remove(&entry.record.id) && ids.is_empty())
        {
            self.onlookers.remove(&session_id);
        }
        if let Some(live) = self.live.remove(&entry.record.id) {
            let ending = Some(entry).filter(|entry| !entry.outcome.status.is_open());
            live.task.update(|task_state| (task_state.ending, task_state.is_gone) = (ending, true));
        }
    }

    fn note_onlookers(&mut self, task_id: &str, session_id: Option<&str>) {
        let has_some =
            self.live.get(task_id).is_some_and(|live| live.followers.iter().any(Mailbox::wants_raw_events));
        if let Some(session_id) = session_id.filter(|_| has_some) {
            self.onlookers.entry(session_id.into()).or_default().insert(task_id.into());
        }
    }

    fn relay(&mut self, Folded { batch, answering }: &Folded) {
        let onlookers = self.onlookers.get(&batch.session_id).into_iter().flatten();
        for task_id in answering.iter().chain(onlookers.filter(|id| !answering.contains(id))) {
            let Some(live) = self.live.get_mut(task_id).filter(|live| !live.followers.is_empty()) else {
                continue;
            };
            let (spans, own_turn) =
                (self.machine.spans(task_id).unwrap_or_default(), answering.contains(task_id));
            live.tell(|| News::Batch { batch: batch.clone(), spans: spans.clone(), own_turn });
        }
    }
}

impl Live {
    fn tell(&mut self, news: impl Fn() -> News) {
        self.followers.retain(|follower| follower.send(news()));
    }
}
