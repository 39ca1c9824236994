//! Faults that the seeds once found, each as the shortest history that shows it.

use std::sync::Arc;

use super::host::{Fact, Logged, Mail, Word};
use crate::api::{Status, Until};
use crate::core::session_watch::{SessionWatch, WatchOutput};
use crate::core::turns::{Fold, request_id};
use crate::core::{Fetch, Fetched};
use crate::host::calls::{Log, Start};
use crate::host::{Batch, Event, Lane, Notice, Sender};

const SESSION: &str = "session";
const CHILD: &str = "child";
const FIRST: &str = "rpc-first";
const SECOND: &str = "rpc-second";

/// One session's log.
#[derive(Default)]
struct Events(usize);

impl Events {
    fn at(&mut self, time: i64, facts: impl IntoIterator<Item = Fact>) -> Vec<Event> {
        let event = |fact| {
            self.0 += 1;
            Logged { fact, time, tick: 0 }.event(self.0 - 1)
        };
        facts.into_iter().map(event).collect()
    }
}

fn mail(id: &str, sender: Sender) -> Mail {
    Mail { id: id.into(), sender, cause: Default::default(), is_edited: false }
}

fn prompt(id: &str) -> Mail {
    mail(id, Sender::User(Some(id.into())))
}

fn turn_for(number: u32, mail: Mail) -> [Fact; 3] {
    [Fact::Inserted(Lane::NextTurn, 0, mail), Fact::TurnStart(number), Fact::Claimed(Lane::NextTurn, 1)]
}

fn said(text: &str, tokens: u64) -> Fact {
    let (heard, addressed) = Default::default();
    Fact::Said(Word {
        text: text.into(),
        turn: 0,
        tokens,
        heard,
        addressed,
        preset: None,
        calls_a_tool: false,
    })
}

fn spawning() -> [Fact; 3] {
    let call = Fact::Called { id: "spawn".into(), name: "subagent", arguments: "{}".into() };
    [call, Fact::Spawned(CHILD.into()), Fact::Returned { id: "spawn".into(), failed: false }]
}

fn report() -> Fact {
    Fact::Inserted(Lane::NextStep, 0, mail("report", Sender::Subagent { id: CHILD.into(), is_report: true }))
}

fn messaging() -> Fact {
    Fact::Called {
        id: "send".into(),
        name: "send_message",
        arguments: format!(r#"{{"agent_id":"{CHILD}"}}"#),
    }
}

fn fold_of(tasks: &[&str]) -> Fold {
    let mut fold = Fold::new(SESSION, Default::default());
    tasks.iter().for_each(|task| fold.track(task, Until::All));
    fold
}

fn tokens_of(fold: &Fold, task: &str) -> u64 {
    fold.account(task).unwrap().outcome().usage.total()
}

#[test]
fn a_correction_that_outlasts_a_failed_turn_does_not_complete_its_task() {
    let (mut fold, mut log) = (fold_of(&[FIRST]), Events::default());
    let correction = Fact::Inserted(Lane::NextStep, 0, prompt(&request_id(FIRST, "steer")));
    let mut events = log.at(1, turn_for(1, prompt(FIRST)));
    events.extend(log.at(2, [correction, Fact::TurnEnd("error")]));
    // The person's next turn takes the correction along, and goes well.
    events.extend(log.at(3, turn_for(2, prompt("theirs"))));
    events.extend(log.at(4, [Fact::Claimed(Lane::NextStep, 1), said("fine", 1), Fact::TurnEnd("completed")]));
    events.iter().for_each(|event| fold.handle_event(event));
    assert_eq!(fold.account(FIRST).unwrap().outcome().status, Status::Error);
}

#[test]
fn a_subagents_earlier_tokens_count_when_they_are_read_during_a_message_to_it() {
    let (mut fold, mut log) = (fold_of(&[FIRST]), Events::default());
    let mut events = log.at(1, turn_for(1, prompt(FIRST)).into_iter().chain(spawning()));
    events.extend(log.at(3, [report(), Fact::Claimed(Lane::NextStep, 1)]));
    events.extend(log.at(4, [messaging()]));
    events.iter().for_each(|event| fold.handle_event(event));
    for event in Events::default().at(2, [Fact::TurnStart(1), said("done", 70), Fact::TurnEnd("completed")]) {
        fold.handle_subagent_event(CHILD, &event);
    }
    assert_eq!(tokens_of(&fold, FIRST), 70);
}

/// One task's subagent goes on to serve another, and the batch that said so is lost.
#[test]
fn a_subagents_log_is_not_read_ahead_of_a_gap_in_its_parents() {
    let batch = |events: Vec<Event>| {
        let notices = events.into_iter().map(Notice::Event).collect();
        Arc::new(Batch { session_id: SESSION.into(), notices, bytes: 0 })
    };
    let read = |events: Vec<Event>| {
        let from = events.first().map_or(0, |event| event.seq);
        Fetched::Log(Ok(Log { from, events, turn: 0, running: true, cwd: None, live_work: None }))
    };
    let next_read = |watch: &mut SessionWatch| {
        std::iter::from_fn(|| watch.poll_output(0)).find_map(|output| match output {
            WatchOutput::Fetch(Fetch::Log { session_id, .. }) => Some(session_id),
            _ => None,
        })
    };
    let mut log = Events::default();
    let mut watch = SessionWatch::open(SESSION, fold_of(&[FIRST, SECOND]), Start::Seq(0), 0);
    assert_eq!(next_read(&mut watch).as_deref(), Some(SESSION));
    watch.handle_fetched(read(log.at(1, turn_for(1, prompt(FIRST)).into_iter().chain(spawning()))), 0);
    assert_eq!(next_read(&mut watch).as_deref(), Some(CHILD));

    let mut lost = log.at(3, [report(), Fact::Claimed(Lane::NextStep, 1), Fact::TurnEnd("completed")]);
    lost.extend(log.at(4, turn_for(2, prompt(SECOND))));
    lost.extend(log.at(5, [messaging(), Fact::Returned { id: "send".into(), failed: false }]));
    watch.handle_batch(batch(log.at(7, [said("later", 0)])), 0);
    let childs_log = || {
        let mut child = Events::default();
        let mut events = child.at(2, [Fact::TurnStart(1), said("one", 70), Fact::TurnEnd("completed")]);
        events.extend(child.at(6, [Fact::TurnStart(2), said("two", 500), Fact::TurnEnd("completed")]));
        read(events)
    };
    watch.handle_fetched(childs_log(), 0);

    while let Some(session_id) = next_read(&mut watch) {
        let log = if session_id == CHILD { childs_log() } else { read(std::mem::take(&mut lost)) };
        watch.handle_fetched(log, 0);
    }
    assert_eq!([FIRST, SECOND].map(|task| tokens_of(&watch.fold, task)), [70, 500]);
}
