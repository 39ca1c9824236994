//! Cuts a command's output down to what a colleague would pass on.

use crate::core::reports::{self, Report};
use crate::text::first_chars;

const LONGEST_TAIL: usize = 4000;
/// Of the excerpt: the part that starts at the first failure, and the summary at the end.
const FIRST_FAILURES: usize = 4500;
const SUMMARY: usize = 1500;
const LINES_BEFORE_A_FAILURE: usize = 2;
const LONGEST_LINE: usize = 400;
/// Of one test's failure, in a repair round.
const LINES_OF_A_FAILURE: usize = 30;
/// What `run.sh` prints in place of the middle of a flood.
const CUT: &str = "[dsh-rpc: output left out]";

/// How test runners and compilers begin the report of a failure.
const OPENINGS: [&str; 12] = [
    "not ok ",
    "FAIL",
    "--- FAIL",
    "●",
    "✖",
    "✕",
    "×",
    "error[",
    "error:",
    "ERROR",
    "Traceback (",
    "failures:",
];
const PHRASES: [&str; 7] =
    ["= FAILURES =", "= ERRORS =", " failing", "panicked at", "Error: ", ": error ", "AssertionError"];
/// A passing test may have any of those words in its name.
const PASSES: [&str; 6] = ["ok ", "✔", "✓", "√", "PASS", "# Subtest"];

/// The text that a terminal would be left showing: no colours, and no frames of a progress bar.
pub fn plain(printed: &str) -> String {
    let text = console::strip_ansi_codes(printed);
    let last_frames = text.lines().map(|line| line.trim_end().rsplit('\r').next().unwrap_or_default());
    let mut lines: Vec<String> = last_frames
        .filter(|line| !is_a_progress_bar(line))
        .map(|line| first_chars(line, LONGEST_LINE).replace(|c: char| c.is_control() && c != '\t', ""))
        .collect();
    lines.dedup();
    lines.join("\n").trim_matches('\n').into()
}

/// The tests in what a command printed. Unlike [`plain`], it takes every line, and all of each.
pub fn report_in(printed: &str) -> Option<Report> {
    let text = console::strip_ansi_codes(printed);
    let lines: Vec<_> =
        text.lines().map(|line| line.trim_end().rsplit('\r').next().unwrap_or_default()).collect();
    reports::read(&lines).filter(|_| !lines.contains(&CUT))
}

pub fn tail(text: &str) -> &str {
    last_lines(text, LONGEST_TAIL)
}

/// What the caller is shown of a run that failed.
pub fn failure_first(text: &str) -> String {
    within(text, LONGEST_TAIL)
}

/// The first failure and then the summary, in at most `bytes`.
pub fn within(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.into();
    }
    // The notes on what is left out need room too.
    let room = bytes.saturating_sub(50);
    cut(text, room - room / 3, room / 3)
}

/// What `text` says of these tests, in their order. It is empty if it says nothing.
pub fn about_tests(text: &str, names: &[&String]) -> String {
    let lines: Vec<_> = text.lines().collect();
    let mut shown = vec![false; lines.len()];
    let mut passages = String::new();
    for name in names {
        let own_name = name.rsplit(" > ").next().and_then(|it| it.rsplit("::").next()).unwrap_or(name);
        let own_name = own_name.split(" (").next().unwrap_or(own_name);
        let mentions =
            (0..lines.len()).filter(|at| has_the_words(lines[*at], own_name) && !is_a_pass(lines[*at]));
        for start in mentions.take(4) {
            // A passage ends where that of another test begins.
            let goes_on = |at: &usize| *at == start || !begins_a_result(lines[*at]);
            for at in (start..lines.len()).take(LINES_OF_A_FAILURE).take_while(goes_on) {
                if !std::mem::replace(&mut shown[at], true) && passages.len() < FIRST_FAILURES {
                    passages.push_str(lines[at]);
                    passages.push('\n');
                }
            }
        }
    }
    passages.trim_end().into()
}

fn has_the_words(line: &str, words: &str) -> bool {
    line.match_indices(words).any(|(at, _)| !line[at + words.len()..].starts_with(char::is_alphanumeric))
}

fn begins_a_result(line: &str) -> bool {
    let starts = [
        "not ok ", "FAIL", "--- FAIL", "=== RUN", "●", "✖", "✕", "×", "___", "---- ", "test ", "ERROR:",
        "=====",
    ];
    is_a_pass(line) || starts.iter().any(|start| line.trim_start().starts_with(start))
}

/// The first failures and the summary.
pub fn excerpt(text: &str) -> String {
    cut(text, FIRST_FAILURES, SUMMARY)
}

fn cut(text: &str, bytes_of_failures: usize, bytes_of_summary: usize) -> String {
    if text.len() <= bytes_of_failures + bytes_of_summary {
        return text.into();
    }
    let summary = last_lines(text, bytes_of_summary);
    let lines: Vec<_> = text[..text.len() - summary.len()].lines().collect();
    let Some(first) = lines.iter().position(|line| opens_a_failure(line)) else {
        return format!("[…]\n{}", last_lines(text, bytes_of_failures + bytes_of_summary));
    };
    let mut start = first.saturating_sub(LINES_BEFORE_A_FAILURE);
    if lines[start..first].concat().len() > bytes_of_failures / 4 {
        start = first;
    }
    let mut bytes = 0;
    let fits = |line: &&str| {
        bytes += line.len() + 1;
        bytes <= bytes_of_failures
    };
    let failures: Vec<_> = lines[start..].iter().copied().take_while(fits).collect();
    let gap = |lines: usize| if lines == 0 { String::new() } else { format!("[… {lines} lines]\n") };
    format!("{}{}\n{}{summary}", gap(start), failures.join("\n"), gap(lines.len() - start - failures.len()))
}

fn opens_a_failure(line: &str) -> bool {
    let line = line.trim_start();
    let has_an_opening = OPENINGS.iter().any(|start| line.starts_with(start));
    !is_a_pass(line) && (has_an_opening || PHRASES.iter().any(|phrase| line.contains(phrase)))
}

fn is_a_pass(line: &str) -> bool {
    PASSES.iter().any(|start| line.trim_start().starts_with(start))
        || line.ends_with(" ok")
        || line.contains(" PASSED")
}

/// Block elements and Braille dots are what bars and spinners are drawn with.
fn is_a_progress_bar(line: &str) -> bool {
    let is_drawn = |c: &char| matches!(c, '▀'..='▓' | '⠁'..='⣿');
    line.chars().filter(is_drawn).count() >= 5 || line.trim_start().starts_with(|c| is_drawn(&c))
}

/// Whole lines, of at most `bytes` in all.
fn last_lines(text: &str, bytes: usize) -> &str {
    if text.len() <= bytes {
        return text;
    }
    let rest = &text[text.ceil_char_boundary(text.len() - bytes)..];
    rest.split_once('\n').map_or(rest, |(_, lines)| lines)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_and_progress_bars_are_dropped() {
        let printed =
            "10%\r50%\rdone\r\n\x1b[31mFAIL\x1b[0m 解析\n█████░░░ 60%\n⠋ loading\nsame\nsame\x07\n\n";
        assert_eq!(plain(printed), "done\nFAIL 解析\nsame");
    }

    #[test]
    fn the_agent_gets_the_first_failure_and_the_summary() {
        let passes = |from: usize| {
            (from..from + 900).map(|n| format!("ok {n} - throws Error: 错\n")).collect::<String>()
        };
        let text = format!("{}not ok 901 - parses\n  expected 1\n{}# fail 1", passes(0), passes(1000));
        let excerpt = excerpt(&text);
        assert!(excerpt.starts_with("[… 898 lines]\nok 898"), "{excerpt}");
        assert!(excerpt.contains("not ok 901 - parses\n  expected 1\n") && excerpt.ends_with("# fail 1"));
        assert!(excerpt.len() < 6100 && tail(&text).len() <= 4000 && tail(&text).starts_with("ok "));
    }
}
