use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use crate::api::flag_values::positive;
use crate::cli::flags::full_path;
use crate::cli::prelude::*;

/// Add a client with limits, and print its token
#[derive(clap::Args)]
#[command(after_help = example("clients add reviewer --permission read-only --max-running 2"))]
pub struct Args {
    /// Letters, digits, hyphens and underscores
    name: String,
    /// A directory under which it may work; repeat it for more [default: the current one]
    #[arg(long, value_name = "DIR")]
    dir: Vec<PathBuf>,
    /// Let it work in any directory
    #[arg(long, conflicts_with = "dir")]
    any_dir: bool,
    /// A preset that it may use; the first is its default [default: workspace-write, read-only]
    #[arg(long, value_name = "PRESET")]
    permission: Vec<String>,
    /// The most of its tasks that run at once; the rest are queued
    #[arg(long, value_name = "N")]
    max_running: Option<NonZeroUsize>,
    /// The most tokens that its tasks may use in a day
    #[arg(long, value_name = "N", value_parser = positive)]
    max_tokens_per_day: Option<NonZeroU64>,
    /// The most that its tasks may cost in a day, by the estimate in US dollars
    #[arg(long, value_name = "DOLLARS")]
    max_cost_per_day: Option<CostLimit>,
    /// Let it decide its own tasks' approvals
    #[arg(long)]
    approve: bool,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let Self {
            name,
            dir,
            any_dir,
            permission: permission_presets,
            max_running,
            max_tokens_per_day,
            max_cost_per_day,
            approve,
        } = self;
        let directories = dir.iter().map(|directory| full_path(directory)).collect();
        let client = NamedClient {
            name,
            directories,
            permission_presets,
            max_running,
            max_tokens_per_day,
            max_cost_per_day,
            approve,
        };
        let print = |AddedClient { client, token }| {
            app.console.note(&format!("added {client}"));
            app.console
                .note(&format!("connect it with: dsh-rpc setup claude --client {} --write", client.name));
            app.console.line(token)
        };
        app.show::<m::AddClient>(AddClientParams { client, any_dir }, print).await
    }
}
