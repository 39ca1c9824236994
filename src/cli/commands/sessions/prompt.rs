use crate::cli::flags::WorkFlags;
use crate::cli::prelude::*;

/// Send a prompt to a session and print its task id
#[derive(clap::Args)]
#[command(after_help = example("prompt --session 81be04c7 \"List the files\""))]
pub struct Args {
    /// The session's id, or the start of it
    #[arg(long, value_name = "ID")]
    session: String,
    /// The prompt; a first or last word `-` stands for stdin
    #[arg(required = true)]
    words: Vec<String>,
    #[command(flatten)]
    work: WorkFlags,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        app.minding_stdin(self.work.reads_stdin(&self.words), self.prompt(app)).await
    }

    async fn prompt(self, app: &App) -> Ran {
        let Self { session, words, work } = self;
        let (idempotency_key, location) = (work.idempotency_key.clone(), work.location.location());
        let ((work, _stdin), durable) = (work.work(&words).await?, work.durable);
        let params = PromptParams {
            session_id: app.session_id(session).await?,
            work,
            idempotency_key,
            durable,
            location,
        };
        app.show::<m::Prompt>(params, |result| app.console.line(result.request_id)).await
    }
}
