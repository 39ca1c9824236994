//! The commands that start a task or wait for one.

use futures_util::{StreamExt, stream};
use serde::Serialize;

use super::app::App;
use super::args::{AskArgs, EndFlags};
use super::exit::{Exit, Failure, Ran};
use super::progress::Progress;
use super::results::exit_for;
use crate::api::methods as m;
use crate::api::params::Warned;
use crate::api::*;
use crate::client::ClientError;

/// Well under the default `maxSessions`.
const MOST_WAITS_AT_ONCE: usize = 100;

impl App {
    pub(super) async fn ask(&self, args: AskArgs) -> Ran {
        let AskArgs {
            words,
            isolate,
            continues,
            session,
            project,
            queue,
            stream,
            detach,
            answer,
            wait,
            work: flags,
        } = args;
        let ((work, _stdin), location) = (flags.work(&words).await?, flags.location.location());
        let session_id = match session {
            Some(session) => Some(self.session_id(session).await?),
            None if continues => Some(self.latest_session(location.cwd.clone()).await?),
            None => None,
        };
        let ask = AskParams {
            work,
            place: Place {
                session_id,
                project,
                isolate,
                location: Location { cwd: location.cwd.filter(|_| !continues), ..location },
            },
            idempotency_key: flags.idempotency_key,
            queue,
            durable: flags.durable,
            wait: detach.then_some(false),
            patience: wait.patience(),
        };
        if detach {
            let print = |result: TurnResult| match (result.task_id.unwrap_or_default(), self.console.width())
            {
                (id, Some(_)) => {
                    self.console.line(format!("started; see it with: dsh-rpc wait {}", short_id(&id)))
                }
                (id, None) => self.console.line(id),
            };
            return self.show::<m::Ask>(ask, print).await;
        }
        // Half an answer before the JSON would spoil it.
        let mut progress = Progress {
            streams: stream && !self.json && !answer.final_only,
            is_new: true,
            ..Progress::default()
        };
        let reply =
            self.watch(&StreamAskParams { ask, wanted: self.wanted(&progress) }, &mut progress).await?;
        self.console.stop_spinning();
        self.report(&reply, &progress, answer)?;
        Ok(exit_for(&reply.result, flags.unattended))
    }

    async fn latest_session(&self, directory: Option<String>) -> Ran<String> {
        let refusal = |why: &str| {
            let advice = "leave -c out, or pick one from `dsh-rpc tasks list` for --session";
            Failure(Exit::Failure, format!("{why}; {advice}"))
        };
        let none = || refusal("no task has run in this directory");
        // Where a new session would go.
        let default = self.client.call::<m::Ping>(&NoParams {}).await?.result.overview.config.default_cwd;
        let default = default.map(|cwd| super::flags::full_path(cwd.as_ref()));
        let directory =
            Some(directory.or(default).or_else(|| self.client.directory.clone()).ok_or_else(none)?);
        let tasks = self.latest_tasks(TaskListParams { directory, ..TaskListParams::default() }).await?;
        let (session_id, task) =
            tasks.into_iter().find_map(|task| Some((task.session_id.clone()?, task))).ok_or_else(none)?;
        if task.labels.copy_of.is_some() {
            let checkout = self.client.call::<m::GetTask>(&TaskRef::id(&task.task_id)).await?.result.checkout;
            if checkout.is_some_and(|it| it.state == CheckoutState::Discarded) {
                return Err(refusal("the copy of this directory's latest task was discarded"));
            }
        }
        let all = SessionListParams { limit: Some(std::num::NonZeroU64::MAX) };
        let sessions = self.client.call::<m::ListSessions>(&all).await?.result.items;
        if sessions.iter().any(|it| it.session_id == session_id && it.archived) {
            return Err(refusal("the session of this directory's latest task is archived"));
        }
        Ok(session_id)
    }

    pub(super) async fn follow(&self, task_id: String, after: Option<i64>, end: &EndFlags) -> Ran {
        let streams = !self.json && !end.answer.final_only;
        let mut progress =
            Progress { streams, echoes: self.json, is_resumed: after.is_some(), ..Progress::default() };
        let wanted = if self.json { Wanted::default() } else { self.wanted(&progress) };
        let reply = self
            .watch(&FollowParams { task_id, after, wanted, patience: end.wait.patience() }, &mut progress)
            .await?;
        self.console.stop_spinning();
        self.report(&reply, &progress, end.answer)?;
        Ok(exit_for(&reply.result, end.unattended))
    }

    pub(super) async fn wait_tasks(&self, mut ids: Vec<String>, key: Option<String>, end: &EndFlags) -> Ran {
        if key.is_some() {
            let found =
                self.client.call::<m::GetTask>(&TaskRef { task_id: None, idempotency_key: key }).await?;
            ids.extend(found.result.task_id);
        }
        let mut left = ids.len();
        let are_several = left > 1;
        let wait = async |given| {
            let task_id = self.task_id(given).await?;
            let standing = self.client.call::<m::GetTask>(&TaskRef::id(&task_id)).await?;
            if !standing.result.outcome.status.is_open() {
                return Ok(standing);
            }
            let label = if are_several { format!("{}  ", short_id(&task_id)) } else { String::new() };
            let wanted = Wanted { frames: Frames::Task, events: vec![TaskEventKind::Tool] };
            let params = FollowParams { task_id, after: None, wanted, patience: end.wait.patience() };
            self.watch(&params, &mut Progress { label, ..Progress::default() }).await
        };
        let mut endings = stream::iter(ids).map(wait).buffer_unordered(MOST_WAITS_AT_ONCE);
        let mut worst = Exit::Success;
        while let Some(ending) = endings.next().await {
            left -= 1;
            if left == 0 {
                self.console.stop_spinning();
            }
            worst = worst.max(match ending {
                Ok(reply) => {
                    if self.json {
                        self.console.json_line(&reply)?;
                    }
                    self.report(&reply, &Progress { echoes: self.json, ..Progress::default() }, end.answer)?;
                    exit_for(&reply.result, end.unattended)
                }
                Err(Failure(exit, why)) => {
                    self.console.warn(&why);
                    exit
                }
            });
        }
        Ok(worst)
    }

    pub(super) async fn wait_session(&self, session_id: String, end: &EndFlags) -> Ran {
        self.console.resume_with(format!("wait --session {session_id}"));
        let (started, patience) = (std::time::Instant::now(), end.wait.patience());
        let waiting = async {
            // It comes back for each approval or question, to say so, and then waits on.
            let mut params = SessionWaitParams { session_id: session_id.clone(), patience };
            params.patience.return_on_pending = true;
            loop {
                let mut reply = self.client.call::<m::WaitSession>(&params).await?;
                reply.result.duration_ms = crate::clock::millis(started.elapsed());
                if reply.result.outcome.status != Status::Running || patience.return_on_pending {
                    return Ran::Ok(reply);
                }
                reply.result.outcome.pending.iter().for_each(|item| self.announce(item, Some(&session_id)));
                params.patience.timeout_ms =
                    patience.timeout_ms.map(|ms| ms - reply.result.duration_ms as f64);
            }
        };
        let reply = tokio::select! {
            reply = waiting => reply?,
            never = self.glance_at_session(&session_id), if self.console.is_watched() => never,
        };
        self.console.stop_spinning();
        self.report(&reply, &Progress::default(), end.answer)?;
        Ok(exit_for(&reply.result, end.unattended))
    }

    /// A session's turn is no task and has no stream, so short waits beside the real one see its tools.
    async fn glance_at_session(&self, session_id: &str) -> ! {
        let patience = WaitOptions { timeout_ms: Some(1000.0), return_on_pending: false };
        let (params, mut shown) = (SessionWaitParams { session_id: session_id.into(), patience }, 0);
        self.console.spin("working");
        loop {
            let outcome = match self.client.call::<m::WaitSession>(&params).await {
                Ok(glance) if glance.result.timed_out => glance.result.outcome,
                _ => std::future::pending().await,
            };
            for call in outcome.tools.iter().skip(std::mem::replace(&mut shown, outcome.tools.len())) {
                self.show_tool_call("", &call.name, &ToolCall::detail(&call.arguments));
            }
            self.console.spin(outcome.doing());
        }
    }

    fn wanted(&self, progress: &Progress) -> Wanted {
        let frames = if self.verbose { Frames::All } else { Frames::Task };
        Wanted {
            frames,
            events: [TaskEventKind::Tool]
                .into_iter()
                .chain(progress.streams.then_some(TaskEventKind::Text))
                .collect(),
        }
    }

    /// Reads a stream to its result.
    async fn watch(&self, params: &impl Serialize, progress: &mut Progress) -> Ran<Warned<TurnResult>> {
        self.client.wait_for_task(params, |line| progress.show(self, line)).await.map_err(|error| {
            let cut_off = matches!(
                &error,
                ClientError::Unreachable(_) | ClientError::Rpc(RpcError { code: Code::ABORTED, .. })
            );
            let Failure(exit, why) = error.into();
            let how = self.console.how_to_resume().filter(|_| cut_off);
            Failure(exit, how.map_or_else(|| why.clone(), |how| format!("{why}\n{how}")))
        })?
    }
}
