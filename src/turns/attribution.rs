//! Follows one session and keeps the turns that are ours.
//!
//! A turn is ours when it claims our message from the inbox. `user/message` would be too late: a
//! turn can take a prompt and end without ever logging one.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::inbox::Inbox;
use super::transcript::Transcript;
use crate::api::Reason;
use crate::host::{Event, EventKind, Message, Splice};

#[derive(Clone, Debug)]
pub enum Target {
    /// The turns that claim this request, or its correction.
    Request(String),
    /// This turn, whoever prompted it.
    Turn(u32),
    /// All of a subagent's session.
    Everything,
}

/// The id of a task's corrective prompt. The host would ignore a repeat of the task's own.
pub fn fix_request_id(task_id: &str) -> String {
    format!("{task_id}:fix")
}

/// The stretches of a session's log that belong to a task, as inclusive ranges of `seq`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spans(Vec<(i64, i64)>);

impl Spans {
    pub fn contains(&self, seq: i64) -> bool {
        self.0.iter().any(|(first, last)| (*first..=*last).contains(&seq))
    }

    pub fn first_seq(&self) -> i64 {
        self.0.first().map_or(0, |(first, _)| *first)
    }

    pub fn last_seq(&self) -> i64 {
        self.0.last().map_or(-1, |(_, last)| *last)
    }

    /// Spans only grow forwards, so that a follower's cursor never skips an event.
    fn push(&mut self, seq: i64) {
        match self.0.last_mut() {
            Some((_, last)) if seq <= *last => {}
            Some((_, last)) if seq == *last + 1 => *last = seq,
            _ => self.0.push((seq, seq)),
        }
    }
}

pub struct OpenTurn {
    number: u32,
    start_seq: i64,
    started_at: i64,
    pub own: bool,
    /// It has claimed someone else's input.
    pub foreign: bool,
    /// Kept until the turn proves to be ours, as it can at any step through a steer.
    unowned: Transcript,
}

pub struct Ending {
    pub reason: Option<Reason>,
    pub at: i64,
}

pub struct Attribution {
    target: Target,
    inbox: Inbox,
    /// Subagents whose messages count as ours.
    pub senders: HashSet<String>,
    /// Subagents whose final report has reached the inbox.
    pub reported: HashSet<String>,
    pub open: Option<OpenTurn>,
    pub transcript: Transcript,
    /// The number and start time of our first turn.
    pub first_turn: Option<(u32, i64)>,
    /// How our latest turn ended, unless it is open.
    pub ending: Option<Ending>,
    /// How many messages were in the transcript when our latest turn began.
    pub earlier_messages: usize,
    pub shared: bool,
    /// How many of our prompts have reached the inbox: the task's own, then its correction.
    pub prompts_seen: u8,
    pub spans: Spans,
    pub seen: i64,
    /// The last turn to end was ours.
    pub ours_ended_last: bool,
    pub turns_ended: u32,
}

impl Attribution {
    pub fn new(target: Target, from: i64) -> Self {
        Self {
            target,
            inbox: Inbox::default(),
            senders: HashSet::new(),
            reported: HashSet::new(),
            open: None,
            transcript: Transcript::default(),
            first_turn: None,
            ending: None,
            earlier_messages: 0,
            shared: false,
            prompts_seen: 0,
            spans: Spans::default(),
            seen: from - 1,
            ours_ended_last: false,
            turns_ended: 0,
        }
    }

    pub fn handle_event(&mut self, event: &Event) {
        self.seen = event.seq;
        match &event.kind {
            EventKind::TurnStart(start) => self.handle_turn_start(start.turn, event),
            EventKind::Spliced(splice) => self.handle_splice(splice, event.seq),
            _ => {}
        }
        if self.in_own_turn() {
            self.spans.push(event.seq);
            self.transcript.handle_event(event);
        } else {
            self.handle_aftermath(event);
            if let Some(turn) = &mut self.open {
                turn.unowned.handle_event(event);
            }
        }
        if let EventKind::TurnEnd(end) = &event.kind {
            self.turns_ended += 1;
            self.ours_ended_last = self.open.take().is_some_and(|turn| turn.own);
            if self.ours_ended_last {
                self.ending = Some(Ending { reason: end.reason.clone(), at: event.time });
            }
        }
    }

    pub fn in_own_turn(&self) -> bool {
        self.open.as_ref().is_some_and(|turn| turn.own)
    }

    /// Our messages that wait in the inbox.
    pub fn queued(&self) -> impl Iterator<Item = &Message> {
        self.inbox.messages().filter(|message| self.is_ours(message))
    }

    fn handle_turn_start(&mut self, number: u32, event: &Event) {
        let (start_seq, started_at) = (event.seq, event.time);
        let unowned = Transcript::default();
        self.open = Some(OpenTurn { number, start_seq, started_at, own: false, foreign: false, unowned });
        if matches!(self.target, Target::Everything) || matches!(self.target, Target::Turn(n) if n == number)
        {
            self.own_open_turn();
        }
    }

    fn handle_splice(&mut self, splice: &Splice, seq: i64) {
        for message in &splice.inserted {
            if message.source.kind == "subagent-settled" {
                self.reported.extend(message.source.sender_session_id.clone());
            }
            if let Some(prompt) = self.prompt_number(message) {
                self.prompts_seen = self.prompts_seen.max(prompt);
                self.spans.push(seq);
            }
        }
        for message in self.inbox.handle_splice(splice) {
            if self.is_ours(&message) {
                if let (Some(turn), false) = (&mut self.open, message.source.is_user()) {
                    // A subagent's report can land in anyone's turn. What came before it is theirs.
                    turn.unowned = Transcript::default();
                }
                self.own_open_turn();
            } else if let (Some(turn), Target::Request(_)) = (&mut self.open, &self.target) {
                turn.foreign |= message.source.is_user();
            }
        }
        self.shared |= self.open.as_ref().is_some_and(|turn| turn.own && turn.foreign);
    }

    /// Two things outlast their turn: jobs, and the list of changed files after a cancel.
    fn handle_aftermath(&mut self, event: &Event) {
        match &event.kind {
            EventKind::JobSettled(job) => self.transcript.handle_job_settled(job),
            EventKind::FilesChanged if self.open.is_none() && self.ours_ended_last => {
                self.transcript.handle_event(event);
            }
            _ => {}
        }
    }

    fn own_open_turn(&mut self) {
        let Some(turn) = self.open.as_mut().filter(|turn| !turn.own) else { return };
        turn.own = true;
        self.first_turn.get_or_insert((turn.number, turn.started_at));
        self.ending = None;
        self.earlier_messages = self.transcript.messages.len();
        self.transcript.append(std::mem::take(&mut turn.unowned));
        self.spans.push(turn.start_seq);
    }

    fn is_ours(&self, message: &Message) -> bool {
        let from_subagent =
            message.source.sender_session_id.as_ref().is_some_and(|id| self.senders.contains(id));
        from_subagent || self.prompt_number(message).is_some()
    }

    fn prompt_number(&self, message: &Message) -> Option<u8> {
        let Target::Request(task_id) = &self.target else { return None };
        match message.source.rpc_id.as_deref().filter(|_| message.source.is_user())? {
            id if id == task_id => Some(1),
            id if id == fix_request_id(task_id) => Some(2),
            _ => None,
        }
    }
}
