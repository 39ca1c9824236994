//! A verdict in one line, for the CLI and MCP. `lib/ui/tasks/verdict-line.mjs` gives the page the same words.

use std::fmt::{Display, Formatter, Result};

use super::{Check, CheckVerdict, NewTests, Proof, TurnResult};

/// A line names this many files or tests, and counts the rest.
const MOST_NAMED: usize = 5;

impl TurnResult {
    /// `None` if the task has no check, and has changed something or has no copy.
    pub fn verdict_line(&self) -> Option<String> {
        match (&self.check, self.outcome.unchanged) {
            (Some(check), true) => Some(format!("no file changed; {check}")),
            (Some(check), false) => Some(check.to_string()),
            (None, true) => Some("no file changed".into()),
            (None, false) => None,
        }
    }
}

impl Check {
    /// As `passed`, or `passed*` beside edited tests, for a column.
    pub fn in_a_word(&self) -> String {
        let verdict = self.verdict.map_or("not run".into(), |verdict| verdict.to_string());
        if self.edited.is_empty() { verdict } else { verdict + "*" }
    }

    pub fn edited_in_words(&self) -> String {
        first_few(&self.edited)
    }

    fn details(&self) -> Vec<String> {
        let remark = match (self.verdict, &self.tests) {
            (Some(CheckVerdict::Flaky), _) => Some("failed, then passed on the same files".to_owned()),
            (Some(CheckVerdict::Stale), _) => Some("it ran on other files than these".to_owned()),
            (Some(CheckVerdict::NoWorse), Some(tests)) => Some(counted(tests.failed, "old failure")),
            _ => None,
        };
        let goes_without_saying = self.verdict == Some(CheckVerdict::NoWorse)
            || (self.proof.is_some() && self.before == Some(CheckVerdict::Passed));
        let before = self.before.filter(|_| !goes_without_saying).map(|before| format!("{before} before"));
        let repairs = (self.rounds > 0).then(|| counted(self.rounds.into(), "repair"));
        [remark, before, repairs].into_iter().flatten().collect()
    }

    fn clauses(&self) -> Vec<String> {
        let listed = |words: &str, names: &[String]| {
            (!names.is_empty()).then(|| format!("{words}: {}", first_few(names)))
        };
        let tests = self.tests.clone().unwrap_or_default();
        let proof = match (self.proof, self.new_tests) {
            (Some(Proof::None), _) => Some(", but nothing tests this change".to_owned()),
            (Some(Proof::NewTests), Some(new_tests)) => Some(on_the_old_code(new_tests)),
            (Some(Proof::FailedBefore), _) if self.verdict == Some(CheckVerdict::NoWorse) => {
                listed("; it fixes", &tests.fixed)
            }
            _ => listed("; what it proves is not known, since code and tests share", &self.inseparable),
        };
        let has_only_old_failures = self.verdict == Some(CheckVerdict::Failed)
            && tests.broken.is_empty()
            && tests.new_failures.is_empty();
        let but = if self.proof == Some(Proof::None) { ";" } else { ", but" };
        let edited = listed(&format!("{but} the task edited what it tests with"), &self.edited);
        let original_tests = self.original_tests.filter(|_| edited.is_some()).map(|verdict| match verdict {
            CheckVerdict::Passed => "; the original tests pass too".to_owned(),
            _ => "; the original tests fail".to_owned(),
        });
        let best_round = self.best_round.map(|round| match round {
            0 => "; this is its best round, the first try".to_owned(),
            round => format!("; this is its best round, repair {round}"),
        });
        let clauses = [
            proof,
            listed("; it breaks", &tests.broken),
            listed("; newly failing", &tests.new_failures),
            listed("; already failing", &tests.still_failing).filter(|_| has_only_old_failures),
            edited,
            original_tests,
            listed("; no longer run", &tests.gone),
            best_round,
            listed("; it ran with what an apply does not bring", &self.rests_on),
        ];
        clauses.into_iter().flatten().collect()
    }
}

fn on_the_old_code(new_tests: NewTests) -> String {
    match new_tests.failed {
        _ if new_tests.cannot_load => "; its new tests cannot be imported or compiled on the old code".into(),
        Some(1) => "; its new test fails on the old code".into(),
        Some(count) => format!("; its {count} new tests fail on the old code"),
        None => "; its new tests fail on the old code".into(),
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn first_few(names: &[String]) -> String {
    let shown = names.len().min(MOST_NAMED);
    match (names[..shown].join(", "), names.len() - shown) {
        (names, 0) => names,
        (names, more) => format!("{names} and {more} more"),
    }
}

/// As `check passed; its 2 new tests fail on the old code`.
impl Display for Check {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        match self.verdict {
            Some(verdict) => write!(out, "check {verdict}")?,
            None => write!(out, "check not run on the result")?,
        }
        let details = self.details();
        if !details.is_empty() {
            write!(out, " ({})", details.join("; "))?;
        }
        out.write_str(&self.clauses().concat())
    }
}

#[test]
fn a_line_has_the_words_that_the_page_has() {
    #[derive(serde::Deserialize)]
    struct Case {
        check: Check,
        line: String,
    }
    let cases: Vec<Case> =
        serde_json::from_str(include_str!("../../__test__/twins/verdict-lines.json")).unwrap();
    for Case { check, line } in cases {
        assert_eq!(check.to_string(), line);
    }
}
