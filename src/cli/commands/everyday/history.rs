use std::num::NonZeroU64;

use crate::api::flag_values::positive;
use crate::cli::ids::{Subject, SubjectArgs};
use crate::cli::prelude::*;

/// Print a session's conversation
#[derive(clap::Args)]
#[command(after_help = example("history 3f2a9c1d"))]
pub struct Args {
    #[command(flatten)]
    subject: SubjectArgs,
    /// About how many of the latest messages [default: 40]
    #[arg(long, value_name = "N", value_parser = positive)]
    limit: Option<NonZeroU64>,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        // In a pipe, `--session` gives the names of the events, and an id gives the conversation.
        let is_named_by_flag = self.subject.session.is_some();
        let (Subject::Task(id) | Subject::Session(id)) = app.subject(self.subject).await?;
        let params = HistoryParams { session_id: app.session_id(id).await?, limit: self.limit };
        let print = |history: History| {
            if is_named_by_flag && app.table_width().is_none() {
                let state = if history.running { "running" } else { "idle" };
                app.console.line(format!(
                    "{} event(s), turn {}, {state}",
                    history.records.len(),
                    history.turn
                ))?;
                return app.console.lines(
                    history.records.iter().map(|record| format!("  {:>5} {}", record.seq, record.kind)),
                );
            }
            if history.has_more {
                app.console.note("earlier messages are left out; raise --limit to see them");
            }
            let paragraph = |remark| match remark {
                Remark::User(text) => Some(format!("\n> {}\n\n", text.trim_end().replace('\n', "\n> "))),
                Remark::Assistant(text) => Some(format!("{}\n", text.trim_end())),
                Remark::Tool { name, arguments } => {
                    Some(format!("  {name}  {}\n", ToolCall::detail(&arguments)))
                }
                Remark::TurnEnded { kind, .. } => {
                    (kind != "completed").then(|| format!("  (the turn ended: {kind})\n"))
                }
            };
            app.console.text(
                history.conversation().filter_map(paragraph).collect::<String>().trim_start_matches('\n'),
            )
        };
        app.show::<m::ReadHistory>(params, print).await
    }
}
