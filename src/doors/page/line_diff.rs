//! Two texts as numbered rows, in which the very characters that differ are set apart.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag};

/// How many rows a browser is sent at a time.
const WINDOW: usize = 1000;
/// The unchanged lines that are shown on each side of a change.
const CONTEXT: usize = 3;
/// In characters. A longer run that has not changed loses its middle.
const LONGEST_SAME: usize = 400;
const LONGEST_CHANGE: usize = 10_000;
/// After this the diff is still right, though no longer the shortest.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Wanted {
    /// How many rows to pass over.
    skip: Option<usize>,
    /// A line of the new text that is shown even if it has not changed. Without `skip`, the window has it.
    line: Option<usize>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Window {
    rows: Vec<Row>,
    skipped: usize,
    row_count: usize,
    window: usize,
}

/// A line with its number, from 1, in each text that has it.
#[derive(Debug, PartialEq, Serialize)]
struct Row {
    old: Option<usize>,
    new: Option<usize>,
    parts: Vec<Part>,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
enum Part {
    Text(String),
    /// What tells the line from the one that it replaces, or is replaced by. It may include the line's end.
    Differs(String),
    /// This many characters are not shown.
    Omitted(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum LineEnds {
    Lf,
    Crlf,
    Mixed,
}

impl LineEnds {
    /// `None` if no line ends.
    pub fn of(text: &[u8]) -> Option<Self> {
        let all = text.iter().filter(|byte| **byte == b'\n').count();
        match text.windows(2).filter(|pair| pair == b"\r\n").count() {
            _ if all == 0 => None,
            0 => Some(Self::Lf),
            crlf if crlf == all => Some(Self::Crlf),
            _ => Some(Self::Mixed),
        }
    }
}

/// Where a row's line is in each text, from 0, and the line of the other text that it is set against.
#[derive(Clone, Copy)]
struct Place {
    old: Option<usize>,
    new: Option<usize>,
    counterpart: Option<usize>,
}

pub fn compare(old: &[u8], new: &[u8], wanted: &Wanted) -> Window {
    // A file whose every line has other ends is told in one note, so that its real edits can be seen.
    let ignores_ends = matches!(
        (LineEnds::of(old), LineEnds::of(new)),
        (Some(LineEnds::Lf), Some(LineEnds::Crlf)) | (Some(LineEnds::Crlf), Some(LineEnds::Lf))
    );
    let [old, new] = [old, new].map(|text| {
        let lines = text.split_inclusive(|byte| *byte == b'\n');
        lines.map(|line| if ignores_ends { without_end(line) } else { line }).collect::<Vec<_>>()
    });
    let line = wanted.line.map(|line| line.min(new.len()).saturating_sub(1));
    let places = places(&old, &new, line);

    let row_of_the_line = line.and_then(|line| places.iter().position(|place| place.new == Some(line)));
    let skipped = wanted.skip.unwrap_or(row_of_the_line.unwrap_or(0) / WINDOW * WINDOW);
    let row = |place: &Place| {
        let parts = match (place.old, place.new) {
            (Some(_), Some(at)) => shortened(&text(without_end(new[at])), LONGEST_SAME),
            (Some(at), None) => changed(old[at], place.counterpart.map(|other| new[other])),
            (None, Some(at)) => changed(new[at], place.counterpart.map(|other| old[other])),
            (None, None) => Vec::new(),
        };
        Row { old: place.old.map(|at| at + 1), new: place.new.map(|at| at + 1), parts }
    };
    let rows = places.iter().skip(skipped).take(WINDOW).map(row).collect();
    Window { rows, skipped, row_count: places.len(), window: WINDOW }
}

/// The changed lines, and those around them and around `line`.
fn places(old: &[&[u8]], new: &[&[u8]], line: Option<usize>) -> Vec<Place> {
    let runs =
        similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(Instant::now() + PATIENCE));
    let mut places = Vec::new();
    for (number, run) in runs.iter().enumerate() {
        let (tag, olds, news) = run.as_tag_tuple();
        if tag == DiffTag::Equal {
            let is_shown = |at: usize| {
                let follows_a_change = number > 0 && at < news.start + CONTEXT;
                let precedes_a_change = number + 1 < runs.len() && at + CONTEXT >= news.end;
                follows_a_change || precedes_a_change || line.is_some_and(|line| line.abs_diff(at) <= CONTEXT)
            };
            let shown = olds.zip(news.clone()).filter(|(_, at)| is_shown(*at));
            places.extend(shown.map(|(old, new)| Place {
                old: Some(old),
                new: Some(new),
                counterpart: None,
            }));
        } else {
            for (nth, at) in olds.clone().enumerate() {
                places.push(Place { old: Some(at), new: None, counterpart: news.clone().nth(nth) });
            }
            for (nth, at) in news.enumerate() {
                places.push(Place { old: None, new: Some(at), counterpart: olds.clone().nth(nth) });
            }
        }
    }
    places
}

/// A line that was added or deleted, with the part between what it shares with its counterpart set apart.
fn changed(line: &[u8], counterpart: Option<&[u8]>) -> Vec<Part> {
    let whole = || shortened(&text(without_end(line)), LONGEST_CHANGE);
    let Some(counterpart) = counterpart else { return whole() };
    let (own, other) = (text(line), text(counterpart));
    let start = shared_length(own.chars(), other.chars());
    let end = own.len() - shared_length(own[start..].chars().rev(), other[start..].chars().rev());
    let (before, middle, after) =
        (&own[..start], &own[start..end], own[end..].trim_end_matches(['\r', '\n']));
    if before.trim().is_empty() && after.is_empty() && own.trim() != other.trim() {
        return whole();
    }
    let set_apart = |part| match part {
        Part::Text(text) => Part::Differs(text),
        omitted => omitted,
    };
    let mut parts = shortened(before, LONGEST_SAME);
    parts.extend(shortened(middle, LONGEST_CHANGE).into_iter().map(set_apart));
    parts.extend(shortened(after, LONGEST_SAME));
    parts
}

/// In bytes.
fn shared_length(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(one, other)| one == other).map(|(shared, _)| shared.len_utf8()).sum()
}

fn shortened(text: &str, limit: usize) -> Vec<Part> {
    let count = text.chars().count();
    if count <= limit {
        return if text.is_empty() { Vec::new() } else { vec![Part::Text(text.into())] };
    }
    let start = text.chars().take(limit / 2).collect();
    let end = text.chars().skip(count - limit / 2).collect();
    vec![Part::Text(start), Part::Omitted(count - limit), Part::Text(end)]
}

fn without_end(line: &[u8]) -> &[u8] {
    match line {
        [text @ .., b'\r', b'\n'] | [text @ .., b'\n'] | text => text,
    }
}

/// A byte that is not UTF-8 is spelled out, so that lines which differ only in such bytes look different.
fn text(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02X}")));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each row as `-`, `+` or a space, and its text with what differs in brackets.
    fn drawn(old: impl AsRef<[u8]>, new: impl AsRef<[u8]>, wanted: &Wanted) -> Vec<String> {
        let part = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Differs(text) => format!("[{text}]"),
            Part::Omitted(count) => format!("({count})"),
        };
        let row = |Row { old, new, parts }: &Row| {
            let sign = match (old, new) {
                (Some(_), Some(_)) => " ",
                (Some(_), None) => "-",
                (None, _) => "+",
            };
            sign.to_owned() + &parts.iter().map(part).collect::<String>()
        };
        compare(old.as_ref(), new.as_ref(), wanted).rows.iter().map(row).collect()
    }

    #[test]
    fn lines_that_differ_never_look_the_same() {
        let cases: [(&[u8], &[u8], &[&str]); 7] = [
            (b"a - b\n", b"a + b\n", &["-a [-] b", "+a [+] b"]),
            (b"a\n", b"a \n", &["-a", "+a[ ]"]),
            (b"\ta\n", b"  a\n", &["-[\t]a", "+[  ]a"]),
            (b"a", b"a\n", &["-a", "+a[\n]"]),
            (b"a\nb\n", b"a\r\nb\n", &["-a", "+a[\r]", " b"]),
            (b"x\xd6\n", b"x\xd7\n", &["-x\\xD[6]", "+x\\xD[7]"]),
            (b"one\n", b"two\n", &["-one", "+two"]),
        ];
        for (old, new, rows) in cases {
            assert_eq!(drawn(old, new, &Wanted::default()), rows);
        }
    }

    #[test]
    fn other_line_ends_throughout_leave_only_the_real_edit() {
        assert_eq!(drawn("a\nb\n", "a\r\nb\r\n", &Wanted::default()), [""; 0]);
        assert_eq!(drawn("a\nb1\n", "a\r\nb2\r\n", &Wanted::default()), [" a", "-b[1]", "+b[2]"]);
    }

    #[test]
    fn an_edit_far_into_a_long_line_is_shown() {
        let [old, new] = ["是", "否"].map(|word| format!("{0}{word}{0}\n", "长".repeat(50_000)));
        let kept = "长".repeat(200);
        let around = format!("{kept}(49600){kept}");
        assert_eq!(drawn(old, new, &Wanted::default())[1], format!("+{around}[否]{around}"));
    }

    #[test]
    fn any_line_can_be_reached() {
        let text: String = (1..=2500).map(|number| format!("{number}\n")).collect();
        let at = |line| Wanted { line: Some(line), skip: None };
        assert_eq!(drawn(&text, &text, &at(2)), [" 1", " 2", " 3", " 4", " 5"]);
        assert_eq!(drawn(&text, &text, &at(9999)), [" 2497", " 2498", " 2499", " 2500"]);
        let window = drawn("", &text, &at(2001));
        assert_eq!((window.len(), window[0].as_str()), (500, "+2001"));
    }
}
