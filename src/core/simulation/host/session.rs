//! One session. What a crash does not lose follows from its log alone.

use super::facts::{Fact, Logged, Mail, Word};
use crate::core::simulation::parties::{MOST_TASKS, Parties, Who};
use crate::core::simulation::scenario::Tool;
use crate::host::{Lane, Sender};

#[derive(Default)]
pub struct Session {
    pub directory: &'static str,
    pub made_for: Who,
    pub id: String,
    pub parent: Option<usize>,
    pub log: Vec<Logged>,
    /// How much of the log is on disk for certain.
    pub flushed: usize,
    pub next_turn: Vec<Mail>,
    pub next_step: Vec<Mail>,
    pub turn: Option<Turn>,
    pub past_turns: Vec<Turn>,
    pub preset: Option<String>,
    /// By task, the tokens of steps in which nobody else had a say.
    pub spent: [u64; MOST_TASKS],
    pub quiet_point: usize,
    pub stage: Stage,
    /// When the stage is over.
    pub due: Option<u64>,
    /// The tool call that has no result yet.
    pub open_call: Option<String>,
    /// For whom a subagent works, until it has reported.
    pub serves: Option<Parties>,
    /// While it is watched, the last `seq` that changed whose turn it is.
    pub watch: Option<i64>,
    /// The adapter restarts the queue once the agent is idle, if one of these is still in it.
    pub restarts: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stage {
    #[default]
    Idle,
    /// It has claimed its input, which the model has not seen yet.
    Preparing,
    Thinking,
    Calling(Tool),
    Running,
    /// The adapter can respond only to an approval that was raised while it watched.
    Asking {
        is_in_reach: bool,
    },
    Aborting {
        wakes: bool,
    },
    /// A subagent is about to report.
    Settling,
}

#[derive(Default)]
pub struct Turn {
    pub number: u32,
    pub heard: Parties,
    pub instructors: Parties,
    /// The tasks whose own prompt it took.
    pub prompted: Parties,
    pub addressed: Parties,
    pub has_answered: bool,
    pub is_a_round: bool,
    pub ending: &'static str,
    /// The length of the log once it had ended.
    pub end: usize,
}

impl Turn {
    /// The task may stop it and decide its approvals, and must keep it within its limits.
    pub fn answers_to(&self, task: usize) -> bool {
        self.heard.has(task) && !self.instructors.has_another_caller_than(task)
    }

    /// Whose the work that it starts is. With news of several tasks and no instruction, nobody can say.
    pub fn owner(&self) -> Option<Parties> {
        let mut tasks = self.heard.tasks().filter(|task| self.answers_to(*task));
        let owner = tasks.next().map_or(Parties::PERSON, Parties::task);
        tasks.next().is_none().then_some(owner)
    }

    fn take_in(&mut self, mail: &Mail) {
        if std::mem::take(&mut self.has_answered) {
            self.addressed = Parties::NOBODY;
        }
        let causes = if mail.is_edited { mail.cause | Parties::PERSON } else { mail.cause };
        self.heard |= causes;
        self.addressed |= causes;
        if matches!(mail.sender, Sender::User(_) | Sender::Goal(_)) {
            self.instructors |= causes;
        }
        if matches!(mail.sender, Sender::User(_)) {
            self.prompted |= mail.cause;
        }
        self.is_a_round |= matches!(mail.sender, Sender::Goal(_));
    }
}

impl Session {
    pub fn append(&mut self, logged: Logged) {
        match &logged.fact {
            Fact::Preset(preset) => self.preset = Some(preset.clone()),
            Fact::Inserted(lane, at, mail) => self.lane(*lane).insert(*at, mail.clone()),
            Fact::Edited(lane, at, mail) => self.lane(*lane)[*at] = mail.clone(),
            Fact::Discarded(lane, at) => drop(self.lane(*lane).remove(*at)),
            Fact::Claimed(lane, count) => {
                let claimed: Vec<_> = self.lane(*lane).drain(..*count).collect();
                claimed.iter().for_each(|mail| self.turn.as_mut().unwrap().take_in(mail));
            }
            Fact::TurnStart(number) => self.turn = Some(Turn { number: *number, ..Turn::default() }),
            Fact::TurnEnd(ending) => {
                self.past_turns.push(Turn { ending, end: self.log.len() + 1, ..self.turn.take().unwrap() })
            }
            Fact::Said(word) => {
                let turn = self.turn.as_mut().unwrap();
                turn.has_answered = !word.calls_a_tool;
                let payers = turn.heard.tasks().filter(|task| turn.answers_to(*task));
                payers.for_each(|task| self.spent[task] += word.tokens);
            }
            Fact::Called { id, .. } => self.open_call = Some(id.clone()),
            Fact::Returned { .. } => self.open_call = None,
            _ => {}
        }
        self.log.push(logged);
        if self.turn.is_none() && !self.has_mail() {
            self.quiet_point = self.log.len();
        }
    }

    /// As the next host finds it, if this much of the log had reached the disk.
    pub fn reloaded(mut self, length: usize) -> Self {
        let Self { id, parent, directory, made_for, .. } = self;
        let mut session = Self { id, parent, directory, made_for, flushed: length, ..Self::default() };
        self.log.drain(..length).for_each(|logged| session.append(logged));
        session
    }

    pub fn lane(&mut self, lane: Lane) -> &mut Vec<Mail> {
        match lane {
            Lane::NextTurn => &mut self.next_turn,
            Lane::NextStep => &mut self.next_step,
        }
    }

    pub fn mail(&self) -> impl Iterator<Item = (Lane, usize, &Mail)> {
        let steers = self.next_step.iter().enumerate().map(|(at, mail)| (Lane::NextStep, at, mail));
        steers.chain(self.next_turn.iter().enumerate().map(|(at, mail)| (Lane::NextTurn, at, mail)))
    }

    pub fn has_logged(&self, sender: &Sender) -> bool {
        self.log.iter().any(|it| matches!(&it.fact, Fact::Inserted(.., mail) if mail.sender == *sender))
    }

    pub fn has_mail(&self) -> bool {
        !self.next_turn.is_empty() || !self.next_step.is_empty()
    }

    pub fn turns(&self) -> impl Iterator<Item = &Turn> {
        self.past_turns.iter().chain(&self.turn)
    }

    pub fn words(&self) -> impl Iterator<Item = &Word> {
        self.log.iter().filter_map(|logged| match &logged.fact {
            Fact::Said(word) => Some(word),
            _ => None,
        })
    }
}
