use std::num::NonZeroU64;

use crate::api::flag_values::positive;
use crate::cli::output::table::SCREENFUL;
use crate::cli::prelude::*;

/// List sessions, newest first
#[derive(clap::Args)]
#[command(after_help = example("sessions --limit 5"))]
pub struct Args {
    /// How many to list
    #[arg(long, value_name = "N", value_parser = positive)]
    limit: Option<NonZeroU64>,
    /// On a terminal, also list archived sessions and subagents
    #[arg(long)]
    all: bool,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let Self { limit, all } = self;
        if app.table_width().is_none() {
            let print = |list: SessionList| {
                app.print_sessions(&list.items)
                    .inspect(|_| app.console.note(&format!("{} session(s)", list.total)))
            };
            return app.show::<m::ListSessions>(SessionListParams { limit }, print).await;
        }
        let print = |SessionList { total, mut items }| {
            items.retain(|it| all || (!it.archived && it.origin.as_deref() != Some("subagent")));
            let listed = items.len();
            items.truncate(limit.map_or(SCREENFUL, NonZeroU64::get).try_into().unwrap_or(usize::MAX));
            let hidden = if listed < total {
                format!("; --all adds {} archived or of subagents", total - listed)
            } else {
                String::new()
            };
            app.print_sessions(&items)
                .inspect(|_| app.console.note(&format!("{} of {listed} session(s){hidden}", items.len())))
        };
        app.show::<m::ListSessions>(SessionListParams { limit: Some(NonZeroU64::MAX) }, print).await
    }
}
