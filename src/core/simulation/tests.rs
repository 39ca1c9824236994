//! Runs the seeds, and traces the first that fails.

use std::collections::BTreeMap;
use std::panic::catch_unwind;

use super::random::{DEFAULT_SEEDS, seeds};
use super::run::run;

/// A check proves nothing unless the seeds lead to the situation that it is about.
const SITUATIONS: &[&str] = &[
    "a batch is lost",
    "a call fails",
    "a caller leaves before its prompt is sent",
    "a cancel is refused in a shared turn",
    "a caller asks for too much",
    "a check fails for good",
    "a check is flaky",
    "a check passes after a repair",
    "a command is stopped",
    "a change is applied unchecked",
    "a copy is cleared away",
    "a copy is made",
    "a merged result fails its check",
    "an applied change has passed",
    "an apply brings an earlier task along",
    "an apply is undone",
    "the user edits during a check",
    "a run is cut short",
    "a set-up fails",
    "a step follows another",
    "a step is sealed",
    "a correction is sent",
    "a key replays",
    "a label is elsewhere",
    "a project goes on",
    "a session's preset changes under a waiting task",
    "a crash comes between two effects",
    "a crash loses a task's quiet point",
    "a crash loses the tail of a log",
    "a crash loses a stored task's prompt",
    "a flush fails",
    "a goal is stopped",
    "a guard stops a late cancel",
    "a job is stopped",
    "a parked queue is restarted",
    "a preset is kept for a later turn",
    "a prompt call goes unanswered",
    "a prompt call is given up before it lands",
    "a prompt call throws too late",
    "a read fails",
    "a result holds a reply to someone else",
    "a save fails",
    "a subagent is denied",
    "a subagent is stopped",
    "a task completes",
    "a task completes in spite of a crash",
    "a task ends with its output",
    "a task fails or is stopped",
    "a task is discarded",
    "a task is interrupted",
    "a task is refused",
    "a task is steered",
    "a task never starts",
    "a task runs out of time",
    "a task runs out of tokens",
    "a task's output is invalid",
    "a turn is stopped",
    "an agent starts before its first run has ended",
    "an approval is denied",
    "an ask is turned away",
    "an earlier subagent gets a message",
    "an ended task is cancelled",
    "an ending is reported before the ledger has it",
    "the cap is reached",
    "the host crashes",
    "the host is too busy for a prompt",
    "the person cancels a turn",
    "the person edits a prompt",
    "the person removes a prompt",
    "the plugin is reloaded",
    "the wall clock jumps",
];

#[test]
fn every_promise_holds_in_seeded_histories() {
    let count = seeds().end - seeds().start;
    let mut met = BTreeMap::<_, u64>::new();
    let mut failures = BTreeMap::<String, Vec<u64>>::new();
    for seed in seeds() {
        let Ok(journal) = catch_unwind(|| run(seed, count == 1)) else {
            failures.entry("a panic".into()).or_default().push(seed);
            continue;
        };
        journal.situations.into_iter().for_each(|situation| *met.entry(situation).or_default() += 1);
        if let Some((invariant, message)) = journal.violation {
            // Without its numbers, a message names a kind of failure.
            let kind = message.lines().next().unwrap_or_default().replace(|it: char| it.is_ascii_digit(), "");
            failures.entry(format!("{invariant:?}: {kind}")).or_default().push(seed);
        }
    }
    if let Some(seed) = failures.values().flatten().min() {
        if count > 1 {
            let _ = catch_unwind(|| run(*seed, true));
        }
        for (kind, seeds) in &failures {
            println!(
                "FAILED in {} of {count} seeds, from {:?}: {kind}",
                seeds.len(),
                &seeds[..seeds.len().min(6)]
            );
        }
        panic!("seed {seed} is traced above; SIMULATION_FIRST_SEED=<seed> SIMULATION_SEEDS=1 traces another");
    }
    println!("Seeds in which each situation occurred: {met:#?}");
    if count >= DEFAULT_SEEDS {
        let missing: Vec<_> = SITUATIONS.iter().filter(|situation| !met.contains_key(*situation)).collect();
        assert!(missing.is_empty(), "no seed led to {missing:?}");
    }
}
