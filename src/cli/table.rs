//! Tables for a terminal, on which a Chinese character takes two columns.

use std::path::Path;

use console::{Alignment, Style, measure_text_width, pad_str, truncate_str};

use crate::api::TaskLabels;
use crate::text::{inert, one_line};

const GAP: &str = "  ";
const NARROWEST: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    Whole,
    Number,
    Status,
    /// It loses its end when there is no room.
    Prose,
    /// It loses its start.
    Path,
}

pub fn render(columns: &[(&str, Fit)], rows: Vec<Vec<String>>, width: usize) -> String {
    let headings = columns.iter().map(|(heading, _)| heading.to_string()).collect();
    let clean = |row: Vec<String>| row.iter().map(|cell| inert(&one_line(cell, 500))).collect();
    let rows: Vec<Vec<_>> = std::iter::once(headings).chain(rows).map(clean).collect();
    let widest = |at: usize| rows.iter().map(|row| measure_text_width(&row[at])).max().unwrap_or(0);
    let mut widths: Vec<_> = (0..columns.len()).map(widest).collect();
    while widths.iter().sum::<usize>() + GAP.len() * (columns.len() - 1) >= width {
        // A title says more than a path, so it may stay twice as wide.
        let weight =
            |(width, (_, fit)): &(&mut usize, &(&str, Fit))| **width * if *fit == Fit::Path { 2 } else { 1 };
        let shrinking = widths
            .iter_mut()
            .zip(columns)
            .filter(|(width, (_, fit))| matches!(fit, Fit::Prose | Fit::Path) && **width > NARROWEST);
        let Some((width, _)) = shrinking.max_by_key(weight) else { break };
        *width -= 1;
    }
    let line = |(number, row): (usize, &Vec<String>)| {
        let cells = row
            .iter()
            .zip(columns)
            .zip(&widths)
            .map(|((text, (_, fit)), width)| cell(text, *fit, *width, number == 0));
        cells.collect::<Vec<_>>().join(GAP).trim_end().to_owned() + "\n"
    };
    rows.iter().enumerate().map(line).collect()
}

fn cell(text: &str, fit: Fit, width: usize, is_heading: bool) -> String {
    let reversed = |text: &str| text.chars().rev().collect::<String>();
    let fitted = match fit {
        _ if measure_text_width(text) <= width => text.into(),
        Fit::Path if !is_heading => reversed(&truncate_str(&reversed(text), width, "…")),
        _ => truncate_str(text, width, "…").into(),
    };
    let style = match (fit, text) {
        _ if is_heading => Style::new().dim(),
        (Fit::Status, "completed") => Style::new().green(),
        (Fit::Status, "running" | "queued") => Style::new().cyan(),
        (Fit::Status, "waiting") => Style::new().yellow(),
        (Fit::Status, "error" | "interrupted" | "unknown") => Style::new().red(),
        _ => Style::new(),
    };
    let alignment = if fit == Fit::Number { Alignment::Right } else { Alignment::Left };
    pad_str(&style.apply_to(fitted).to_string(), width, alignment, None).into()
}

/// With `~` for the user's home.
pub fn short_path(path: &str) -> String {
    let within = std::env::home_dir()
        .and_then(|home| Some(Path::new("~").join(Path::new(path).strip_prefix(home).ok()?)));
    within.map_or_else(|| path.into(), |path| path.to_string_lossy().trim_end_matches(['/', '\\']).into())
}

/// Where a task works, as its user thinks of it.
pub fn place_of(labels: &TaskLabels) -> Option<String> {
    let copy = labels.copy_of.as_deref().map(|directory| format!("{} (copy)", short_path(directory)));
    copy.or_else(|| labels.directory.as_deref().map(short_path))
}

pub fn age(epoch_ms: i64) -> String {
    match crate::clock::since(epoch_ms) / 1000 {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..86_400 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}
