use std::num::NonZeroU64;

use crate::api::flag_values::positive;
use crate::cli::flags::{AnswerFlags, SettingFlags, WaitFlags};
use crate::cli::output::progress::Progress;
use crate::cli::prelude::*;

/// Have a second agent hold a task's change against its prompt
///
/// It exits with 1 unless that model approves.
#[derive(clap::Args)]
#[command(after_help = example("review 3f2a9c1d \"Look at the error handling\""))]
pub struct Args {
    /// The task's id, or the start of it
    task_id: String,
    /// What else to look at
    words: Vec<String>,
    /// Stop the review past this many tokens
    #[arg(long, value_name = "N", value_parser = positive)]
    max_tokens: Option<NonZeroU64>,
    /// Stop it past this estimated cost, in US dollars
    #[arg(long, value_name = "DOLLARS")]
    max_cost: Option<CostLimit>,
    #[command(flatten)]
    settings: SettingFlags,
    #[command(flatten)]
    wait: WaitFlags,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let Self { task_id, words, max_tokens, max_cost, settings, wait } = self;
        let options = TaskOptions { max_tokens, max_cost, ..TaskOptions::default() };
        let ask = AskParams {
            work: Work { text: words.join(" "), settings: settings.settings(), options, ..Work::default() },
            place: Place { review_of: Some(app.task_id(task_id).await?), ..Place::default() },
            patience: wait.patience(),
            ..AskParams::default()
        };
        let mut progress = Progress { is_new: true, ..Progress::default() };
        let reply = app.watch(&StreamAskParams { ask, wanted: app.wanted(&progress) }, &mut progress).await?;
        app.console.stop_spinning();
        app.report(&reply, &progress, AnswerFlags { final_only: false })?;
        let approves = reply.result.review.as_ref().and_then(Opinion::approves);
        Ok(if approves == Some(true) { Exit::Success } else { Exit::Failure })
    }
}
