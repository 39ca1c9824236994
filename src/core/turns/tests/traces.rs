//! The fold against logs recorded from the real host.

use std::collections::BTreeSet;

use super::one_task::OneTask;
use crate::api::{PendingKind, RefusalCause, Until};
use crate::core::turns::{Finding, Stopper};
use crate::host::Event;

const DIR: &str = "__test__/traces";
const CHILD: &str = "57aa561d-779a-419d-9e2e-94decd061980";

/// Trace, request, turn, status and text.
const EXPECTED: &[(&str, &str, u32, &str, &str)] = &[
    ("approval-allowed", "req-1", 1, "completed", "done"),
    ("approval-late-listener", "req-1", 1, "aborted", ""),
    ("approval-rejected", "req-1", 1, "completed", "done"),
    ("approval-unattended", "req-1", 1, "aborted", ""),
    ("archived-blocked", "arch", 1, "blocked", ""),
    ("cancel", "req-1", 1, "aborted", "01"),
    ("cancel-before-user-message", "req-1", 1, "aborted", ""),
    ("cancel-drop-inbox", "req-2", 0, "aborted", ""),
    ("cancel-then-requeue", "req-2", 2, "completed", "two"),
    ("cancel-with-queue", "req-2", 2, "completed", "two"),
    ("cancel-with-queue", "req-3", 3, "completed", "three"),
    ("error-with-queue", "req-1", 1, "error", ""),
    ("error-with-queue", "req-2", 0, "queued", ""),
    ("http-401", "req-1", 1, "error", ""),
    ("http-429-recovers", "req-1", 1, "completed", "fine"),
    ("http-500-retries", "req-1", 1, "error", ""),
    ("kill9-after-new-prompt", "req-2", 2, "completed", "two"),
    ("kill9-after-new-prompt", "req-new", 3, "completed", "new"),
    ("kill9-cold-inspect", "req-1", 1, "interrupted", ""),
    ("kill9-cold-inspect", "req-2", 0, "queued", ""),
    ("kill9-pending-approval", "req-1", 1, "interrupted", ""),
    ("max-tokens", "req-1", 1, "max-tokens", "half"),
    ("plain", "req-1", 1, "completed", "hello"),
    ("present-missing", "req-1", 1, "completed", "done"),
    ("present-outside", "req-1", 1, "completed", "done"),
    ("question-answered", "req-1", 1, "completed", "done"),
    ("question-unattended", "req-1", 1, "aborted", ""),
    ("queue-remove", "req-2", 0, "aborted", ""),
    ("reasoning", "req-1", 1, "completed", "done"),
    ("sigterm-after-new-prompt", "req-new", 2, "completed", "new"),
    ("sigterm-cold-inspect", "req-1", 1, "interrupted", ""),
    ("sigterm-cold-inspect", "req-late", 0, "aborted", ""),
    ("steer-idle", "req-1", 1, "completed", "one"),
    ("steer-running", "req-2", 1, "completed", "0123456789\n\nsteered"),
    ("subagent", "req-1", 1, "completed", "parent-done"),
    ("subagent-child", "req-1", 0, "queued", ""),
    ("tool-bash", "req-1", 1, "completed", "running\n\ndone"),
    ("tool-bash-full-access", "req-1", 1, "completed", "done"),
    ("two-queued", "req-1", 1, "completed", "one"),
    ("two-queued", "req-2", 2, "completed", "two"),
    ("write-present", "req-1", 1, "completed", "done"),
];

fn read(trace: &str) -> String {
    std::fs::read_to_string(format!("{DIR}/{trace}.jsonl")).unwrap()
}

/// The logged events. Lines of live ones, which the fold never sees, do not parse as events.
fn events(trace: &str) -> Vec<Event> {
    read(trace)
        .lines()
        .filter(|line| !line.starts_with(r#"{"bus""#))
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn fold_of(events: &[Event], request: &str, until: Until) -> OneTask {
    let mut fold = OneTask::new(request, until);
    events.iter().for_each(|event| fold.handle_event("session", event));
    fold
}

fn folded(trace: &str) -> OneTask {
    fold_of(&events(trace), "req-1", Until::Turn)
}

#[test]
fn every_trace_gives_each_request_its_own_outcome() {
    let names =
        std::fs::read_dir(DIR).unwrap().map(|file| file.unwrap().path().file_stem().unwrap().to_owned());
    assert_eq!(names.collect::<BTreeSet<_>>(), EXPECTED.iter().map(|row| row.0.into()).collect());
    for &(trace, request, turn, status, text) in EXPECTED {
        let fold = fold_of(&events(trace), request, Until::Turn);
        let outcome = if fold.is_done() { fold.outcome() } else { fold.progress() };
        assert_eq!(
            (outcome.turn, &*outcome.status.to_string(), &*outcome.text),
            (turn, status, text),
            "{trace} {request}"
        );
        assert_eq!(outcome.shared_turn, trace == "steer-running", "{trace} {request}");
    }
}

#[test]
fn claims_from_the_log_match_the_hosts_live_announcements() {
    let mut checked = 0;
    for trace in EXPECTED.iter().map(|row| row.0).collect::<BTreeSet<_>>() {
        for line in read(trace).lines().filter(|line| line.contains("agent/inbox/claimed")) {
            let claim: serde_json::Value = serde_json::from_str(line).unwrap();
            let Some(request) = claim["message"]["source"]["rpcId"].as_str() else { continue };
            assert_eq!(
                claim["turn"],
                fold_of(&events(trace), request, Until::Turn).progress().turn,
                "{trace} {request}"
            );
            checked += 1;
        }
    }
    assert_eq!(checked, 34);
}

#[test]
fn refusals_come_from_the_hosts_events() {
    let causes =
        |trace| folded(trace).outcome().refusals.iter().map(|refusal| refusal.cause).collect::<Vec<_>>();
    assert_eq!(causes("approval-rejected"), [RefusalCause::Approval]);
    assert_eq!(causes("tool-bash"), [RefusalCause::NoSandbox]);
    for trace in ["approval-allowed", "approval-unattended", "present-missing", "tool-bash-full-access"] {
        assert_eq!(causes(trace), [], "{trace}");
    }
}

#[test]
fn what_a_turn_waits_for_is_pending_until_it_is_decided() {
    for (trace, kind, last) in
        [("approval-rejected", PendingKind::Approval, 20), ("question-answered", PendingKind::Question, 19)]
    {
        let mut fold = fold_of(&events(trace)[..=last], "req-1", Until::Turn);
        fold.fold.assume_questions_were_asked();
        assert_eq!(fold.progress().pending.iter().map(|item| item.kind).collect::<Vec<_>>(), [kind]);
        fold.handle_event("session", &events(trace)[last + 1]);
        assert_eq!(fold.progress().pending, []);
    }
}

#[test]
fn a_settled_task_outlasts_its_turn_and_takes_the_follow_up() {
    let parent = events("subagent");
    let mut fold = fold_of(&parent[..=27], "req-1", Until::Settled);
    let findings = fold.fold.take_findings();
    assert!(
        matches!(&findings[..], [(_, Finding::Subagent { id }), (_, Finding::ToolsRan(_))] if id == CHILD)
    );
    assert!(!fold.is_done() && fold.account().has_lost_work("session"));
    assert_eq!(
        fold.next_stopper(),
        Some(Stopper::StopSubagents { parent: "session".into(), subagent_ids: vec![CHILD.into()] })
    );
    events("subagent-child").iter().for_each(|event| fold.handle_event(CHILD, event));
    fold.handle_event("session", &parent[28]);
    fold.fold.handle_subagent_stopped(CHILD);
    assert!(!fold.is_done(), "the child's report is still in the inbox");
    parent[29..].iter().for_each(|event| fold.handle_event("session", event));
    assert!(fold.is_done() && !fold.account().has_lost_work("session"));
    assert_eq!((&*fold.outcome().text, fold.outcome().usage.total()), ("parent-done\n\nok", 4 * 127));
}

#[test]
fn a_tasks_spans_leave_out_the_turn_that_it_waited_behind() {
    let log = events("two-queued");
    let fold = fold_of(&log, "req-2", Until::Turn);
    let own: String = log
        .iter()
        .filter(|event| fold.account().spans.contains(event.seq))
        .map(|event| event.raw.get())
        .collect();
    assert!(own.contains(r#"{"turn":2}"#) && own.contains(r#""text":"two""#) && !own.contains(r#""turn":1"#));
}
