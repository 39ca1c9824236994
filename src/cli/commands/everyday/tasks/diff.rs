use console::Style;

use crate::cli::prelude::*;
use crate::text::inert;

/// Print what an isolated task has changed, as a patch
#[derive(clap::Args)]
#[command(after_help = example("tasks diff 3f2a9c1d --stat"))]
pub struct Args {
    /// The task's id, or the start of it
    task_id: String,
    /// List only the files, with their counts of lines
    #[arg(long)]
    stat: bool,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let task_id = app.task_id(self.task_id).await?;
        let print = |TaskDiff { files, patch }| {
            if files.is_empty() {
                app.console.note("nothing has changed since the copy was made or last applied");
            }
            match app.console.width() {
                _ if self.stat => app.console.lines(files.iter()),
                Some(_) => app.console.styled(&inert(&patch).lines().map(coloured).collect::<String>()),
                None => app.console.text(&patch),
            }
        };
        app.show::<m::DiffTask>(CheckoutParams { task_id }, print).await
    }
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
