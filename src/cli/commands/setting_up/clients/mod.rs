//! `dsh-rpc clients`

mod add;
mod list;
mod remove;

use crate::cli::prelude::*;

commands! {
    Add => add,
    List => list,
    Remove => remove,
}

/// Give a caller a token of its own, with limits
#[derive(clap::Args)]
#[command(after_help = example("clients add docs --dir ./docs --max-tokens-per-day 2000000"), arg_required_else_help = true)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        self.command.run(app).await
    }
}
