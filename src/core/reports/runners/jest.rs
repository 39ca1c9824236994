//! Jest. It names the tests that pass only with `--verbose`, or when it runs a single file.

use std::collections::HashSet;

use super::nesting::Nesting;
use super::{Report, count, indent_of, without_duration};

pub fn read(lines: &[&str]) -> Option<Report> {
    if !lines.iter().any(|line| line.starts_with("Test Suites: ")) {
        return Some(Report::default());
    }
    let mut report = Report::default();
    let mut failed = 0;
    // A failure is printed once for each of its errors, and again in the summary of a long run.
    let mut seen = HashSet::new();
    let mut nesting = Nesting::default();
    let mut file = "";
    let mut is_in_the_list = false;
    for line in lines {
        let text = line.trim_start();
        if let Some(path) = text.strip_prefix("PASS ").or(text.strip_prefix("FAIL ")) {
            file = without_duration(path.trim());
            nesting.open(0, file);
            is_in_the_list = true;
        } else if let Some(title) = line.strip_prefix("  ● ") {
            is_in_the_list = false;
            if title == "Console" || !seen.insert((file, title)) {
                continue;
            }
            if title == "Test suite failed to run" {
                report.add_unloadable(file);
                failed += 1;
            } else {
                report.failing.push(format!("{file} > {}", title.replace(" › ", " > ")));
            }
        } else if let Some(totals) = line.strip_prefix("Test Suites: ") {
            report.is_cut_off |= count(totals, "of") > 0 && count(totals, "skipped") == 0;
        } else if let Some(totals) = line.strip_prefix("Tests: ") {
            failed += count(totals, "failed");
            report.passed += count(totals, "passed");
            report.summaries += 1;
        } else if text.is_empty() {
            is_in_the_list = false;
        } else if is_in_the_list {
            match text.split_once(' ') {
                Some(("✓" | "√", name)) => {
                    nesting.close(indent_of(line));
                    report.passing.push(nesting.add(without_duration(name), false));
                }
                Some(("✕" | "×" | "○" | "✎", _)) => {}
                _ => nesting.open(indent_of(line), text),
            }
        }
    }
    report.agreeing_with(failed)
}
