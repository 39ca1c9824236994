//! The machine's inputs, each routed to the task or the session that it concerns.

use super::state::{Machine, Sleeper};
use crate::api::{Code, ErrorKind, Mode, RpcResult};
use crate::core::Spent;
use crate::core::effects::{Answer, Effect, Fetched, Reply};
use crate::core::policy::limits::Share;
use crate::core::record::{Admission, Correction, Entry, Record, Spec};
use crate::core::rules::{Now, Rules};
use crate::core::session_watch::SessionWatch;
use crate::core::task::{Context, Load, Task, settings_on_a_steer};
use crate::host::Batch;
use crate::host::calls::Start;
use std::collections::HashMap;
use std::sync::Arc;

pub struct NewTask {
    pub record: Record,
    pub spec: Spec,
    /// It may wait in line for the session's slot.
    pub may_queue: bool,
    /// An ask waits for it, and keeps the slot until [`Machine::handle_abandon`].
    pub has_waiting_call: bool,
    pub session_is_running: bool,
}

impl Machine {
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
        let room = self.check_room(self.is_held(&id)).and_then(|()| self.check_share(&id));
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

    /// Takes in what the ledger has of a scope's tasks of one day. Returns what all of them have spent.
    pub fn handle_spending(&mut self, day: &str, scope: &str, tasks: &[(String, Spent)]) -> Spent {
        tasks.iter().for_each(|(task_id, spent)| self.meter.note_on_day(day, scope, task_id, *spent));
        self.meter.total(day, scope)
    }

    /// From now on, the tasks that draw on this pool are counted together. `earlier` is what the ledger has of them.
    pub fn handle_open_pool(&mut self, id: &str, earlier: &[(String, Spent)]) {
        self.meter.open_pool(id, earlier);
    }

    pub fn handle_close_pool(&mut self, id: &str) {
        self.meter.close_pool(id);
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
                .of_kind(ErrorKind::TaskSharedTurn)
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
        for owner in self.routes.owners(&batch.session_id) {
            let Some(session) = self.sessions.get_mut(owner) else { continue };
            session.watch.handle_batch(batch.clone(), now.uptime);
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

    fn check_share(&self, task_id: &str) -> RpcResult<()> {
        let Some(task) = self.tasks.get(task_id).filter(|task| !task.record.scope.is_empty()) else {
            return Ok(());
        };
        let (mut own, mut of_all_scopes) = (Load::default(), Load::default());
        for other in self.tasks.values().filter(|other| !other.record.scope.is_empty()) {
            of_all_scopes.add(other.load());
            if other.record.scope == task.record.scope {
                own.add(other.load());
            }
        }
        let share = |part: fn(Load) -> usize| Share { own: part(own), of_all_scopes: part(of_all_scopes) };
        share(|load| load.open).check(self.rules.most_open, "the open tasks")?;
        share(|load| load.unsent_bytes).check(self.rules.most_unsent_bytes, "the room for unsent prompts")?;
        if task.is_held() {
            share(|load| load.held).check(self.rules.most_held, "the held tasks")
        } else {
            Ok(())
        }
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
            self.effects.extend(self.routes.remove(id, session_id).then(|| Effect::Unwatch(id.clone())));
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
}
