//! Vitest. It names the tests that pass only with `--reporter=verbose`.

use std::collections::HashSet;

use super::{Report, count, number};

pub fn read(lines: &[&str]) -> Option<Report> {
    if !lines.iter().any(|line| line.starts_with(" Test Files  ")) {
        return Some(Report::default());
    }
    let mut report = Report::default();
    let mut failed = 0;
    // A failure is printed once for each of its errors.
    let mut seen = HashSet::new();
    let mut is_among_the_suites = false;
    for line in lines {
        if line.starts_with('⎯') && line.contains(" Failed ") {
            is_among_the_suites = line.contains(" Failed Suites ");
        } else if let Some(name) = line.strip_prefix(" FAIL  ").filter(|name| seen.insert(*name)) {
            failed += usize::from(is_among_the_suites);
            match name.split_once(" [ ") {
                Some((file, _)) if is_among_the_suites => report.add_unloadable(file),
                _ => report.failing.push(name.into()),
            }
        } else if let Some(name) = line.strip_prefix(" ✓ ").filter(|name| name.contains(" > ")) {
            let timed = name.rsplit_once(' ').filter(|(_, time)| time.ends_with("ms"));
            report.passing.push(timed.map_or(name, |(name, _)| name).into());
        } else if let Some(totals) = line.strip_prefix(" Test Files  ") {
            report.is_cut_off |= leaves_some_out(totals);
        } else if let Some(totals) = line.strip_prefix("      Tests  ") {
            failed += count(totals, "failed");
            report.passed += count(totals, "passed");
            report.is_cut_off |= leaves_some_out(totals);
            report.summaries += 1;
        } else if line.starts_with("     Errors  ") {
            // An error outside any test, such as a worker that died.
            report.is_cut_off = true;
        }
    }
    report.agreeing_with(failed)
}

/// As in `1 failed | 2 passed (9)`.
fn leaves_some_out(totals: &str) -> bool {
    let Some((parts, all)) = totals.rsplit_once('(') else { return false };
    parts.split('|').map(number).sum::<usize>() != number(all)
}
