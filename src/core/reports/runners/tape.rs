//! `tape`, whose TAP is flat: a comment names a test, and a point follows for each of its assertions.

use super::tap::point;
use super::{Report, number};

pub fn read(lines: &[&str]) -> Option<Report> {
    // Node's runner has one space there.
    const PASSES: &str = "# pass  ";
    if !lines.iter().any(|line| line.starts_with(PASSES)) {
        return Some(Report::default());
    }
    let mut report = Report::default();
    let (mut failed, mut skipped) = (0, 0);
    let (mut test, mut assertions) = ("", 0);
    for line in lines {
        if let Some(total) = line.strip_prefix(PASSES) {
            report.passed += number(total);
            report.summaries += 1;
        } else if let Some(total) = line.strip_prefix("# fail  ") {
            failed += number(total);
        } else if let Some(name) = line.strip_prefix("# ") {
            (test, assertions) = (name, 0);
        } else if let Some((_, has_passed)) = point(line) {
            assertions += 1;
            match has_passed {
                Some(true) => report.passing.push(format!("{test} ({assertions})")),
                Some(false) => report.failing.push(format!("{test} ({assertions})")),
                None => skipped += 1,
            }
        }
    }
    // Its total counts a skipped assertion as passed.
    report.passed = report.passed.checked_sub(skipped)?;
    report.agreeing_with(failed)
}
