//! Turns the news of a task into the lines of one stream.

use std::sync::Arc;

use serde_json::value::RawValue;

use super::live_answer::LiveAnswer;
use crate::api::{
    Code, ErrorKind, Frame, Frames, NewSession, RpcError, RpcResult, StreamLine, TaskEventKind, TaskFrame,
    Wanted,
};
use crate::bounded_channel::{self, Overflow};
use crate::core::turns::Spans;
use crate::core::{Record, SessionPosition};
use crate::host::calls::{Read, Start};
use crate::host::{Batch, Event, Host, Notice};

pub enum News {
    Session(NewSession),
    SessionPosition(SessionPosition),
    /// These parts of the log were written before the follower came.
    CatchUp {
        session_id: String,
        spans: Spans,
    },
    Batch {
        batch: Arc<Batch>,
        spans: Spans,
        own_turn: bool,
    },
    Task(TaskFrame),
}

/// The runner's end of a follower. Sending never waits.
#[derive(Clone)]
pub struct Mailbox {
    sender: bounded_channel::Sender<News>,
    wanted: Wanted,
}

impl Mailbox {
    pub fn wants_raw_events(&self) -> bool {
        self.wanted.frames == Frames::All
    }

    /// Only the host that runs the task can give it these.
    pub fn needs_the_session(&self) -> bool {
        self.wants_raw_events() || self.wanted.events.contains(&TaskEventKind::Text)
    }

    /// Returns whether the follower is still there.
    pub fn send(&self, news: News) -> bool {
        const OVERHEAD: usize = 256;
        let wants_any_events = self.wants_raw_events() || !self.wanted.events.is_empty();
        let bytes = match &news {
            News::SessionPosition(_) if !self.wants_raw_events() => return true,
            News::CatchUp { .. } | News::Batch { .. } if !wants_any_events => return true,
            News::Batch { batch, .. } => batch.bytes,
            _ => 0,
        };
        self.sender.send(news, bytes + OVERHEAD)
    }

    pub fn catch_up(&self, record: &Record) {
        if let Some(session_id) = record.session_id.clone() {
            self.send(News::CatchUp { session_id, spans: record.spans.clone() });
        }
    }
}

pub struct Follower {
    host: Host,
    receiver: bounded_channel::Receiver<News>,
    wanted: Wanted,
    /// The last logged event that was passed on.
    after: i64,
    /// A stream that starts a task shows other people's turns too, from its snapshot on.
    own_only: bool,
    has_snapshot: bool,
    task: Option<TaskFrame>,
    answer: LiveAnswer,
}

type Line<'a> = StreamLine<&'a RawValue>;

impl Follower {
    /// `after` is given for a task that exists already.
    pub(in crate::engine) fn new(host: &Host, wanted: Wanted, after: Option<i64>) -> (Mailbox, Self) {
        let (sender, receiver) = bounded_channel::channel();
        let (host, own_only, after, answer) =
            (host.clone(), after.is_some(), after.unwrap_or(-1), LiveAnswer::default());
        (
            Mailbox { sender, wanted: wanted.clone() },
            Self { host, receiver, wanted, after, own_only, has_snapshot: false, task: None, answer },
        )
    }

    pub fn cursor(&self) -> i64 {
        self.after
    }

    /// Cancel-safe.
    pub async fn recv(&mut self) -> Result<News, Overflow> {
        self.receiver.recv().await
    }

    pub fn try_recv(&mut self) -> Option<Result<News, Overflow>> {
        self.receiver.try_recv()
    }

    pub fn too_slow(&self, after: i64) -> RpcError {
        let error = Code::ABORTED
            .error("this stream was not read fast enough; the task goes on, so follow it again with `after`")
            .of_kind(ErrorKind::StreamTooSlow)
            .with(|data| data.after = Some(after));
        match &self.task {
            Some(task) => error.about_task(&task.task_id, task.session_id.as_deref()),
            None => error,
        }
    }

    pub async fn lines(&mut self, news: News, mut emit: impl FnMut(Line)) -> RpcResult<()> {
        let shows_everyone = self.has_snapshot;
        match news {
            News::Session(session) if !self.own_only => emit(StreamLine::Session(session)),
            News::SessionPosition(SessionPosition { session_id, from, cursor, turn, running })
                if !self.own_only =>
            {
                let events = self.read(&session_id, from, cursor).await?;
                (self.after, self.has_snapshot) = (cursor, true);
                let records = events.iter().map(|event| &*event.raw).collect();
                emit(StreamLine::Progress {
                    frame: Frame::Snapshot { cursor, turn, running, records },
                    own: false,
                });
            }
            News::CatchUp { session_id, spans } => {
                let events =
                    self.read(&session_id, spans.first_seq().max(self.after + 1), spans.last_seq()).await?;
                events
                    .iter()
                    .filter(|event| spans.contains(event.seq))
                    .for_each(|event| self.event(event, true, &mut emit));
            }
            News::Batch { batch, spans, own_turn } => {
                for notice in &batch.notices {
                    match notice {
                        Notice::Event(event) if spans.contains(event.seq) => {
                            self.event(event, true, &mut emit)
                        }
                        Notice::Event(event) if shows_everyone => self.event(event, false, &mut emit),
                        Notice::Delta(delta) if own_turn || shows_everyone => {
                            self.delta(delta, own_turn, &mut emit)
                        }
                        _ => {}
                    }
                }
            }
            News::Task(task) if self.task.as_ref() != Some(&task) => {
                self.task = Some(task.clone());
                emit(StreamLine::Progress { frame: Frame::Task(task), own: true });
            }
            News::Session(_) | News::SessionPosition(_) | News::Task(_) => {}
        }
        Ok(())
    }

    async fn read(&self, session_id: &str, from: i64, through: i64) -> RpcResult<Vec<Event>> {
        if from > through {
            return Ok(Vec::new());
        }
        match self.host.call(&Read { session_id, from: Start::Seq(from), with_live_work: false }).await {
            // The session has been deleted. The task's result is still to be had.
            Err(error) if error.is(ErrorKind::SessionNotFound) => Ok(Vec::new()),
            log => Ok(log?.events.into_iter().take_while(|event| event.seq <= through).collect()),
        }
    }

    fn event(&mut self, event: &Event, own: bool, emit: &mut impl FnMut(Line)) {
        if event.seq <= self.after {
            return;
        }
        self.after = event.seq;
        if self.wanted.frames == Frames::All {
            emit(StreamLine::Progress { frame: Frame::Event { event: &event.raw }, own });
        }
        let frame =
            (own && !self.wanted.events.is_empty()).then(|| self.answer.handle_event(event)).flatten();
        self.typed(frame, emit);
    }

    fn delta(&mut self, delta: &RawValue, own: bool, emit: &mut impl FnMut(Line)) {
        if self.wanted.frames == Frames::All {
            emit(StreamLine::Progress { frame: Frame::AssistantStream { frame: delta }, own });
        }
        let frame = (own && self.wanted.events.contains(&TaskEventKind::Text))
            .then(|| self.answer.handle_delta(delta));
        self.typed(frame.flatten(), emit);
    }

    fn typed(&self, frame: Option<Frame<&RawValue>>, emit: &mut impl FnMut(Line)) {
        let kind = |frame: &Frame<_>| {
            if matches!(frame, Frame::Tool { .. }) { TaskEventKind::Tool } else { TaskEventKind::Text }
        };
        if let Some(frame) = frame.filter(|frame| self.wanted.events.contains(&kind(frame))) {
            emit(StreamLine::Progress { frame, own: true });
        }
    }
}
