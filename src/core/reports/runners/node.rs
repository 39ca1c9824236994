//! `node --test`. In a pipe it prints TAP up to Node 22, and its `spec` form after that.

use super::tap::Points;
use super::{Report, indent_of, number, without_duration};

pub fn read(lines: &[&str]) -> Option<Report> {
    let values = |key: &'static str| {
        let notes = lines.iter().filter_map(|line| line.strip_prefix("# ").or(line.strip_prefix("ℹ ")));
        notes.filter_map(move |note| note.strip_prefix(key)).map(number)
    };
    let total = |key| values(key).sum::<usize>();
    let summaries = values("cancelled ").count();
    if summaries == 0 {
        return Some(Report::default());
    }
    let mut points = Points::default();
    points.read_tap(lines);
    if lines.iter().any(|line| line.starts_with("ℹ tests ")) {
        read_spec(&mut points, lines);
    }
    // The totals count a test that has subtests, but not a suite, and the two look alike.
    let failures = points.failed_leaves..=points.failed_leaves + points.failed_groups;
    let agrees = points.all == total("tests ") + total("suites ")
        && failures.contains(&(total("fail ") + total("cancelled ")));
    agrees.then_some(Report { passed: points.report.passing.len(), summaries, ..points.report })
}

fn read_spec<'a>(points: &mut Points<'a>, lines: &[&'a str]) {
    let mut is_a_recap = false;
    for line in lines {
        let Some((mark, rest)) = line.trim_start().split_once(' ') else { continue };
        let (title, directive) = rest.rsplit_once("ms) # ").map_or((rest, false), |(title, _)| (title, true));
        let name = without_duration(title);
        let has_ended = name != title;
        match mark {
            "✖" if rest == "failing tests:" => is_a_recap = true,
            "✖" | "⚠" if is_a_recap => {}
            "▶" if !has_ended => {
                is_a_recap = false;
                points.nesting.open(indent_of(line), name);
            }
            "﹣" | "⚠" => points.note(indent_of(line), name, None),
            "✔" | "✖" if directive => points.note(indent_of(line), name, None),
            "✔" | "▶" if has_ended => {
                is_a_recap = false;
                points.note(indent_of(line), name, Some(true));
            }
            "✖" => points.note(indent_of(line), name, Some(false)),
            _ => {}
        }
    }
}
