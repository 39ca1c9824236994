//! Keeps a fold in step with a session and its subagents, whatever is lost or fails on the way.
//!
//! It watches first and reads second, so nothing falls between, and `seq` weeds out what comes twice.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::Prices;
use super::effects::{CallFailure, Fetch, Fetched, Folded};
use super::rules::retry_delay;
use super::turns::{Finding, Fold};
use crate::bounded_channel::LIMIT_BYTES;
use crate::host::calls::{Log, Start};
use crate::host::{Batch, EventKind, Notice, Sender};

/// A lost batch shows as a gap before the next. If there is no next, only reading finds it.
const LONGEST_SILENCE_MS: u64 = 10_000;
/// The same for a session in which no turn is open, which may stay so for days.
const LONGEST_IDLE_SILENCE_MS: u64 = 30_000;

pub enum WatchOutput {
    Watch(String),
    Unwatch(String),
    Fetch(Fetch),
    GuardReminder { session_id: String, id: String },
    Folded(Folded),
}

pub struct SessionWatch {
    pub fold: Fold,
    session_id: String,
    /// Where to begin, until the first read has come back.
    start: Option<Start>,
    /// A prompt that the first read must hold, for its beginning to be trusted.
    landmark: Option<String>,
    /// The name of the account, if any, that takes the last turn of that read.
    observer: Option<&'static str>,
    pub cwd: Option<String>,
    /// The last `seq` handled of each subagent that has been read.
    subagents: HashMap<String, Option<i64>>,
    unread: VecDeque<String>,
    reading: Option<String>,
    /// Events of the session's own log are missing. They may say that a subagent now works for another task.
    has_gap: bool,
    /// What arrived during a read. It may be newer than the log that the read brings.
    deferred: VecDeque<Arc<Batch>>,
    deferred_bytes: usize,
    failure: Option<ReadFailure>,
    /// When the silence began. News of one log says nothing of the others, so while there are
    /// subagents only a reading of them all ends it.
    heard_at: u64,
    is_reading_everything: bool,
    /// Grows with each read of the session's own log.
    pub reads: u64,
    output: VecDeque<WatchOutput>,
}

pub struct ReadFailure {
    pub cause: CallFailure,
    pub count: u32,
    pub since: u64,
    retry_at: u64,
}

impl SessionWatch {
    pub fn open(session_id: &str, fold: Fold, start: Start, now: u64) -> Self {
        Self {
            fold,
            session_id: session_id.into(),
            start: Some(start),
            landmark: None,
            observer: None,
            cwd: None,
            subagents: HashMap::new(),
            unread: [session_id.into()].into(),
            reading: None,
            has_gap: false,
            deferred: VecDeque::new(),
            deferred_bytes: 0,
            failure: None,
            heard_at: now,
            is_reading_everything: false,
            reads: 0,
            output: [WatchOutput::Watch(session_id.into())].into(),
        }
    }

    /// Follows the running turn or the last one, whoever prompted it, in the account `name`.
    pub fn of_last_turn(session_id: &str, name: &'static str, prices: Arc<Prices>, now: u64) -> Self {
        let watch =
            Self::open(session_id, Fold::new(session_id, prices), Start::QuietPointBeforeLastTurn, now);
        Self { observer: Some(name), ..watch }
    }

    /// A crash can lose the quiet point that a task noted, and other events then take its `seq`.
    /// If the task's prompt is still in the log, so is all that came before it.
    pub fn trust_start_only_with(&mut self, request_id: &str) {
        self.landmark = Some(request_id.into());
    }

    pub fn is_open(&self) -> bool {
        self.start.is_none()
    }

    /// Nothing is known to be missing from the fold.
    pub fn is_current(&self) -> bool {
        self.reading.is_none() && self.unread.is_empty()
    }

    pub fn failure(&self) -> Option<&ReadFailure> {
        self.failure.as_ref()
    }

    pub fn watched(&self) -> impl Iterator<Item = &String> {
        self.subagents.keys().chain([&self.session_id])
    }

    /// The fold is not current again until a read that began after this call has come back.
    pub fn read_again(&mut self) {
        self.read(&self.session_id.clone());
    }

    /// Subagents come first: one that has stopped has by then told its parent.
    pub fn read_everything_again(&mut self) {
        let running = self.fold.subagents().filter(|(_, running)| *running).map(|(id, _)| id.clone());
        running.collect::<Vec<_>>().iter().for_each(|id| self.read(id));
        self.read_again();
        self.is_reading_everything = true;
    }

    pub fn forget(&mut self, task_id: &str) {
        self.fold.forget(task_id);
        let unused = self.subagents.extract_if(|id, _| self.fold.subagents().all(|(used, _)| used != id));
        self.output.extend(unused.map(|(id, _)| WatchOutput::Unwatch(id)));
    }

    pub fn handle_batch(&mut self, batch: Arc<Batch>, now: u64) {
        if self.subagents.is_empty() {
            self.heard_at = now;
        }
        if self.reading.is_none() && self.is_open() {
            return self.fold_in(batch);
        }
        self.deferred_bytes += batch.bytes;
        self.deferred.push_back(batch);
        if self.deferred_bytes > LIMIT_BYTES {
            (self.deferred, self.deferred_bytes) = Default::default();
            self.read_everything_again();
        }
    }

    pub fn handle_fetched(&mut self, fetched: Fetched, now: u64) {
        let task_id = match &fetched {
            Fetched::Artifacts(id, _)
            | Fetched::Changes(id, _)
            | Fetched::Denial(id, _)
            | Fetched::Lost(id, _) => id.clone(),
            Fetched::Log(_) => String::new(),
        };
        match (fetched, self.fold.touch(&task_id)) {
            (Fetched::Log(log), _) => self.handle_log(log, now),
            (_, None) => {}
            (fetched, Some(account)) => {
                account.open_findings = account.open_findings.saturating_sub(1);
                let transcript = &mut account.transcript;
                match fetched {
                    Fetched::Artifacts(_, found) => {
                        found.into_iter().for_each(|it| transcript.add_artifact(it))
                    }
                    Fetched::Changes(_, found) => {
                        transcript.omitted_changes += found.omitted;
                        found.files.into_iter().for_each(|it| transcript.add_change(it))
                    }
                    Fetched::Denial(_, Some(refusal)) => transcript.add_refusal(refusal),
                    Fetched::Lost(_, loss) => account.add_loss(loss),
                    Fetched::Denial(_, None) | Fetched::Log(_) => {}
                }
            }
        }
    }

    /// Call it until it gives nothing after each input, and at the time of [`Self::poll_timeout`].
    pub fn poll_output(&mut self, now: u64) -> Option<WatchOutput> {
        if self.output.is_empty() && self.reading.is_none() {
            let is_due = self.poll_timeout().is_some_and(|deadline| deadline <= now);
            if is_due && self.unread.is_empty() {
                self.read_everything_again();
            }
            if is_due || self.failure.is_none() {
                self.begin_read();
            }
        }
        self.output.pop_front()
    }

    pub fn poll_timeout(&self) -> Option<u64> {
        let silence = if self.fold.is_in_a_turn() { LONGEST_SILENCE_MS } else { LONGEST_IDLE_SILENCE_MS };
        let deadline = self.failure.as_ref().map_or(self.heard_at + silence, |failure| failure.retry_at);
        self.reading.is_none().then_some(deadline)
    }

    /// At the back, so that it is read after whatever led to this.
    fn read(&mut self, session_id: &str) {
        self.unread.retain(|id| id != session_id);
        self.unread.push_back(session_id.into());
    }

    fn begin_read(&mut self) {
        let next = if self.has_gap { Some(self.session_id.clone()) } else { self.unread.pop_front() };
        let Some(session_id) = next else { return };
        let is_root = session_id == self.session_id;
        let from = match self.subagents.get(&session_id) {
            Some(Some(seen)) => Start::Seq(seen + 1),
            _ if is_root => self.start.unwrap_or(Start::Seq(self.fold.seen + 1)),
            _ => Start::OwnEvents,
        };
        self.reading = Some(session_id.clone());
        let with_live_work =
            if is_root { from != Start::LastQuietPoint } else { self.fold.has_lasting_work_in(&session_id) };
        self.output.push_back(WatchOutput::Fetch(Fetch::Log { session_id, from, with_live_work }));
    }

    fn handle_log(&mut self, log: Result<Log, CallFailure>, now: u64) {
        let Some(session_id) = self.reading.take() else { return };
        let is_root = session_id == self.session_id;
        let has_read_everything = self.unread.is_empty() && std::mem::take(&mut self.is_reading_everything);
        if self.subagents.is_empty() || has_read_everything {
            self.heard_at = now;
        }
        let earlier = self.failure.take();
        match log {
            Ok(log) if is_root => self.handle_own_log(log),
            Ok(log) => {
                self.catch_up_with_the_parent();
                if self.has_gap {
                    self.read(&session_id)
                } else {
                    self.handle_subagent_log(&session_id, &log)
                }
            }
            // It died with its host before anything of it was stored.
            Err(cause) if !is_root && cause.is_not_found() => self.handle_subagent_stopped(&session_id),
            Err(cause) => {
                let (count, since) = earlier.map_or((1, now), |failure| (failure.count + 1, failure.since));
                self.failure = Some(ReadFailure { cause, count, since, retry_at: now + retry_delay(count) });
                if !(is_root && self.has_gap) {
                    self.unread.push_front(session_id);
                }
            }
        }
        self.follow_up();
        while self.is_open()
            && let Some(batch) = self.deferred.pop_front()
        {
            self.deferred_bytes -= batch.bytes;
            self.fold_in(batch);
        }
    }

    /// The parent's log says from when a subagent worked for someone else, so it has to come first.
    fn catch_up_with_the_parent(&mut self) {
        let (own, others) = self.deferred.drain(..).partition(|batch| batch.session_id == self.session_id);
        self.deferred = others;
        for batch in own {
            self.deferred_bytes -= batch.bytes;
            self.fold_in(batch);
        }
    }

    fn handle_own_log(&mut self, log: Log) {
        if self.landmark.take().is_some_and(|request_id| log.from > 0 && !has_prompt(&log, request_id)) {
            self.start = Some(Start::Seq(0));
            return self.read_again();
        }
        (self.reads, self.has_gap) = (self.reads + 1, false);
        if self.start.take().is_some() {
            self.fold.begin_at(log.from, log.turn);
            self.observer.into_iter().for_each(|name| self.fold.observe_turn(name, log.turn));
            self.cwd = log.cwd;
        }
        if !log.events.is_empty() {
            let bytes = log.events.iter().map(|event| event.raw.get().len()).sum();
            let notices = log.events.into_iter().map(Notice::Event).collect();
            self.fold_in(Arc::new(Batch { session_id: self.session_id.clone(), notices, bytes }));
            self.fold.assume_questions_were_asked();
        }
        log.live_work.iter().for_each(|live| self.fold.handle_live_work(live, &self.session_id));
    }

    fn handle_subagent_log(&mut self, id: &str, log: &Log) {
        log.events.iter().for_each(|event| self.fold.handle_subagent_event(id, event));
        log.live_work.iter().for_each(|live| self.fold.handle_live_work(live, id));
        // A task that adopts it meanwhile needs it read from the start.
        if let Some(seen) = self.subagents.get_mut(id).filter(|_| !self.unread.iter().any(|it| it == id)) {
            *seen = Some(log.events.last().map_or(log.from - 1, |event| event.seq));
        }
        if !log.running && !self.unread.iter().any(|it| it == id) {
            self.handle_subagent_stopped(id);
        }
    }

    fn handle_subagent_stopped(&mut self, id: &str) {
        if self.fold.handle_subagent_stopped(id) {
            self.read_again();
        }
    }

    fn fold_in(&mut self, batch: Arc<Batch>) {
        let id = &batch.session_id;
        let is_root = *id == self.session_id;
        // A subagent that has not been read yet is about to be.
        let seen = if is_root { Some(self.fold.seen) } else { self.subagents.get(id).copied().flatten() };
        let Some(mut seen) = seen else { return };
        let fresh = batch.notices.iter().filter_map(|notice| match notice {
            Notice::Event(event) if event.seq > seen => Some(event.seq),
            _ => None,
        });
        let is_in_sequence = fresh.zip(seen + 1..).all(|(seq, expected)| seq == expected);
        self.has_gap |= is_root && !is_in_sequence;
        if !is_in_sequence || (!is_root && self.has_gap) {
            return self.read(id);
        }
        let mut answering: Vec<_> = self.fold.answering().cloned().collect();
        for notice in &batch.notices {
            match notice {
                Notice::Event(event) if event.seq > seen => {
                    seen = event.seq;
                    if is_root {
                        self.fold.handle_event(event)
                    } else {
                        self.fold.handle_subagent_event(id, event)
                    }
                    for task_id in self.fold.answering() {
                        if !answering.contains(task_id) {
                            answering.push(task_id.clone());
                        }
                    }
                }
                Notice::Questions(questions) if is_root => self.fold.handle_questions(questions),
                Notice::AskedByQuestion(asked) if is_root => self.fold.handle_asked_by_question(asked),
                Notice::DecidedByQuestion(done) if is_root => self.fold.handle_decided_by_question(done),
                // Its log and the host say more than the notice, which may be about an earlier run.
                Notice::SubagentStopped => self.read(id),
                Notice::Reminded(reminded) => self.fold.handle_reminded(reminded),
                Notice::Disposed if is_root => self.read_again(),
                _ => {}
            }
        }
        if is_root {
            self.output.push_back(WatchOutput::Folded(Folded { batch, answering }));
        } else {
            self.subagents.insert(id.clone(), Some(seen));
        }
        self.follow_up();
    }

    fn follow_up(&mut self) {
        for (task_id, finding) in self.fold.take_findings() {
            let fetch = match finding {
                Finding::Subagent { id } => {
                    if self.subagents.insert(id.clone(), None).is_none() {
                        self.output.push_back(WatchOutput::Watch(id.clone()));
                    }
                    self.read(&id);
                    continue;
                }
                Finding::SubagentReported(id) => {
                    self.read(&id);
                    continue;
                }
                Finding::Reminder { session_id, id } => {
                    self.output.push_back(WatchOutput::GuardReminder { session_id, id });
                    continue;
                }
                Finding::Presented(files) => {
                    Fetch::Artifacts { task_id: task_id.clone(), cwd: self.cwd.clone(), files }
                }
                Finding::FilesChanged { session_id, seq } => {
                    Fetch::Changes { task_id: task_id.clone(), session_id, seq }
                }
                Finding::ToolsRan(period) => {
                    let Some(directory) = self.cwd.clone() else { continue };
                    Fetch::GitControlFiles { task_id: task_id.clone(), directory, period }
                }
                Finding::FailedCommand { session_id, refusal, output } => {
                    Fetch::Denial { task_id: task_id.clone(), session_id, refusal, output }
                }
            };
            self.fold.account_mut(&task_id).into_iter().for_each(|account| account.open_findings += 1);
            self.output.push_back(WatchOutput::Fetch(fetch));
        }
    }
}

fn has_prompt(log: &Log, request_id: String) -> bool {
    let sender = Sender::User(Some(request_id));
    log.events.iter().any(|event| {
        matches!(&event.kind, EventKind::Spliced(splice) if splice.inserted.iter().any(|it| it.sender == sender))
    })
}
