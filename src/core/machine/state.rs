//! What the machine holds, and how it lets tasks and sessions act until none has more to do.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::routes::Routes;
use crate::core::Spent;
use crate::core::effects::{Effect, TaskEvent};
use crate::core::meter::Meter;
use crate::core::record::Stop;
use crate::core::rules::{Now, Rules};
use crate::core::scheduler::{Demand, Scheduler};
use crate::core::session::{SessionOwner, Word};
use crate::core::session_watch::{SessionWatch, WatchOutput};
use crate::core::task::{Context, Load, Task};
use crate::core::timers::Timers;
use crate::core::turns::Fold;
use crate::host::calls::Start;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Sleeper {
    Task(String),
    Session(String),
}

/// After any `handle_*` call, drain [`Machine::poll_effect`], and arrange for
/// [`Machine::handle_timeout`] to be called at [`Machine::poll_timeout`].
pub struct Machine {
    pub(super) rules: Rules,
    pub(super) now: Now,
    pub(super) tasks: BTreeMap<String, Box<Task>>,
    pub(super) sessions: BTreeMap<String, Box<SessionOwner>>,
    pub(super) routes: Routes,
    pub(super) watches_opened: u64,
    pub(super) load: Load,
    pub(super) scheduler: Scheduler,
    pub(super) meter: Meter,
    /// Their allowance has run out since the machine last came to rest.
    newly_overspent: Vec<String>,
    tasks_taken: u64,
    /// They have asked for a permit since the machine last came to rest.
    newly_waiting: Vec<String>,
    pub(super) timers: Timers<Sleeper>,
    pub(super) stirred_sessions: BTreeSet<String>,
    pub(super) effects: VecDeque<Effect>,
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

    pub fn poll_effect(&mut self) -> Option<Effect> {
        self.effects.pop_front()
    }

    /// The uptime at which something is due.
    pub fn poll_timeout(&self) -> Option<u64> {
        self.timers.next()
    }

    pub(super) fn task(&self, id: &str) -> Option<(&Task, Option<&Fold>)> {
        let task = self.tasks.get(id)?;
        let session = task.record.session_id.as_ref().and_then(|id| self.sessions.get(id));
        Some((task, session.filter(|it| it.watch.is_open()).map(|session| &session.watch.fold)))
    }

    pub(super) fn insert(&mut self, mut task: Task, start: Start, session_is_running: bool) {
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

    pub(super) fn remove(&mut self, task_id: &str) {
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
            let watch = SessionWatch::open(
                session_id,
                Fold::new(session_id, self.rules.prices.clone()),
                start,
                self.now.uptime,
            );
            SessionOwner::new(session_id, watch, self.watches_opened).into()
        })
    }

    pub(super) fn apply<T>(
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
        if record.options.allowance.is_none() && record.options.pools.is_empty() {
            return None;
        }
        let account = self.task(id)?.1.and_then(|fold| fold.account(id));
        let spent = account.map(|account| Spent::in_all(&account.spending)).unwrap_or_default();
        let was_spent = self.meter.stop_for(record).is_some();
        self.meter.note(record, spent);
        let stop = self.meter.stop_for(record);
        if stop.is_some() && !was_spent {
            let fellows = self.tasks.iter().filter(|(_, task)| task.record.scope == record.scope);
            self.newly_overspent.extend(fellows.map(|(id, _)| id.clone()));
        }
        stop
    }

    pub(super) fn change<T>(
        &mut self,
        id: &str,
        act: impl FnOnce(&mut Task, Option<&mut SessionOwner>, &mut Context) -> T,
    ) -> Option<T> {
        let value = self.apply(id, act);
        self.stir(id);
        value
    }

    /// Lets a task take whatever steps it can.
    pub(super) fn stir(&mut self, id: &str) {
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

    pub(super) fn tell(&mut self, words: Vec<(String, Word)>) {
        for (task_id, word) in words {
            self.change(&task_id, |task, session, _| session.map(|session| task.handle_word(word, session)));
        }
    }

    pub(super) fn run(&mut self) {
        loop {
            self.run_sessions();
            if let Some(id) = self.newly_overspent.pop() {
                self.stir(&id);
            } else if let Some(id) = self.next_to_prepare() {
                self.change(&id, |task, _, cx| task.handle_turn_to_prepare(cx));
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

    fn next_to_prepare(&self) -> Option<String> {
        if self.load.waiting == 0 || self.load.preparing >= self.rules.most_preparing {
            return None;
        }
        let waiting = self.tasks.values().filter(|task| task.load().waiting > 0);
        waiting.min_by_key(|task| task.number).map(|task| task.record.id.clone())
    }

    fn run_sessions(&mut self) {
        while let Some(id) = self.stirred_sessions.pop_first() {
            let Some(session) = self.sessions.get_mut(&id) else { continue };
            let now = self.now.uptime;
            let is_wanted = session.is_in_use();
            while let Some(output) = session.watch.poll_output(now) {
                self.effects.push_back(match output {
                    WatchOutput::Watch(watched) => {
                        self.routes.add(&watched, &id);
                        Effect::Watch(watched)
                    }
                    WatchOutput::Unwatch(watched) if self.routes.remove(&watched, &id) => {
                        Effect::Unwatch(watched)
                    }
                    WatchOutput::Unwatch(_) => continue,
                    WatchOutput::GuardReminder { session_id, id } => Effect::GuardReminder { session_id, id },
                    WatchOutput::Fetch(_) if !is_wanted => continue,
                    WatchOutput::Fetch(fetch) => {
                        Effect::Fetch { session_id: id.clone(), watch: session.watch_number, fetch }
                    }
                    WatchOutput::Folded(folded) => Effect::Relay(folded),
                });
            }
            if is_wanted {
                let words = session.advance(now, &self.rules, &mut self.effects);
                self.timers.set(Sleeper::Session(id.clone()), session.poll_timeout(now));
                self.stirred_sessions.extend((!words.is_empty()).then_some(id));
                self.tell(words);
            } else {
                self.sessions.remove(&id);
                self.timers.set(Sleeper::Session(id.clone()), None);
                self.effects.extend(self.routes.remove(&id, &id).then_some(Effect::Unwatch(id)));
            }
        }
    }
}
