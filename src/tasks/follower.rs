//! Turns what a task's driver sees into the lines of one stream.

use std::sync::Arc;

use serde_json::value::RawValue;

use crate::api::{Code, Frame, Frames, NewSession, RpcError, RpcResult, StreamLine, TaskFrame};
use crate::backlog::{self, Overflow};
use crate::host::calls::{Log, Read, Start};
use crate::host::{Batch, Event, Host, HostError, Notice};
use crate::turns::Spans;

pub enum Tapped {
    Session(NewSession),
    Snapshot(Arc<Log>),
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

/// The driver's end of a follower. Sending never waits.
#[derive(Clone)]
pub struct Tap {
    sender: backlog::Sender<Tapped>,
    frames: Frames,
}

impl Tap {
    pub fn wants_events(&self) -> bool {
        self.frames == Frames::All
    }

    /// Returns whether the follower is still there.
    pub fn send(&self, item: Tapped) -> bool {
        const OVERHEAD: usize = 256;
        match &item {
            Tapped::Snapshot(_) | Tapped::CatchUp { .. } | Tapped::Batch { .. } if !self.wants_events() => {
                true
            }
            Tapped::Batch { batch, .. } => {
                let bytes = batch.bytes() + OVERHEAD;
                self.sender.send(item, bytes)
            }
            _ => self.sender.send(item, OVERHEAD),
        }
    }
}

pub struct Follower {
    host: Host,
    receiver: backlog::Receiver<Tapped>,
    /// The last logged event that was passed on.
    after: i64,
    own_only: bool,
    task: Option<TaskFrame>,
}

type Line<'a> = StreamLine<&'a RawValue>;

impl Follower {
    /// For the stream that starts a task, which shows other people's turns too.
    pub fn of_session(host: &Host, frames: Frames) -> (Tap, Self) {
        let (sender, receiver) = backlog::channel();
        (
            Tap { sender, frames },
            Self { host: host.clone(), receiver, after: -1, own_only: false, task: None },
        )
    }

    pub fn of_task(host: &Host, frames: Frames, after: i64) -> (Tap, Self) {
        let (tap, follower) = Self::of_session(host, frames);
        (tap, Self { after, own_only: true, ..follower })
    }

    pub fn cursor(&self) -> i64 {
        self.after
    }

    /// Cancel-safe.
    pub async fn recv(&mut self) -> Result<Tapped, Overflow> {
        self.receiver.recv().await
    }

    pub fn try_recv(&mut self) -> Option<Result<Tapped, Overflow>> {
        self.receiver.try_recv()
    }

    pub fn too_slow(&self, after: i64) -> RpcError {
        let error = Code::ABORTED
            .error("this stream was not read fast enough; the task goes on, so follow it again with `after`")
            .of_kind("stream/too-slow")
            .with(|data| data.after = Some(after));
        match &self.task {
            Some(task) => error.about_task(&task.task_id, task.session_id.as_deref()),
            None => error,
        }
    }

    pub async fn lines(&mut self, item: Tapped, mut emit: impl FnMut(Line)) -> RpcResult<()> {
        match item {
            Tapped::Session(session) if !self.own_only => emit(StreamLine::Session(session)),
            Tapped::Snapshot(log) if !self.own_only => {
                self.after = log.cursor();
                let records = log.events.iter().map(|event| &*event.raw).collect();
                let frame =
                    Frame::Snapshot { cursor: self.after, turn: log.turn, running: log.running, records };
                emit(StreamLine::Progress { frame, own: false });
            }
            Tapped::Session(_) | Tapped::Snapshot(_) => {}
            Tapped::CatchUp { session_id, spans } if spans.last_seq() > self.after => {
                let from = Start::Seq(spans.first_seq().max(self.after + 1));
                let log = match self.host.call(&Read { session_id: &session_id, from }).await {
                    // The session has been deleted. The task's result is still to be had.
                    Err(error) if error.is(HostError::NOT_FOUND) => return Ok(()),
                    log => log?,
                };
                for event in log.events.iter().filter(|event| spans.contains(event.seq)) {
                    self.event(event, true, &mut emit);
                }
            }
            Tapped::CatchUp { .. } => {}
            Tapped::Batch { batch, spans, own_turn } => {
                for notice in batch.notices() {
                    match notice {
                        Notice::Event(event) => self.event(event, spans.contains(event.seq), &mut emit),
                        Notice::Delta(frame) if own_turn || !self.own_only => {
                            emit(StreamLine::Progress {
                                frame: Frame::AssistantStream { frame },
                                own: own_turn,
                            });
                        }
                        _ => {}
                    }
                }
            }
            Tapped::Task(task) if self.task.as_ref() != Some(&task) => {
                self.task = Some(task.clone());
                emit(StreamLine::Progress { frame: Frame::Task(task), own: true });
            }
            Tapped::Task(_) => {}
        }
        Ok(())
    }

    fn event(&mut self, event: &Event, own: bool, emit: &mut impl FnMut(Line)) {
        if event.seq > self.after && (own || !self.own_only) {
            self.after = event.seq;
            emit(StreamLine::Progress { frame: Frame::Event { event: &event.raw }, own });
        }
    }
}
