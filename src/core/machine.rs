//! All of one activation's tasks and sessions. It routes each input, and lets them act until none has more to do.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use super::effects::{Answer, Effect, Fetched, Reply, TaskEvent};
use super::meter::Meter;
use super::record::{Admission, Correction, Entry, Record, Spec, Stop};
use super::rules::{Now, Rules};
use super::scheduler::{Demand, Scheduler};
use super::session::{SessionOwner, Word};
use super::session_watch::{SessionWatch, WatchOutput};
use super::task::{Context, Load, Task, settings_on_a_steer};
use super::timers::Timers;
use super::turns::{Fold, Spans, Waiting};
use crate::api::{Code, Mode, RpcResult, TaskFrame, Usage};
use crate::config::ApprovalMode;
use crate::host::Batch;
use crate::host::calls::Start;

pub struct NewTask {
    pub record: Record,
    pub spec: Spec,
    /// It may wait in line for the session's slot.
    pub may_queue: bool,
    /// An ask waits for it, and keeps the slot until [`Machine::handle_abandon`].
    pub has_waiting_call: bool,
    pub session_is_running: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Sleeper {
    Task(String),
    Session(String),
}

/// After any `handle_*` call, drain [`Machine::poll_effect`], and arrange for
/// [`Machine::handle_timeout`] to be called at [`Machine::poll_timeout`].
pub struct Machine {
    rules: Rules,
    now: Now,
    tasks: BTreeMap<String, Box<Task>>,
    sessions: BTreeMap<String, Box<SessionOwner>>,
    /// The owner that watches each session or subagent.
    routes: HashMap<String, String>,
    watches_opened: u64,
    load: Load,
    scheduler: Scheduler,
    meter: Meter,
    /// Their allowance has run out since the machine last came to rest.
    newly_overspent: Vec<String>,
    tasks_taken: u64,
    /// They have asked for a permit since the machine last came to rest.
    newly_waiting: Vec<String>,
    timers: Timers<Sleeper>,
    stirred_sessions: BTreeSet<String>,
    effects: VecDeque<Effect>,
}

impl Machine {
    pub fn new(rules: Rules) -> Self {
        let (now, tasks, sessions, routes, load, timers, stirred_sessions, effects) = Default::default();
        Self {
            rules,
            now,
            tasks,
            sessions,
            routes,
            watches_opened: 0,
            load,
            scheduler: Scheduler::default(),
            meter: Meter::default(),
            newly_overspent: Vec::new(),
            tasks_taken: 0,
            newly_waiting: Vec::new(),
            timers,
            stirred_sessions,
            effects,
        }
    }

    /// Takes a task in, if there is room. Record the entry that it returns, then call [`Self::handle_recorded`].
    pub fn handle_new_task(&mut self, new: NewTask, now: Now) -> RpcResult<Entry> {
        self.now = now;
        let NewTask { record, spec, may_queue, has_waiting_call, session_is_running } = new;
        let task = Task::new(record, spec, has_waiting_call, &self.rules, now);
        let (id, session_id) = (task.record.id.clone(), task.record.session_id.clone());
        if self.tasks.contains_key(&id) {
            return Err(Code::BUSY.error("a task with this id is being recorded"));
        }
        if session_is_running && task.has_settings() && task.record.mode == Mode::Steer {
            return Err(settings_on_a_steer().with(|data| data.session_id = session_id));
        }
        let holder = session_id.as_ref().and_then(|id| self.sessions.get(id)?.slot.front());
        if let Some(holder) = holder.filter(|_| task.takes_slot() && !may_queue) {
            let message =
                "another ask holds this session; wait for it, pass `queue: true`, or use another session";
            return Err(Code::BUSY.error(message).about_task(holder, session_id.as_deref()));
        }
        let entry = task.entry(None);
        self.insert(task, Start::LastQuietPoint, session_is_running);
        let room = self.check_room(self.is_held(&id));
        if room.is_err() {
            self.remove(&id);
        }
        self.run();
        room.map(|()| entry)
    }

    /// A task that the ledger did not take is forgotten, as if it had never been.
    pub fn handle_recorded(&mut self, task_id: &str, recorded: bool, now: Now) {
        self.now = now;
        if recorded {
            self.change(task_id, |task, _, cx| task.handle_recorded(cx));
        } else {
            self.remove(task_id);
        }
        self.run();
    }

    /// Takes up tasks that an earlier activation left. Each session's log is read once for all of them.
    /// `specs` has those of the durable ones, by task id.
    pub fn handle_orphans(&mut self, mut entries: Vec<Entry>, mut specs: HashMap<String, Spec>, now: Now) {
        self.now = now;
        entries.retain(|entry| !self.tasks.contains_key(&entry.record.id));
        // The sort is stable, so those of one millisecond stay in the ledger's order.
        entries.sort_by_key(|entry| entry.record.created_at);
        let mut starts = HashMap::new();
        for Record { id, session_id, from_seq, crashed, .. } in entries.iter().map(|entry| &*entry.record) {
            let start = (*from_seq, id.clone(), *crashed);
            let earliest = starts.entry(session_id.clone()).or_insert_with(|| start.clone());
            if start.0 < earliest.0 {
                *earliest = start;
            }
        }
        let mut ids = Vec::new();
        for entry in entries {
            let (id, session_id) = (entry.record.id.clone(), entry.record.session_id.clone());
            let reopens = starts.remove(&session_id).zip(session_id);
            let from = reopens.as_ref().map_or(entry.record.from_seq, |((from, ..), _)| *from);
            reopens.iter().for_each(|(_, session_id)| self.read_from(session_id, from));
            self.insert(Task::recovered(entry, specs.remove(&id), &self.rules, now), Start::Seq(from), false);
            if let Some(((_, earliest, true), session_id)) = reopens {
                self.sessions
                    .get_mut(&session_id)
                    .into_iter()
                    .for_each(|it| it.watch.trust_start_only_with(&earliest));
            }
            ids.push(id);
        }
        ids.iter().for_each(|id| self.stir(id));
        self.run();
    }

    /// Takes in what the ledger has of a scope's tasks of one day. Returns the tokens of all of them.
    pub fn handle_spending(&mut self, day: &str, scope: &str, tasks: &[(String, u64)]) -> u64 {
        tasks.iter().for_each(|(task_id, tokens)| self.meter.note(day, scope, task_id, *tokens));
        self.meter.total(day, scope)
    }

    /// The ask that was waiting for the task has left. Returns true if the task will never be sent.
    pub fn handle_abandon(&mut self, task_id: &str, now: Now) -> bool {
        self.now = now;
        let is_unsent = self.change(task_id, |task, _, _| task.handle_abandon());
        self.run();
        is_unsent.unwrap_or(false)
    }

    pub fn handle_cancel(&mut self, task_id: &str, now: Now) -> RpcResult<()> {
        self.now = now;
        let Some((task, fold)) = self.task(task_id) else { return Ok(()) };
        if task.ending().is_none() && fold.is_some_and(|fold| fold.is_in_contested_turn(task_id)) {
            let message =
                "this turn also holds someone else's input; stop it in DSH, or with `dsh.sessions.cancel`";
            let session_id = task.record.session_id.as_deref();
            return Err(Code::BUSY
                .error(message)
                .of_kind("task/shared-turn")
                .about_task(task_id, session_id));
        }
        self.change(task_id, |task, _, _| task.handle_cancel());
        self.run();
        Ok(())
    }

    /// Returns false if it comes too late.
    pub fn handle_correction(&mut self, task_id: &str, correction: Correction, now: Now) -> bool {
        self.now = now;
        let is_taken = self.change(task_id, |task, _, _| task.handle_correction(correction));
        self.run();
        is_taken.unwrap_or(false)
    }

    pub fn handle_verdict(&mut self, verdict: Entry, now: Now) {
        self.now = now;
        self.change(&verdict.record.id.clone(), |task, _, _| task.handle_verdict(verdict));
        self.run();
    }

    pub fn handle_batch(&mut self, batch: Arc<Batch>, now: Now) {
        self.now = now;
        if let Some(session) = self.routes.get(&batch.session_id).and_then(|id| self.sessions.get_mut(id)) {
            session.watch.handle_batch(batch, now.uptime);
            self.stirred_sessions.insert(session.id.clone());
        }
        self.run();
    }

    /// Some batches, of whichever sessions, were dropped.
    pub fn handle_lost_batches(&mut self, now: Now) {
        self.now = now;
        self.sessions.values_mut().for_each(|session| session.watch.read_everything_again());
        self.stirred_sessions.extend(self.sessions.keys().cloned());
        self.run();
    }

    pub fn handle_reply(&mut self, reply: Reply, now: Now) {
        self.now = now;
        match reply {
            Reply::ToTask(task_id, answer) => self.handle_answer(&task_id, answer),
            Reply::Fetched { session_id, watch, fetched } => self.handle_fetched(session_id, watch, fetched),
            Reply::Flushed { session_id, succeeded } => {
                let words =
                    self.sessions.get_mut(&session_id).map(|it| it.handle_flushed(succeeded, now.uptime));
                self.tell(words.unwrap_or_default());
                self.stirred_sessions.insert(session_id);
            }
        }
        self.run();
    }

    pub fn handle_timeout(&mut self, now: Now) {
        self.now = now;
        for sleeper in self.timers.take_due(now.uptime) {
            match sleeper {
                Sleeper::Task(id) => self.stir(&id),
                Sleeper::Session(id) => _ = self.stirred_sessions.insert(id),
            }
        }
        self.run();
    }

    /// The last input. Only the saves among its effects need be carried out.
    pub fn handle_unload(&mut self, now: Now) {
        let mut cx = Context {
            now,
            rules: &self.rules,
            effects: &mut self.effects,
            wake_at: None,
            spent_allowance: None,
        };
        self.tasks.values_mut().for_each(|task| task.handle_unload(&mut cx));
    }

    pub fn poll_effect(&mut self) -> Option<Effect> {
        self.effects.pop_front()
    }

    /// The uptime at which something is due.
    pub fn poll_timeout(&self) -> Option<u64> {
        self.timers.next()
    }

    pub fn entry(&self, task_id: &str) -> Option<Entry> {
        self.task(task_id).map(|(task, fold)| task.entry(fold))
    }

    pub fn frame(&self, task_id: &str) -> Option<TaskFrame> {
        self.task(task_id).map(|(task, fold)| task.frame(fold))
    }

    pub fn spans(&self, task_id: &str) -> Option<Spans> {
        let (task, fold) = self.task(task_id)?;
        let account = fold.and_then(|fold| fold.account(task_id));
        Some(account.map_or(&task.record.spans, |account| &account.spans).clone())
    }

    pub fn queue_position(&self, task_id: &str) -> Option<usize> {
        self.scheduler.position(&self.tasks.get(task_id)?.ticket())
    }

    pub fn open_tasks(&self) -> usize {
        self.load.open
    }

    pub fn is_held(&self, task_id: &str) -> bool {
        self.tasks.get(task_id).is_some_and(|task| task.is_held())
    }

    /// What the task waits for, each with whether a caller may respond to it.
    pub fn waiting(&self, task_id: &str) -> Vec<(Waiting, bool)> {
        let Some((task, Some(fold))) = self.task(task_id) else { return Vec::new() };
        let is_delegated = task.approval_mode() == ApprovalMode::Delegate;
        let judge = |item: Waiting| {
            let may_respond = is_delegated && !item.contested;
            (item, may_respond)
        };
        fold.waiting(task_id).into_iter().map(judge).collect()
    }

    fn task(&self, id: &str) -> Option<(&Task, Option<&Fold>)> {
        let task = self.tasks.get(id)?;
        let session = task.record.session_id.as_ref().and_then(|id| self.sessions.get(id));
        Some((task, session.filter(|it| it.watch.is_open()).map(|session| &session.watch.fold)))
    }

    fn check_room(&self, is_held: bool) -> RpcResult<()> {
        let Rules { most_open, most_held, most_unsent_bytes, .. } = self.rules;
        let later = "retry later, or raise `maxSessions`";
        let (message, limit) = if self.load.unsent_bytes > most_unsent_bytes {
            ("too many prompts and attachments are waiting to be sent; retry later".into(), most_unsent_bytes)
        } else if self.load.open > most_open {
            (format!("{most_open} tasks have not ended; {later}"), most_open)
        } else if is_held && self.load.held > most_held {
            (format!("{most_held} tasks are already held in the bridge; {later}"), most_held)
        } else {
            return Ok(());
        };
        Err(Code::BUSY.error(message).over_limit(limit))
    }

    fn insert(&mut self, mut task: Task, start: Start, session_is_running: bool) {
        if let Some(session_id) = task.record.session_id.clone() {
            task.join(self.owner_of(&session_id, start), session_is_running);
        }
        if task.number == 0 {
            self.tasks_taken += 1;
            task.number = self.tasks_taken;
        }
        self.scheduler.set(task.ticket(), task.demand());
        self.load.add(task.load());
        self.tasks.insert(task.record.id.clone(), task.into());
    }

    fn remove(&mut self, task_id: &str) {
        let Some(task) = self.tasks.remove(task_id) else { return };
        self.load.subtract(task.load());
        self.scheduler.set(task.ticket(), Demand::Nothing);
        self.timers.set(Sleeper::Task(task_id.into()), None);
        if let Some(session) = task.record.session_id.as_ref().and_then(|id| self.sessions.get_mut(id)) {
            session.forget(task_id);
            self.stirred_sessions.insert(session.id.clone());
        }
    }

    fn owner_of(&mut self, session_id: &str, start: Start) -> &mut SessionOwner {
        self.stirred_sessions.insert(session_id.into());
        self.sessions.entry(session_id.into()).or_insert_with(|| {
            self.watches_opened += 1;
            let watch = SessionWatch::open(session_id, Fold::new(session_id), start, self.now.uptime);
            SessionOwner::new(session_id, watch, self.watches_opened).into()
        })
    }

    /// A session that already has an owner is folded again, from early enough for all of its tasks.
    fn read_from(&mut self, session_id: &str, from: i64) {
        let Some(session) = self.sessions.get_mut(session_id) else { return };
        let records = session.tasks.iter().filter_map(|id| Some(&self.tasks.get(id)?.record));
        let sent = records.filter(|record| record.admission != Admission::Pending);
        let from = sent.map(|record| record.from_seq).fold(from, i64::min);
        let watch =
            SessionWatch::open(session_id, session.watch.fold.blank(), Start::Seq(from), self.now.uptime);
        for id in std::mem::replace(&mut session.watch, watch).watched().filter(|id| *id != session_id) {
            self.routes.remove(id);
            self.effects.push_back(Effect::Unwatch(id.clone()));
        }
        self.watches_opened += 1;
        session.watch_number = self.watches_opened;
    }

    fn handle_answer(&mut self, task_id: &str, answer: Answer) {
        let has_new_session = matches!(answer, Answer::SessionCreated(Ok(_)));
        self.apply(task_id, |task, session, cx| task.handle_answer(answer, session, cx));
        if let Some(task) = self.tasks.remove(task_id) {
            if has_new_session {
                self.load.subtract(task.load());
                self.insert(*task, Start::LastQuietPoint, false);
            } else {
                self.tasks.insert(task_id.into(), task);
            }
        }
        self.stir(task_id);
    }

    fn handle_fetched(&mut self, session_id: String, watch: u64, fetched: Fetched) {
        let Some(session) = self.sessions.get_mut(&session_id).filter(|it| it.watch_number == watch) else {
            return;
        };
        let has_failed = matches!(fetched, Fetched::Log(Err(_)));
        session.watch.handle_fetched(fetched, self.now.uptime);
        if has_failed {
            session.tasks.clone().iter().for_each(|id| self.stir(id));
        }
        self.stirred_sessions.insert(session_id);
    }

    fn apply<T>(
        &mut self,
        id: &str,
        act: impl FnOnce(&mut Task, Option<&mut SessionOwner>, &mut Context) -> T,
    ) -> Option<T> {
        let spent_allowance = self.read_meter(id);
        let task = self.tasks.get_mut(id)?;
        let session = task.record.session_id.as_ref().and_then(|id| self.sessions.get_mut(id));
        self.stirred_sessions.extend(task.record.session_id.clone());
        let mut cx = Context {
            now: self.now,
            rules: &self.rules,
            effects: &mut self.effects,
            wake_at: None,
            spent_allowance,
        };
        self.load.subtract(task.load());
        let demand = task.demand();
        let value = act(task, session.map(|session| &mut **session), &mut cx);
        if task.demand() != demand {
            self.scheduler.set(task.ticket(), task.demand());
            self.newly_waiting.extend((task.demand() == Demand::Waiting).then(|| id.into()));
        }
        self.load.add(task.load());
        Some(value)
    }

    /// Notes what a task has spent, and returns the stop that its allowance calls for.
    fn read_meter(&mut self, id: &str) -> Option<Stop> {
        let record = &self.tasks.get(id)?.record;
        let day = &record.options.allowance.as_ref()?.day;
        let account = self.task(id)?.1.and_then(|fold| fold.account(id));
        let tokens = account.map_or(0, |account| account.spending.values().map(Usage::total).sum());
        let was_spent = self.meter.stop_for(record).is_some();
        self.meter.note(day, &record.scope, id, tokens);
        let stop = self.meter.stop_for(record);
        if stop.is_some() && !was_spent {
            let fellows = self.tasks.iter().filter(|(_, task)| task.record.scope == record.scope);
            self.newly_overspent.extend(fellows.map(|(id, _)| id.clone()));
        }
        stop
    }

    fn change<T>(
        &mut self,
        id: &str,
        act: impl FnOnce(&mut Task, Option<&mut SessionOwner>, &mut Context) -> T,
    ) -> Option<T> {
        let value = self.apply(id, act);
        self.stir(id);
        value
    }

    /// Lets a task take whatever steps it can.
    fn stir(&mut self, id: &str) {
        match self.apply(id, |task, session, cx| (task.advance(session, cx), cx.wake_at)) {
            Some((true, wake_at)) => self.timers.set(Sleeper::Task(id.into()), wake_at),
            Some((false, _)) => {
                let report = self
                    .entry(id)
                    .map(|entry| Effect::Report { task_id: id.into(), event: TaskEvent::Gone(entry) });
                self.effects.extend(report);
                self.remove(id);
            }
            None => {}
        }
    }

    fn tell(&mut self, words: Vec<(String, Word)>) {
        for (task_id, word) in words {
            self.change(&task_id, |task, session, _| session.map(|session| task.handle_word(word, session)));
        }
    }

    fn run(&mut self) {
        loop {
            self.run_sessions();
            if let Some(id) = self.newly_overspent.pop() {
                self.stir(&id);
            } else if let Some(id) = self.scheduler.next(self.rules.most_running) {
                self.change(&id, |task, session, _| task.handle_permit(session));
            } else if let Some(id) = self.newly_waiting.pop() {
                self.change(&id, |task, _, _| {
                    (task.demand() == Demand::Waiting).then(|| task.handle_full_house())
                });
            } else {
                return;
            }
        }
    }

    fn run_sessions(&mut self) {
        while let Some(id) = self.stirred_sessions.pop_first() {
            let Some(session) = self.sessions.get_mut(&id) else { continue };
            let now = self.now.uptime;
            let is_wanted = session.is_in_use();
            while let Some(output) = session.watch.poll_output(now) {
                self.effects.push_back(match output {
                    WatchOutput::Watch(watched) => {
                        self.routes.insert(watched.clone(), id.clone());
                        Effect::Watch(watched)
                    }
                    WatchOutput::Unwatch(watched) => {
                        self.routes.remove(&watched);
                        Effect::Unwatch(watched)
                    }
                    WatchOutput::Fetch(_) if !is_wanted => continue,
                    WatchOutput::Fetch(fetch) => {
                        Effect::Fetch { session_id: id.clone(), watch: session.watch_number, fetch }
                    }
                    WatchOutput::Folded(folded) => Effect::Relay(folded),
                });
            }
            if is_wanted {
                let words = session.advance(now, &mut self.effects);
                self.timers.set(Sleeper::Session(id.clone()), session.poll_timeout(now));
                self.stirred_sessions.extend((!words.is_empty()).then_some(id));
                self.tell(words);
            } else {
                self.routes.remove(&id);
                self.sessions.remove(&id);
                self.timers.set(Sleeper::Session(id.clone()), None);
                self.effects.push_back(Effect::Unwatch(id));
            }
        }
    }
}
