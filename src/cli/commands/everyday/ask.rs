use futures_util::future::OptionFuture;

use crate::cli::flags::{AnswerFlags, WaitFlags, WorkFlags, full_path};
use crate::cli::output::progress::Progress;
use crate::cli::output::results::exit_for;
use crate::cli::prelude::*;

/// Run a prompt and print its answer
#[derive(clap::Args)]
#[command(after_help = example("ask \"Find the cause of the failing test\"\n  git diff | dsh-rpc ask \"Review this\" -\n  dsh-rpc ask -c \"Now fix it\""))]
pub struct Args {
    /// The prompt; a first or last word `-` stands for stdin
    #[arg(required = true)]
    words: Vec<String>,
    /// Work in a private copy of the git repository; review it with `tasks diff`
    #[arg(long)]
    isolate: bool,
    /// Work in a private copy that starts from this isolated task's result
    #[arg(long, value_name = "ID", conflicts_with_all = ["session", "continues"])]
    from: Option<String>,
    /// Continue the session of this directory's latest task
    #[arg(short = 'c', long = "continue", conflicts_with_all = ["session", "project"])]
    continues: bool,
    /// Continue the session with this id, or that of the task with this id
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Use the lasting session with this label, creating it the first time
    #[arg(long, value_name = "LABEL")]
    project: Option<String>,
    /// Wait in line if another ask holds the session
    #[arg(long)]
    queue: bool,
    /// Print the answer as it is produced
    #[arg(long)]
    stream: bool,
    /// Print the task id, and leave the task running
    #[arg(long)]
    detach: bool,
    #[command(flatten)]
    answer: AnswerFlags,
    #[command(flatten)]
    wait: WaitFlags,
    #[command(flatten)]
    work: WorkFlags,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        app.minding_stdin(self.work.reads_stdin(&self.words), self.ask(app)).await
    }

    async fn ask(self, app: &App) -> Ran {
        let Self {
            words,
            isolate,
            from,
            continues,
            session,
            project,
            queue,
            stream,
            detach,
            answer,
            wait,
            work: flags,
        } = self;
        let ((work, _stdin), location) = (flags.work(&words).await?, flags.location.location());
        let session_id = match session {
            Some(session) => Some(app.session_id(session).await?),
            None if continues => Some(latest_session(app, location.cwd.clone()).await?),
            None => None,
        };
        let from = OptionFuture::from(from.map(|id| app.task_id(id))).await.transpose()?;
        let ask = AskParams {
            work,
            place: Place {
                session_id,
                project,
                isolate,
                from,
                review_of: None,
                location: Location { cwd: location.cwd.filter(|_| !continues), ..location },
            },
            idempotency_key: flags.idempotency_key,
            queue,
            durable: flags.durable,
            wait: detach.then_some(false),
            patience: wait.patience(),
        };
        if detach {
            return app.show::<m::Ask>(ask, |result| app.print_started(result)).await;
        }
        // Half an answer before the JSON would spoil it.
        let mut progress = Progress {
            streams: stream && !app.json && !answer.final_only,
            is_new: true,
            ..Progress::default()
        };
        if (isolate || ask.place.from.is_some()) && !progress.streams {
            app.console.spin("copying the repository");
        }
        let reply = app.watch(&StreamAskParams { ask, wanted: app.wanted(&progress) }, &mut progress).await?;
        app.console.stop_spinning();
        app.report(&reply, &progress, answer)?;
        if continues && reply.result.outcome.status == Status::Blocked {
            app.console.warn("the session of this directory's latest task is archived; leave -c out");
        }
        Ok(exit_for(&reply.result, flags.unattended))
    }
}

async fn latest_session(app: &App, directory: Option<String>) -> Ran<String> {
    let refusal = |why: &str| {
        let advice = "leave -c out, or pick one from `dsh-rpc tasks list` for --session";
        Failure(Exit::Failure, format!("{why}; {advice}"))
    };
    let none = || refusal("no task has run in this directory");
    // Where a new session would go.
    let default = app.client.call::<m::Ping>(&NoParams {}).await?.result.overview.config.default_cwd;
    let default = default.map(|cwd| full_path(cwd.as_ref()));
    let directory = Some(directory.or(default).or_else(|| app.client.directory.clone()).ok_or_else(none)?);
    let tasks = app.latest_tasks(TaskListParams { directory, ..TaskListParams::default() }).await?;
    let (session_id, task) =
        tasks.into_iter().find_map(|task| Some((task.session_id.clone()?, task))).ok_or_else(none)?;
    if task.checkout.is_some_and(|it| it.state == CheckoutState::Discarded) {
        return Err(refusal("the copy of this directory's latest task was discarded"));
    }
    Ok(session_id)
}
