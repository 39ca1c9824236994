use crate::cli::output::{changes, pager};
use crate::cli::prelude::*;

/// Print what an isolated task has changed, as a patch
#[derive(clap::Args)]
#[command(after_help = example("tasks diff 3f2a9c1d --stat"))]
pub struct Args {
    /// The task's id, or the start of it
    task_id: String,
    /// Only these files: paths from the root of the repository, or globs
    paths: Vec<String>,
    /// List only the files, with their counts of lines
    #[arg(long)]
    stat: bool,
    /// Show only what this task itself changed, without earlier tasks' work
    #[arg(long)]
    only: bool,
    /// Print to the terminal directly
    #[arg(long)]
    no_pager: bool,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let Self { task_id, paths, stat, only, no_pager } = self;
        let (task_id, console) = (app.task_id(task_id).await?, &app.console);
        let print = |TaskDiff { files, patch, .. }| {
            if files.is_empty() {
                console.note(if only {
                    "this task changed nothing"
                } else {
                    "nothing has changed since the copy was made or last applied"
                });
                return Ok(Exit::Success);
            }
            let Some(width) = console.width() else {
                return if stat { console.lines(files.iter()) } else { console.text(&patch) };
            };
            let shown = if stat { changes::with_bars(&files, width) } else { changes::coloured(&patch) };
            if no_pager || !pager::show(&shown) {
                console.styled(&shown)?;
            }
            console.note(&format!(
                "next: dsh-rpc tasks apply {0}, or dsh-rpc tasks discard {0}",
                app.shown_id(&task_id)
            ));
            Ok(Exit::Success)
        };
        app.show::<m::DiffTask>(
            DiffParams { task_id: task_id.clone(), only, stat, paths, ..DiffParams::default() },
            print,
        )
        .await
    }
}
