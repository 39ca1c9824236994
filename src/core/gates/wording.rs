//! What the agent and the caller are told about a task's commands.

use super::blockage::Blockage;
use super::progress::Gates;
use super::requirements::Requirements;
use super::run::{End, Run, Stage};
use crate::api::{Ending, Reason};
use crate::clock::spoken;
use crate::text::one_line;

const MOST_PATHS_NAMED: usize = 20;
const WHAT_COUNTS: &str = "A test that fails without your change is what shows it to be right, so add one if you \
    change behaviour that has none.";
const WAY_OUT: &str = "Do not skip, weaken or delete tests, or change what the check runs: the user is shown \
    such edits. If the check cannot honestly be met, say so and why. That is a good answer.";

/// Goes with the prompt of a task that has a check.
pub fn briefing(requirements: &Requirements) -> String {
    let check = requirements.check.as_ref().map(|command| {
        let place = if command.runs_at_the_root { " at the root of the repository" } else { "" };
        let demand = if requirements.allows_old_failures {
            "Tests that already fail may stay so, but no other may fail"
        } else {
            "It must pass"
        };
        format!("When you have finished, `{}` is run{place}. {demand}. {WHAT_COUNTS} {WAY_OUT}", command.text)
    });
    let protect = (!requirements.protect.is_empty()).then(|| {
        format!("Do not change, add or delete files that match: {}", requirements.protect.join(", "))
    });
    format!("({})", check.into_iter().chain(protect).collect::<Vec<_>>().join(" "))
}

/// Sends the failed `run` back to the agent. `gates.rounds` counts this round.
pub fn request_to_repair(gates: &Gates, run: &Run, has_a_schema: bool) -> String {
    let command = gates.requirements.check.as_ref().map_or("", |command| &command.text);
    let history = match &gates.before {
        Some(before) if before.has_passed() => "It passed before you began.",
        Some(before) if before.is_evidence() => "It was already failing before you began.",
        _ => "It is not known whether it passed before you began.",
    };
    let left_behind = match &run.left_behind[..] {
        [] => String::new(),
        all => format!(
            "It runs on exactly what the user will get, which leaves these behind in your copy: {}. ",
            listed(all)
        ),
    };
    let news = match &run.end {
        End::Protected(paths) => {
            format!(
                "You have changed files that are protected. Put them back as they were: {}",
                listed(paths)
            )
        }
        end => format!(
            "The check `{command}` {}. {history}{}\n\n```\n{}\n```\n\n{left_behind}Mend the cause. {WAY_OUT}",
            what_happened(end, &gates.requirements),
            tests_to_mend(run, &gates.requirements),
            run.excerpt
        ),
    };
    let schema =
        if has_a_schema { " End with your whole answer again, in the form that was asked for." } else { "" };
    format!(
        "{news}\n\nThis is repair round {} of {}.{schema}",
        gates.rounds,
        gates.requirements.most_rounds()
    )
}

/// For an agent that has not seen the last run, which failed.
pub fn about_the_failure(gates: &Gates) -> String {
    let Some(run) = gates.after.last() else { return String::new() };
    // Only the output is stored.
    let output = if run.excerpt.is_empty() { &run.output } else { &run.excerpt };
    let why = why_it_failed(&gates.requirements, Stage::After, run);
    format!("{why}{}\n\n```\n{output}\n```", tests_to_mend(run, &gates.requirements))
}

/// The new failures come first. If old ones are allowed, they are not named.
fn tests_to_mend(run: &Run, requirements: &Requirements) -> String {
    let Some(tests) = &run.findings.tests else { return String::new() };
    let mut lists = vec![
        ("These passed before your change, and now fail", &tests.broken),
        ("These did not fail before your change", &tests.new_failures),
        ("These ran before your change, and no longer do", &tests.gone),
    ];
    if !requirements.allows_old_failures {
        lists.push(("These failed before your change too", &tests.still_failing));
    }
    lists.retain(|(_, names)| !names.is_empty());
    let mut text: String = lists.iter().map(|(what, names)| format!("\n{what}: {}", listed(names))).collect();
    if requirements.allows_old_failures && !tests.still_failing.is_empty() {
        text.push_str("\nTests that failed before your change may stay as they are.");
    }
    text
}

/// For a run that has harmed no test, on a suite that was already red.
fn about_old_failures(requirements: &Requirements, run: &Run) -> String {
    let has_old_failures = run.findings.tests.as_ref().is_some_and(|tests| !tests.still_failing.is_empty());
    match &run.findings.doubt {
        Some(doubt) if requirements.allows_old_failures => {
            format!(" It cannot count as no worse, because {doubt}.")
        }
        Some(doubt) if has_old_failures => format!(
            " No test is seen to have newly failed. `allowOldFailures` accepts that, but not while {doubt}."
        ),
        None if run.findings.is_no_worse => {
            " Only tests that already failed are failing, which `allowOldFailures` accepts.".into()
        }
        _ => String::new(),
    }
}

/// Why a task ends, when `run` has had the last word.
pub fn failure(requirements: &Requirements, stage: Stage, run: &Run) -> Reason {
    let why = why_it_failed(requirements, stage, run);
    let mut reason = match (&run.end, stage) {
        (End::Blocked(Blockage { repository, .. }), _) => {
            Reason::new(Ending::CheckBlocked).with("repository", repository.clone())
        }
        (_, Stage::Setup) => Reason::new(Ending::SetupFailed),
        (_, Stage::Before) => Reason::new(Ending::CheckFailed),
        (_, Stage::After) => {
            return Reason::new(Ending::CheckFailed)
                .with("message", why + &about_old_failures(requirements, run));
        }
    };
    reason = reason.with("exitCode", run.exit_code()).with("output", &*run.output);
    match stage {
        Stage::After => reason.with("message", format!("{why} Then run the check again.")),
        _ => reason.with("message", format!("{why} The agent was not started, so mend that and ask again.")),
    }
}

/// Why a task ends whose first run has ruled its check out only after the agent had started.
pub fn late_failure(requirements: &Requirements, run: &Run) -> Reason {
    let why = why_it_failed(requirements, Stage::Before, run);
    let message = format!("{why} The agent was stopped, so mend that and ask again.");
    failure(requirements, Stage::Before, run).with("message", message)
}

pub fn why_it_failed(requirements: &Requirements, stage: Stage, run: &Run) -> String {
    let (name, command) = match stage {
        Stage::Setup => ("set-up command", &requirements.setup),
        Stage::Before | Stage::After => ("check", &requirements.check),
    };
    let command = command.as_ref().map(|it| format!(" \"{}\"", one_line(&it.text, 200))).unwrap_or_default();
    let happened = match stage {
        Stage::Setup | Stage::Before if run.lacks_its_program() => {
            let whose = if requirements.callers_path.is_some() { "your PATH or DSH's" } else { "DSH's PATH" };
            format!("names a program that cannot be found or run, on {whose}")
        }
        _ => what_happened(&run.end, requirements),
    };
    match &run.end {
        End::Protected(paths) => format!("The task changed protected files: {}.", listed(paths)),
        _ => format!("The {name}{command} {happened}."),
    }
}

fn what_happened(end: &End, requirements: &Requirements) -> String {
    match end {
        End::Exited(code) => format!("failed with exit code {code}"),
        End::TimedOut => format!("was stopped at its time limit of {}", spoken(requirements.timeout_ms())),
        End::Protected(_) => "was not run, because protected files have changed".into(),
        End::NotStarted(why) => format!("could not be run ({why})"),
        End::Blocked(Blockage { sign, repository }) => {
            let remedy = match repository {
                Some(repository) => format!(
                    "The person can let it run outside the sandbox with `dsh-rpc trust \"{repository}\"`, or with Trust \
                     on DSH's Tasks page. Code that the agent wrote then runs with their rights, so a model must ask them, \
                     and never do this itself"
                ),
                None => {
                    "No trust covers a read-only task, a named client or a sandboxed session, so it needs a \
                         command that starts no child with pipes"
                        .into()
                }
            };
            format!("was stopped by DSH's sandbox ({sign}), and not by a failing test. {remedy}")
        }
        End::Stopped | End::StillRunning | End::Abandoned => "was stopped".into(),
        End::Cut => "was cut short when DSH or the plugin stopped, and is not repeated unasked".into(),
    }
}

fn listed(paths: &[String]) -> String {
    let named = paths.iter().take(MOST_PATHS_NAMED).map(String::as_str).collect::<Vec<_>>().join(", ");
    if paths.len() > MOST_PATHS_NAMED {
        format!("{named} and {} more", paths.len() - MOST_PATHS_NAMED)
    } else {
        named
    }
}
