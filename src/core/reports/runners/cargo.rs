//! `cargo test`, which runs one program for each target.

use super::{Report, count};

pub fn read(lines: &[&str]) -> Option<Report> {
    if !lines.iter().any(|line| line.starts_with("test result: ")) {
        return Some(Report::default());
    }
    let mut report = Report::default();
    let (mut failed, mut started) = (0, 0);
    let mut target = "";
    let mut is_among_the_failures = false;
    let mut has_stopped = false;
    for line in lines {
        let text = line.trim_start();
        if let Some(rest) = text.strip_prefix("Running ").filter(|_| line.starts_with(' ')) {
            target = rest.trim_start_matches("unittests ").split(" (").next().unwrap_or_default();
        } else if text.starts_with("Doc-tests ") {
            target = "doc";
        } else if line.starts_with("running ") && (line.ends_with(" test") || line.ends_with(" tests")) {
            started += 1;
        } else if let Some(totals) = line.strip_prefix("test result: ") {
            failed += count(totals, "failed");
            report.passed += count(totals, "passed");
            report.summaries += 1;
        } else if let Some(name) = line.strip_prefix("test ").and_then(|it| it.strip_suffix(" ... ok")) {
            report.passing.push(whole_name(target, name));
        } else if let Some(name) = line.strip_prefix("    ").filter(|_| is_among_the_failures) {
            // Unlike the lines above it, this list is also there with `--quiet`.
            report.failing.push(whole_name(target, name));
            continue;
        } else if line.starts_with("error: ") {
            // With `--no-fail-fast` it goes on, and ends with a list of the targets that failed.
            has_stopped = !line.ends_with(" failed:");
        }
        is_among_the_failures = *line == "failures:";
    }
    report.is_cut_off = has_stopped || started != report.summaries;
    report.agreeing_with(failed)
}

/// The name of a doc test has its line, which moves with every edit above it.
fn whole_name(target: &str, name: &str) -> String {
    let name = name.split(" (line ").next().unwrap_or_default().trim_end_matches(" - should panic");
    if target.is_empty() { name.into() } else { format!("{target} > {name}") }
}
