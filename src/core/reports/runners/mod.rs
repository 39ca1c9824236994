//! One reader for each test runner. A command may have run several.

mod cargo;
mod go;
mod jest;
mod mocha;
mod nesting;
mod node;
mod pytest;
mod tap;
mod tape;
mod unittest;
mod vitest;

use super::report::Report;

/// Gives `None` if the names disagree with the totals, and a report without summaries if its runner did not run.
type Reader = fn(&[&str]) -> Option<Report>;

const READERS: [Reader; 10] = [
    node::read,
    tap::read,
    tape::read,
    jest::read,
    vitest::read,
    mocha::read,
    pytest::read,
    unittest::read,
    cargo::read,
    go::read,
];

/// `lines` have no colours.
pub fn read(lines: &[&str]) -> Option<Report> {
    let mut whole = Report::default();
    for reader in READERS {
        whole.join(reader(lines)?);
    }
    if !whole.names_every_pass() {
        whole.passing.clear();
    }
    (whole.summaries > 0).then_some(whole)
}

/// The number before `word`, as 2 for `passed` in `1 failed, 2 passed`. It is 0 if there is none.
fn count(summary: &str, word: &str) -> usize {
    let words: Vec<_> = summary.split([' ', ',', ';', '|']).filter(|word| !word.is_empty()).collect();
    let number = words.windows(2).find(|pair| pair[1] == word).and_then(|pair| pair[0].parse::<u32>().ok());
    number.unwrap_or(0) as usize
}

/// The number that `text` starts with, or 0.
fn number(text: &str) -> usize {
    let digits = text.trim_start().split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
    digits.parse::<u32>().unwrap_or(0) as usize
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// As `adds` for `adds (2 ms)`.
fn without_duration(name: &str) -> &str {
    let is_a_duration = |text: &str| {
        let number = text.strip_suffix("s)").map(|text| text.trim_end_matches(['m', ' ']));
        number.is_some_and(|number| number.parse::<f64>().is_ok())
    };
    match name.rsplit_once(" (") {
        Some((name, rest)) if is_a_duration(rest) => name,
        _ => name,
    }
}
