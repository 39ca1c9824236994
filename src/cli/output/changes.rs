//! A task's changes on a terminal, drawn as git draws them.

use console::{Alignment, Style, measure_text_width, pad_str, style};

use crate::api::{ChangeSize, FileChange};
use crate::text::inert;

pub fn coloured(patch: &str) -> String {
    let paint = |line: &str| {
        let style = match line.as_bytes() {
            [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] | [b'd', b'i', b'f', b'f', ..] => {
                Style::new().bold()
            }
            [b'+', ..] => Style::new().green(),
            [b'-', ..] => Style::new().red(),
            [b'@', ..] => Style::new().cyan(),
            _ => Style::new(),
        };
        format!("{}\n", style.apply_to(line))
    };
    inert(patch).lines().map(paint).collect()
}

/// A line for each file, with a bar as long as its change, and then the totals.
pub fn with_bars(files: &[FileChange], width: usize) -> String {
    let names: Vec<_> = files.iter().map(|file| inert(&file.name()).replace(['\n', '\t'], " ")).collect();
    let name_width = names.iter().map(|name| measure_text_width(name)).max().unwrap_or(0).min(width * 5 / 8);
    let most = files.iter().map(|file| file.added + file.deleted).max().unwrap_or(0).max(1);
    let digits = most.to_string().len().max("Bin".len());
    let room = width.saturating_sub(name_width + digits + 7).max(4) as u64;
    let bar = |sign: &str, lines: u64| sign.repeat((lines * room.min(most)).div_ceil(most) as usize);
    let line = |(file, name): (&FileChange, &String)| {
        let count = if file.binary { "Bin".into() } else { (file.added + file.deleted).to_string() };
        let (added, deleted) = (style(bar("+", file.added)).green(), style(bar("-", file.deleted)).red());
        format!(" {} | {count:>digits$} {added}{deleted}\n", pad_str(name, name_width, Alignment::Left, None))
    };
    files.iter().zip(&names).map(line).collect::<String>() + &format!(" {}\n", ChangeSize::of(files))
}
