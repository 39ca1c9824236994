use crate::cli::flags::EndFlags;
use crate::cli::ids::{Subject, SubjectArgs};
use crate::cli::output::progress::Progress;
use crate::cli::output::results::exit_for;
use crate::cli::prelude::*;

/// Wait for a task, or for a session's turn, and print the answer
#[derive(clap::Args)]
#[command(after_help = example("wait 3f2a9c1d"))]
pub struct Args {
    #[command(flatten)]
    subject: SubjectArgs,
    #[command(flatten)]
    end: EndFlags,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        match app.subject(self.subject).await? {
            Subject::Task(id) => app.wait_tasks(vec![id], &self.end).await,
            Subject::Session(id) => wait_session(app, id, &self.end).await,
        }
    }
}

async fn wait_session(app: &App, session_id: String, end: &EndFlags) -> Ran {
    app.console.resume_with(format!("wait --session {session_id}"));
    let (started, patience) = (std::time::Instant::now(), end.wait.patience());
    let waiting = async {
        // It comes back for each approval or question, to say so, and then waits on.
        let mut params = SessionWaitParams { session_id: session_id.clone(), patience };
        params.patience.return_on_pending = true;
        loop {
            let mut reply = app.client.call::<m::WaitSession>(&params).await?;
            reply.result.duration_ms = crate::clock::millis(started.elapsed());
            if reply.result.outcome.status != Status::Running || patience.return_on_pending {
                return Ran::Ok(reply);
            }
            reply.result.outcome.pending.iter().for_each(|item| app.announce(item, Some(&session_id)));
            params.patience.timeout_ms = patience.timeout_ms.map(|ms| ms - reply.result.duration_ms as f64);
        }
    };
    let reply = tokio::select! {
        reply = waiting => reply?,
        never = glance_at_session(app, &session_id), if app.console.is_watched() => never,
    };
    app.console.stop_spinning();
    app.report(&reply, &Progress::default(), end.answer)?;
    Ok(exit_for(&reply.result, end.unattended))
}

/// A session's turn is no task and has no stream, so short waits beside the real one see its tools.
async fn glance_at_session(app: &App, session_id: &str) -> ! {
    let patience = WaitOptions { timeout_ms: Some(1000.0), return_on_pending: false };
    let (params, mut shown) = (SessionWaitParams { session_id: session_id.into(), patience }, 0);
    app.console.spin("working");
    loop {
        let outcome = match app.client.call::<m::WaitSession>(&params).await {
            Ok(glance) if glance.result.timed_out => glance.result.outcome,
            _ => std::future::pending().await,
        };
        for call in outcome.tools.iter().skip(std::mem::replace(&mut shown, outcome.tools.len())) {
            app.show_tool_call("", &call.name, &ToolCall::detail(&call.arguments));
        }
        app.console.spin(&outcome.doing());
    }
}
