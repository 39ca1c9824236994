//! The commands that show, apply or discard what an isolated task has changed.

use console::Style;

use super::app::App;
use super::exit::Ran;
use crate::api::methods as m;
use crate::api::{Change, CheckoutParams, CheckoutResult, TaskDiff};
use crate::text::inert;

impl App {
    pub(super) async fn diff(&self, task_id: String, stat: bool) -> Ran {
        let print = |TaskDiff { files, patch }| {
            if files.is_empty() {
                self.console.note("nothing has changed since the copy was made or last applied");
            }
            match self.console.width() {
                _ if stat => self.console.lines(files.iter().map(counted)),
                Some(_) => self.console.styled(&inert(&patch).lines().map(coloured).collect::<String>()),
                None => self.console.text(&patch),
            }
        };
        self.show::<m::DiffTask>(CheckoutParams { task_id }, print).await
    }

    pub(super) async fn apply(&self, task_id: String) -> Ran {
        let print = |CheckoutResult { files, .. }| {
            let note = match files.len() {
                0 => "there was nothing new to apply".into(),
                count => format!("applied the changes to {count} file(s); nothing is staged or committed"),
            };
            self.console.lines(files.iter().map(counted)).inspect(|_| self.console.note(&note))
        };
        self.show::<m::ApplyTask>(CheckoutParams { task_id }, print).await
    }

    pub(super) async fn discard(&self, task_id: String) -> Ran {
        let print = |result: CheckoutResult| {
            self.console.line(format!("discarded the copy of {}", self.shown_id(&result.task_id)))
        };
        self.show::<m::DiscardTask>(CheckoutParams { task_id }, print).await
    }
}

fn counted(Change { path, added, deleted }: &Change) -> String {
    format!("{path} (+{added} -{deleted})")
}

fn coloured(line: &str) -> String {
    let style = match line.as_bytes() {
        [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] | [b'd', b'i', b'f', b'f', ..] => Style::new().bold(),
        [b'+', ..] => Style::new().green(),
        [b'-', ..] => Style::new().red(),
        [b'@', ..] => Style::new().cyan(),
        _ => Style::new(),
    };
    format!("{}\n", style.apply_to(line))
}
