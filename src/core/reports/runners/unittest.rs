//! Python's `unittest`. It names the tests that pass only with `-v`.

use std::collections::HashSet;

use super::{Report, number};

pub fn read(lines: &[&str]) -> Option<Report> {
    let is_a_summary =
        |line: &str| line.starts_with("Ran ") && line.contains(" test") && line.contains(" in ");
    if !lines.iter().any(|line| is_a_summary(line)) {
        return Some(Report::default());
    }
    let mut report = Report::default();
    let mut failed = 0;
    let mut ran = None;
    let mut started = "";
    let mut ends_with_a_failure = false;
    // Each failed subtest is a failure of its own, but they are one test that ran.
    let mut failed_tests = HashSet::new();
    for line in lines {
        if is_a_summary(line) {
            ran = Some(number(&line["Ran ".len()..]));
        } else if let Some(all) = ran.take_if(|_| line.starts_with("OK") || line.starts_with("FAILED (")) {
            let total = |key: &str| {
                let values = line.split(['(', ',']).filter_map(|part| part.trim_start().strip_prefix(key));
                values.map(number).sum::<usize>()
            };
            let failures = total("failures=") + total("errors=") + total("unexpected successes=");
            let others = total("skipped=") + total("expected failures=");
            failed += failures;
            report.passed += all.saturating_sub(std::mem::take(&mut failed_tests).len() + others);
            // Stopping at the first failure leaves no other trace.
            report.is_cut_off |= failures == 1 && ends_with_a_failure;
            report.summaries += 1;
        } else if let Some(("FAIL" | "ERROR", name)) = line.split_once(": ").filter(|_| line.contains(" (")) {
            failed_tests.insert(name.split_inclusive(')').next());
            report.is_cut_off |= name.starts_with("setUp");
            if name.contains("_FailedTest") {
                report.add_unloadable(name);
            } else {
                report.failing.push(name.into());
            }
        } else if !line.is_empty() && line.chars().all(|c| ".FEsxu".contains(c)) {
            ends_with_a_failure = line.ends_with(['F', 'E']);
        } else {
            // A test's docstring puts its result on the next line.
            let (title, result) = line.rsplit_once(" ... ").unwrap_or((line, ""));
            if title.starts_with("test") && title.ends_with(')') {
                started = title;
            }
            if !result.is_empty() {
                ends_with_a_failure = result == "FAIL" || result == "ERROR";
            }
            if result == "ok" {
                report.passing.push(started.into());
            }
        }
    }
    report.agreeing_with(failed)
}
