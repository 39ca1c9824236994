//! Our prompt among other people's prompts, steers, cancels and errors, in every order.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::one_task::OneTask;
use super::simulation::Simulation;
use crate::api::{Status, Until};
use crate::core::turns::Stopper;

const OURS: &str = "ours";

#[derive(Clone, Debug)]
enum Action {
    Prompt { steer: bool },
    Step,
    End(&'static str),
    Discard(prop::sample::Index),
    RestartQueue,
    Noise,
}

fn actions() -> impl Strategy<Value = Vec<Action>> {
    let action = prop_oneof![
        4 => any::<bool>().prop_map(|steer| Action::Prompt { steer }),
        4 => Just(Action::Step),
        4 => prop::sample::select(&["completed", "completed", "aborted", "error"]).prop_map(Action::End),
        1 => any::<prop::sample::Index>().prop_map(Action::Discard),
        2 => Just(Action::RestartQueue),
        1 => Just(Action::Noise),
    ];
    prop::collection::vec(action, 0..30)
}

fn perform(session: &mut Simulation, action: &Action) {
    match action {
        Action::Prompt { steer } => session.prompt(&format!("theirs-{}", session.log.len()), *steer),
        Action::Step => session.step(),
        Action::End(kind) => session.end(kind),
        Action::Discard(index) => match [&session.next_turn[..], &session.next_step].concat() {
            queued if queued.is_empty() => {}
            queued => session.discard(index.get::<String>(&queued)),
        },
        Action::RestartQueue => session.restart_queue(),
        Action::Noise => session.append("session/title", json!({"title": "noise"})),
    }
}

fn new_fold() -> OneTask {
    OneTask::new(OURS, Until::Turn)
}

/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` turn these tests into a fuzzing run.
fn seeded() -> ProptestConfig {
    let config = ProptestConfig::default();
    let rng_seed =
        if config.rng_seed == RngSeed::Random { RngSeed::Fixed(20_261_104) } else { config.rng_seed };
    ProptestConfig { cases: config.cases.max(2000), rng_seed, ..config }
}

fn any_event() -> impl Strategy<Value = (&'static str, Value)> {
    let id = prop::sample::select(&[OURS, "ours:fix", "a", "b"]);
    let kinds = prop::sample::select(&[
        "agent/inbox/spliced",
        "turn/start",
        "turn/end",
        "assistant/message",
        "tool/call",
        "tool/result",
        "approval/asked",
        "approval/decided",
        "job/registered",
        "job/settled",
        "subagent/catalog",
        "workspace/changes",
        "deliverables/presented",
    ]);
    let number = prop::sample::select(&[0, 1, 2, u64::MAX]);
    (kinds, id, number.clone(), number, any::<bool>()).prop_map(|(kind, id, a, b, flag)| {
        let message = json!({"id": id, "toolCallId": id, "isError": flag, "content": [{"type": "text", "text": id}],
            "source": {"kind": if a == 2 { "subagent-settled" } else { "user" }, "rpcId": id, "senderSessionId": id}});
        let data = json!({"turn": a, "target": if flag { "next-turn" } else { "next-step" }, "start": a, "removedCount": b,
            "inserted": [message], "message": message, "usage": {"totalTokens": b}, "reason": flag.then(|| json!({"kind": id})),
            "id": id, "callId": id, "name": id, "toolName": id, "jobId": id, "childId": id, "files": [{"path": id}],
            "outcome": (b == 2).then_some("rejected")});
        (kind, data)
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_fold_agrees_with_the_truth_after_every_tick(before in actions(), steer: bool, after in actions()) {
        let mut session = Simulation::default();
        before.iter().for_each(|action| perform(&mut session, action));
        session.prompt(OURS, steer);
        let (mut fold, mut fed) = (new_fold(), 0);
        for action in [Action::Noise].iter().chain(&after) {
            perform(&mut session, action);
            fold.feed(&session.log[std::mem::replace(&mut fed, session.log.len())..]);

            let queued = session.next_turn.iter().chain(&session.next_step).any(|id| id == OURS);
            let number = session.claimed_by.get(OURS).copied();
            let turn = number.map(|number| &session.turns[number - 1]);
            let open = turn.is_some_and(|turn| turn.ending.is_none());
            let shared = turn.is_some_and(|turn| turn.claims > 1);
            prop_assert_eq!(fold.is_done(), !queued && !open);
            prop_assert_eq!(fold.is_parked(), queued && !session.running());
            prop_assert_eq!(matches!(fold.next_stopper(), Some(Stopper::CancelTurn { .. })), open && !shared);

            let outcome = if fold.is_done() { fold.outcome() } else { fold.progress() };
            let status = match turn {
                Some(turn) => turn.ending.map_or(Status::Running, Status::named),
                None if queued => Status::Queued,
                None => Status::Aborted,
            };
            prop_assert_eq!((outcome.status, outcome.turn as usize, outcome.shared_turn), (status, number.unwrap_or(0), shared));
            prop_assert_eq!(&*outcome.text, turn.map(|turn| turn.said.join("\n\n")).unwrap_or_default());
            prop_assert_eq!(outcome.usage.total() as usize, turn.map_or(0, |turn| turn.said.len()));
        }
    }

    #[test]
    fn a_log_that_makes_no_sense_still_ends_in_a_final_status(
        events in prop::collection::vec((any_event(), prop::sample::select(&["session", "session", "a"])), 0..40),
        stop_at in 0..80_usize,
    ) {
        let mut fold = OneTask::new(OURS, Until::Settled);
        for (seq, ((kind, data), session)) in events.into_iter().enumerate() {
            let event = json!({"type": kind, "seq": seq, "time": 0, "data": data}).to_string();
            fold.handle_event(session, &serde_json::from_str(&event).unwrap());
            if seq == stop_at {
                fold.fold.account_mut(OURS).unwrap().is_winding_down = true;
            }
            prop_assert!(fold.progress().status.is_open() && !fold.outcome().status.is_open());
            prop_assert!(fold.outcome().text.contains(&*fold.final_message()));
            prop_assert!(!fold.is_done() || !fold.is_parked());
        }
    }
}

#[test]
fn only_the_first_4000_tool_calls_are_kept() {
    let mut session = Simulation::default();
    session.prompt(OURS, false);
    for call in 0..4001 {
        session.append("tool/call", json!({"callId": call.to_string(), "name": "read"}));
    }
    let mut fold = new_fold();
    fold.feed(&session.log);
    let outcome = fold.progress();
    assert_eq!((outcome.tools.len(), outcome.tools_truncated), (4000, true));
}

#[test]
fn an_ending_without_a_reason_is_unknown_and_a_new_kind_passes_through() {
    for (reason, status) in [(Value::Null, "unknown"), (json!({"kind": "superseded"}), "superseded")] {
        let mut session = Simulation::default();
        session.prompt(OURS, false);
        session.append("turn/end", json!({"turn": 1, "reason": reason}));
        let mut fold = new_fold();
        fold.feed(&session.log);
        assert_eq!(fold.outcome().status.to_string(), status);
    }
}

#[test]
fn a_subagent_that_someone_else_started_is_not_ours_to_wait_for_or_stop() {
    let mut session = Simulation::default();
    session.prompt("theirs", false);
    session.append("subagent/catalog", json!({"childId": "their-child"}));
    session.prompt(OURS, true);
    session.step();
    session.end("completed");
    let mut fold = OneTask::new(OURS, Until::Settled);
    fold.feed(&session.log);
    assert!(fold.is_done() && fold.next_stopper().is_none());
}

#[test]
fn a_report_that_lands_in_someone_elses_turn_does_not_bring_their_earlier_words() {
    let mut session = Simulation::default();
    session.prompt(OURS, false);
    session.append("subagent/catalog", json!({"childId": "child"}));
    session.end("completed");
    session.prompt("theirs", false);
    session.step();
    let report = json!({"id": "report", "source": {"kind": "subagent-settled", "senderSessionId": "child"}});
    session.append("agent/inbox/spliced", json!({"target": "next-step", "start": 0, "inserted": [report]}));
    session.next_step.push("report".into());
    session.step();
    let mut fold = OneTask::new(OURS, Until::Settled);
    fold.feed(&session.log);
    assert_eq!((&*fold.progress().text, fold.progress().shared_turn), (&*session.turns[1].said[1], true));
}

/// DSH 0.2.2 puts the messages of a cancelled step back.
#[test]
fn a_claimed_prompt_that_returns_to_the_inbox_is_queued_again() {
    let mut session = Simulation::default();
    session.prompt(OURS, false);
    session.prompt(OURS, false);
    session.end("aborted");
    let mut fold = new_fold();
    fold.feed(&session.log);
    assert!(!fold.is_done() && fold.is_parked());
    let fed = session.log.len();
    session.restart_queue();
    session.step();
    session.end("completed");
    fold.feed(&session.log[fed..]);
    assert_eq!((fold.is_done(), fold.outcome().status, fold.outcome().turn), (true, Status::Completed, 2));
}
