//! Mocha's default reporter, `spec`.

use super::nesting::Nesting;
use super::{Report, count, indent_of, without_duration};

pub fn read(lines: &[&str]) -> Option<Report> {
    let is_a_summary =
        |line: &str| indent_of(line) == 2 && line.contains(" passing (") && starts_with_a_digit(line);
    let Some(last_summary) = lines.iter().rposition(|line| is_a_summary(line)) else {
        return Some(Report::default());
    };
    let mut report = Report::default();
    let mut nesting = Nesting::default();
    let mut failed = 0;
    let mut ends_with_a_failure = false;
    for (at, line) in lines.iter().enumerate() {
        let (indent, text) = (indent_of(line), line.trim_start());
        let (mark, name) = text.split_once(' ').unwrap_or((text, ""));
        if is_a_summary(line) {
            report.passed += count(text, "passing");
            report.summaries += 1;
        } else if indent == 2 && name == "failing" {
            failed += count(text, "failing");
        } else if at > last_summary || indent < 2 {
            // The details of the failures, or what a test has printed.
        } else if ["✔", "✓", "√"].contains(&mark) {
            nesting.close(indent);
            report.passing.push(nesting.add(without_duration(name), false));
            ends_with_a_failure = false;
        } else if mark.ends_with(')') && starts_with_a_digit(mark) {
            nesting.close(indent);
            report.failing.push(nesting.add(name, true));
            // The tests behind a failed hook never run.
            report.is_cut_off |= name.contains("\" hook");
            ends_with_a_failure = true;
        } else if mark == "-" {
            ends_with_a_failure = false;
        } else {
            nesting.open(indent, text);
        }
    }
    // `bail` may be set in a file, and leaves no other trace.
    report.is_cut_off |= failed == 1 && ends_with_a_failure;
    report.agreeing_with(failed)
}

fn starts_with_a_digit(text: &str) -> bool {
    text.trim_start().starts_with(|c: char| c.is_ascii_digit())
}
