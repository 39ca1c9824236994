//! pytest. It names the tests that pass only with `-v` or `-rp`.

use std::collections::HashSet;

use super::{Report, count};

pub fn read(lines: &[&str]) -> Option<Report> {
    if !lines.iter().any(|line| totals_in(line).is_some()) {
        return Some(Report::default());
    }
    let mut report = Report::default();
    let mut failed = 0;
    let mut passing = HashSet::new();
    let mut is_in_the_summary = false;
    for line in lines {
        if let Some(totals) = totals_in(line) {
            failed += count(totals, "failed") + count(totals, "error") + count(totals, "errors");
            report.passed += count(totals, "passed");
            report.summaries += 1;
            is_in_the_summary = false;
        } else if line.contains("= short test summary info =") {
            is_in_the_summary = true;
        } else if line.starts_with("!!!") {
            report.is_cut_off = true;
        } else if let Some(name) = passed_in(line).filter(|name| passing.insert(*name)) {
            report.passing.push(name.into());
        } else if let Some(("FAILED" | "ERROR", rest)) = line.split_once(' ').filter(|_| is_in_the_summary) {
            match without_the_message(rest) {
                name if name.contains("::") => report.failing.push(name.into()),
                file => report.add_unloadable(file),
            }
        }
    }
    report.agreeing_with(failed)
}

/// As `1 failed, 2 passed` in `=== 1 failed, 2 passed in 0.04s ===`.
fn totals_in(line: &str) -> Option<&str> {
    let text = line.trim_matches(['=', ' ']);
    if !text.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let (totals, time) = text.rsplit_once(" in ")?;
    let is_a_time = time.split(' ').next()?.strip_suffix('s')?.parse::<f64>().is_ok();
    let has_results =
        ["passed", "failed", "error", "errors", "skipped"].iter().any(|it| count(totals, it) > 0);
    (is_a_time && has_results).then_some(totals)
}

/// The name comes first with `-v`, and last with workers and in the summary.
fn passed_in(line: &str) -> Option<&str> {
    let (before, after) = line.split_once("PASSED")?;
    [before.trim(), after.trim()].into_iter().find(|name| name.contains("::"))
}

/// A test's parameters may hold the dash that comes before the message.
fn without_the_message(text: &str) -> &str {
    let name = text.split_once(" - ").map_or(text, |(name, _)| name);
    if name.contains('[') && !name.ends_with(']') {
        return text.find("] - ").map_or(text, |end| &text[..=end]);
    }
    name
}
