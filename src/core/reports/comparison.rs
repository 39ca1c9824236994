//! What became of each test between two runs, and whether the later one is no worse.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::report::Report;
use crate::api::CheckTests;

const MOST_NAMED: usize = 20;

/// Why a run that shows no new failure may still hide one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "camelCase")]
pub enum Doubt {
    #[error("the runner's report cannot be read, for this run or for the one without the change")]
    Unread,
    #[error(
        "the runner crashed, or may have stopped at its first failure; turn that off, as with cargo's --no-fail-fast"
    )]
    CutOff,
    #[error("the runner gives no totals; have it list every test, as with go test -v")]
    Uncounted,
    #[error("no test failed, so the cause is something else")]
    NotATest,
    #[error("without a git repository, it is not known what the task changed")]
    NoSnapshot,
    #[error("fewer tests ran than before")]
    FewerTests,
    #[error("a passing and a failing test are both called \"{0}\"")]
    SameName(String),
    #[error("the stage `{0}` may never have been reached; put the test runner itself last")]
    Unreached(String),
    #[error("`{0}` may have stages that were never reached; name the test runner itself")]
    Hidden(String),
    #[error("tests were edited, and the runner does not name those that pass; have it list every test")]
    EditedUnnamed,
}

#[derive(Debug)]
pub struct Comparison<'a> {
    before: &'a Report,
    after: &'a Report,
    /// They fail now, and did not before.
    pub newly_failing: Vec<&'a str>,
    pub still_failing: Vec<&'a str>,
    pub fixed: Vec<&'a str>,
    pub gone: Vec<&'a str>,
}

impl<'a> Comparison<'a> {
    pub fn of(before: &'a Report, after: &'a Report) -> Self {
        let (still_failing, newly_failing) = split_by(&after.failing, before.failing.iter());
        let (_, no_longer_failing) = split_by(&before.failing, after.failing.iter());
        let mut gone = Vec::new();
        let mut fixed = Vec::new();
        if after.names_every_pass() {
            let passing: HashSet<_> = after.passing.iter().map(String::as_str).collect();
            let ran_before = before.passing.iter().chain(&before.failing);
            gone = split_by(ran_before, after.passing.iter().chain(&after.failing)).1;
            // A file that loads again is replaced by its tests.
            let loads_again = |name: &str| before.unloadable.iter().any(|file| file == name);
            gone.retain(|name| !loads_again(name));
            fixed =
                no_longer_failing.into_iter().filter(|it| passing.contains(it) || loads_again(it)).collect();
        } else if !after.is_cut_off && (after.is_uncounted || ran(after) >= ran(before)) {
            fixed = no_longer_failing;
        }
        Self { before, after, newly_failing, still_failing, fixed, gone }
    }

    /// The tests that fail or no longer run. Of two tries, the one with fewer is the better.
    pub fn faults(&self) -> usize {
        self.after.failing.len() + self.gone.len().max(self.fewer_tests())
    }

    pub fn fewer_tests(&self) -> usize {
        if self.after.is_uncounted { 0 } else { ran(self.before).saturating_sub(ran(self.after)) }
    }

    /// Tests failed before, none of them is seen to pass, and some no longer run.
    pub fn has_only_silenced(&self) -> bool {
        let has_lost_tests = !self.gone.is_empty() || self.fewer_tests() > 0;
        !self.before.failing.is_empty() && self.fixed.is_empty() && has_lost_tests
    }

    pub fn shows_harm(&self) -> bool {
        !self.newly_failing.is_empty() || !self.gone.is_empty()
    }

    /// For a run that failed. Without harm and without a doubt, its report is no worse than the one before.
    pub fn doubt(&self) -> Option<Doubt> {
        let Self { before, after, .. } = self;
        if after.is_cut_off || before.is_cut_off || after.summaries < before.summaries {
            return Some(Doubt::CutOff);
        }
        if after.is_uncounted || before.is_uncounted {
            return Some(Doubt::Uncounted);
        }
        if after.failing.is_empty() {
            return Some(Doubt::NotATest);
        }
        if self.fewer_tests() > 0 {
            return Some(Doubt::FewerTests);
        }
        // One of the two may have been mended, and the other broken.
        let failing: HashSet<_> = after.failing.iter().collect();
        before.passing.iter().find(|name| failing.contains(name)).cloned().map(Doubt::SameName)
    }

    /// Where passing tests have no names, a new failure is known to be an old test only if no test was touched.
    pub fn for_the_caller(&self, has_touched_tests: bool) -> CheckTests {
        let passed_before: HashSet<_> = self.before.passing.iter().map(String::as_str).collect();
        let all_are_old = !self.before.names_every_pass() && !self.before.is_cut_off && !has_touched_tests;
        let (broken, new_failures): (Vec<_>, Vec<_>) =
            self.newly_failing.iter().partition(|name| all_are_old || passed_before.contains(*name));
        CheckTests {
            broken: first_few(&broken),
            new_failures: first_few(&new_failures),
            still_failing: first_few(&self.still_failing),
            fixed: first_few(&self.fixed),
            // What a runner never reached is not gone.
            gone: if self.after.is_cut_off { Vec::new() } else { first_few(&self.gone) },
            ..self.after.counts()
        }
    }
}

impl Report {
    pub fn counts(&self) -> CheckTests {
        let passed = (!self.is_uncounted).then_some(self.passed);
        CheckTests { passed, failed: self.failing.len(), ..CheckTests::default() }
    }
}

fn ran(report: &Report) -> usize {
    report.passed + report.failing.len().saturating_sub(report.unloadable.len())
}

fn first_few(names: &[&str]) -> Vec<String> {
    names.iter().take(MOST_NAMED).map(|name| (*name).into()).collect()
}

/// The `names` that are among `others`, and those that are not. Each of `others` matches only once.
fn split_by<'a>(
    names: impl IntoIterator<Item = &'a String>,
    others: impl Iterator<Item = &'a String>,
) -> (Vec<&'a str>, Vec<&'a str>) {
    let mut unmatched: HashMap<&str, usize> = HashMap::new();
    for name in others {
        *unmatched.entry(name).or_default() += 1;
    }
    names.into_iter().map(String::as_str).partition(|name| match unmatched.get_mut(name) {
        Some(count) if *count > 0 => {
            *count -= 1;
            true
        }
        _ => false,
    })
}
