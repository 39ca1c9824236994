//! Tables for a terminal, on which a Chinese character takes two columns.

use std::path::Path;

use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, Row, Table, presets};
use console::{Style, truncate_str};

use crate::api::{TaskLabels, Usage, tokens};
use crate::text::{inert, one_line};

pub const SCREENFUL: u64 = 20;
/// Those of a list of tasks or of sessions.
pub const COLUMNS: [(&str, Fit); 6] = [
    ("ID", Fit::Whole),
    ("TITLE", Fit::Prose),
    ("STATUS", Fit::Whole),
    ("AGE", Fit::Number),
    ("DIRECTORY", Fit::Path),
    ("TOKENS", Fit::Number),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    Whole,
    Number,
    /// It loses its end when there is no room.
    Prose,
    /// It loses its start, past a quarter of the width.
    Path,
}

pub fn render(columns: &[(&str, Fit)], rows: Vec<Vec<String>>, width: usize) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    table.set_width(u16::try_from(width).unwrap_or(u16::MAX) - 1).set_truncation_indicator("…");
    table.set_header(columns.iter().map(|(heading, _)| heading));
    let reversed = |text: &str| text.chars().rev().collect::<String>();
    for row in &rows {
        let cells =
            row.iter().zip(columns).map(|(text, (_, fit))| match (inert(&one_line(text, 500)), fit) {
                (path, Fit::Path) => reversed(&truncate_str(&reversed(&path), width / 4, "…")),
                (text, _) => text,
            });
        table.add_row(Row::from(cells).max_height(1).clone());
    }
    for (column, (_, fit)) in table.column_iter_mut().zip(columns) {
        // With no word to break at, a cell that is too long fills its line before it is cut.
        column.set_padding((0, 2)).set_delimiter('\n');
        column.set_cell_alignment(if *fit == Fit::Number {
            CellAlignment::Right
        } else {
            CellAlignment::Left
        });
        if *fit != Fit::Prose {
            column.set_constraint(ColumnConstraint::ContentWidth);
        }
    }
    let status_column = columns.iter().position(|(heading, _)| *heading == "STATUS");
    let mut lines = table.lines().map(|line| line.trim_end().to_owned());
    let heading = Style::new().dim().apply_to(lines.next().unwrap_or_default()).to_string();
    let body = lines
        .zip(&rows)
        .map(|(line, row)| status_column.map_or_else(|| line.clone(), |at| coloured(&line, &row[at])));
    std::iter::once(heading).chain(body).map(|line| line + "\n").collect()
}

/// A cell is set off by two spaces, which a title on one line never holds.
fn coloured(line: &str, status: &str) -> String {
    let style = match status {
        "completed" => Style::new().green(),
        "running" | "queued" => Style::new().cyan(),
        "waiting" => Style::new().yellow(),
        "error" | "interrupted" | "unknown" => Style::new().red(),
        _ => Style::new(),
    };
    match line.rsplit_once(&format!("  {status}  ")) {
        Some((before, after)) => format!("{before}  {}  {after}", style.apply_to(status)),
        None => line.into(),
    }
}

pub fn spent(usage: Usage) -> String {
    if usage == Usage::default() { "-".into() } else { tokens(usage.total()) }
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
