//! `go test`. It has no totals, so with `-v` the tests that ended are held against those that started.

use std::collections::HashSet;

use super::{Report, without_duration};

pub fn read(lines: &[&str]) -> Option<Report> {
    let mut report = Report::default();
    let mut started = HashSet::new();
    let mut ended = Vec::new();
    let mut is_verbose = false;
    for line in lines {
        if let Some(name) = line.strip_prefix("=== RUN ") {
            started.insert(name.trim());
            is_verbose = true;
        } else if let Some((result, name)) =
            line.trim_start().strip_prefix("--- ").and_then(|it| it.split_once(": "))
        {
            if ["PASS", "FAIL", "SKIP"].contains(&result) {
                ended.push((without_duration(name), result));
            }
        } else if line.starts_with("panic: ") || line.starts_with("fatal error: ") {
            report.is_cut_off = true;
        } else if let Some((result @ ("ok  " | "FAIL"), rest)) = line.split_once('\t') {
            let package = rest.split(['\t', ' ']).next().unwrap_or_default();
            if is_verbose && !ended.iter().all(|(name, _)| started.contains(name)) {
                return None;
            }
            report.is_cut_off |= ended.len() < started.len();
            let failed_before = report.failing.len();
            add_tests(&mut report, package, &ended);
            match (result == "FAIL", report.failing.len() > failed_before) {
                (true, false) if rest.ends_with(" failed]") => report.add_unloadable(package),
                (true, false) => report.failing.push(package.into()),
                (false, true) => return None,
                _ => {}
            }
            report.summaries += 1;
            started.clear();
            ended.clear();
        }
    }
    if report.summaries == 0 {
        return Some(Report::default());
    }
    report.is_cut_off |= !started.is_empty() || !ended.is_empty();
    Some(Report { passed: report.passing.len(), is_uncounted: !is_verbose, ..report })
}

/// A test that fails with one of its subtests is not counted again.
fn add_tests(report: &mut Report, package: &str, ended: &[(&str, &str)]) {
    let mut has_a_failed_subtest = HashSet::new();
    for (name, _) in ended.iter().filter(|(_, result)| *result == "FAIL") {
        has_a_failed_subtest.extend(name.match_indices('/').map(|(at, _)| &name[..at]));
    }
    let has_subtests: HashSet<_> =
        ended.iter().filter_map(|(name, _)| Some(name.rsplit_once('/')?.0)).collect();
    for (name, result) in ended {
        match *result {
            "PASS" if !has_subtests.contains(name) => report.passing.push(format!("{package} > {name}")),
            "FAIL" if !has_a_failed_subtest.contains(name) => {
                report.failing.push(format!("{package} > {name}"))
            }
            _ => {}
        }
    }
}
