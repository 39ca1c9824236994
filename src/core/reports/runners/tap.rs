//! The Test Anything Protocol, as the runner `tap` prints it. Node's runner prints the same points.

use std::collections::HashMap;

use super::nesting::Nesting;
use super::{Report, indent_of, number};

const SOURCE_FILES: [&str; 6] = [".js", ".mjs", ".cjs", ".ts", ".mts", ".cts"];

/// The results in a tree of tests.
#[derive(Default)]
pub struct Points<'a> {
    pub nesting: Nesting<'a>,
    pub report: Report,
    /// Groups and skipped tests included.
    pub all: usize,
    pub failed_leaves: usize,
    pub failed_groups: usize,
    /// Present if tests of one name are numbered. Those of `tap` are assertions, mostly called "should be equal".
    times_seen: Option<HashMap<String, usize>>,
}

impl<'a> Points<'a> {
    /// `has_passed` is absent for a test that was skipped. A group's result follows those of its tests.
    pub fn note(&mut self, indent: usize, name: &str, has_passed: Option<bool>) {
        let group = self.nesting.close(indent).filter(|group| group.has_tests);
        let mut whole = self.nesting.add(name, has_passed == Some(false));
        if let Some(times_seen) = &mut self.times_seen {
            let times = times_seen.entry(whole.clone()).or_default();
            *times += 1;
            if *times > 1 {
                whole = format!("{whole} ({times})");
            }
        }
        self.all += 1;
        match (has_passed, group) {
            (Some(true), None) => self.report.passing.push(whole),
            (Some(false), None) => {
                self.failed_leaves += 1;
                if whole == name && SOURCE_FILES.iter().any(|ending| name.ends_with(ending)) {
                    self.report.unloadable.push(whole.clone());
                }
                self.report.failing.push(whole);
            }
            (Some(false), Some(group)) => {
                self.failed_groups += 1;
                // It failed by itself, as in a hook.
                if !group.has_a_failure {
                    self.report.failing.push(whole);
                }
            }
            (Some(true), Some(_)) | (None, _) => {}
        }
    }

    pub fn read_tap(&mut self, lines: &[&'a str]) {
        // A block of details can quote anything.
        let mut block = None;
        for line in lines {
            let (indent, text) = (indent_of(line), line.trim_start());
            match block {
                Some(start) if text.is_empty() || indent > start || (indent == start && text != "...") => {
                    continue;
                }
                _ => block = (text == "---" && indent > 0).then_some(indent),
            }
            if let Some(name) = text.strip_prefix("# Subtest: ") {
                self.nesting.open(indent, name);
            } else if let Some((name, has_passed)) = point(text) {
                self.note(indent, name, has_passed);
            }
            self.report.is_cut_off |= text.starts_with("Bail out!");
        }
    }
}

pub fn point(text: &str) -> Option<(&str, Option<bool>)> {
    let rest = text.strip_prefix("ok ").or(text.strip_prefix("not ok "))?;
    let after_the_number =
        rest.strip_prefix(|c: char| c.is_ascii_digit())?.trim_start_matches(char::is_numeric);
    let (name, directive) = after_the_number.split_once(" # ").unwrap_or((after_the_number, ""));
    let is_skipped = directive.starts_with("SKIP") || directive.starts_with("TODO");
    Some((name.trim_start_matches(" - "), (!is_skipped).then_some(text.starts_with("ok"))))
}

pub fn read(lines: &[&str]) -> Option<Report> {
    let summaries: Vec<_> = lines.iter().filter(|line| line.starts_with("# { total: ")).collect();
    if summaries.is_empty() {
        return Some(Report::default());
    }
    let total = |key: &str| -> usize {
        summaries.iter().filter_map(|line| line.split_once(key)).map(|(_, rest)| number(rest)).sum()
    };
    let mut points = Points { times_seen: Some(HashMap::new()), ..Points::default() };
    points.read_tap(lines);
    if points.failed_leaves != total("fail: ") {
        return None;
    }
    let passed = points.report.passing.len();
    (passed >= total("pass: ")).then_some(Report { passed, summaries: summaries.len(), ..points.report })
}
