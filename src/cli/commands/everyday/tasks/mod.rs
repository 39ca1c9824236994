//! `dsh-rpc tasks`

mod apply;
mod cancel;
mod check;
mod diff;
mod discard;
mod follow;
mod get;
mod list;
mod merge;
mod rebase;
mod resolve;
mod undo;
mod wait;

use crate::cli::prelude::*;

commands! {
    List => list,
    Get => get,
    Wait => wait,
    Follow => follow,
    Cancel => cancel,
    Diff => diff,
    Check => check,
    Apply => apply,
    Merge => merge,
    Undo => undo,
    Rebase => rebase,
    Discard => discard,
    Resolve => resolve,
}

/// List or follow tasks, and review and apply their changes
#[derive(clap::Args)]
#[command(after_help = example("tasks list --search parser"), arg_required_else_help = true)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        self.command.run(app).await
    }
}
