//! The commands that wait for a turn, and what they say meanwhile and afterwards.

use std::io::IsTerminal;
use std::num::NonZeroU64;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use serde::Serialize;
use serde_json::json;

use super::args::{AskArgs, EndFlags};
use super::live_answer::LiveAnswer;
use super::{App, Exit, Failure, Ran};
use crate::api::methods as m;
use crate::api::params::Warned;
use crate::api::*;
use crate::client::{ClientError, budget, within};

/// Well under the default `maxSessions`.
const MOST_WAITS_AT_ONCE: usize = 100;

impl App {
    pub(super) async fn ask(&self, args: AskArgs) -> Ran {
        let AskArgs { session, project, queue, stream, detach, wait, work } = args;
        let ask = AskParams {
            work: work.work().await?,
            place: Place { session_id: session, project, location: work.location.location() },
            idempotency_key: work.idempotency_key,
            queue,
            wait: detach.then_some(false),
            patience: wait.patience(),
        };
        if detach {
            return self
                .show::<m::Ask>(ask, |result| self.console.line(result.task_id.unwrap_or_default()))
                .await;
        }
        // Half an answer before the JSON would spoil it.
        let mut live = (stream && !self.json).then(LiveAnswer::default);
        let frames = if live.is_some() || self.verbose { Frames::All } else { Frames::Task };
        let reply = self.watch(&StreamAskParams { ask, frames }, live.as_mut(), false).await?;
        self.console.stop_spinning();
        self.report(&reply, live, false)?;
        Ok(exit_for(&reply.result, work.unattended))
    }

    pub(super) async fn follow(&self, task_id: String, after: Option<i64>, end: &EndFlags) -> Ran {
        let params = FollowParams { task_id, after, frames: Frames::All, patience: end.wait.patience() };
        let mut live = (!self.json).then(|| LiveAnswer::resuming(after.is_some()));
        let reply = self.watch(&params, live.as_mut(), self.json).await?;
        self.console.stop_spinning();
        if self.json {
            self.summarise(&reply.result)
        } else {
            self.report(&reply, live, false).map(drop)?
        }
        Ok(exit_for(&reply.result, end.unattended))
    }

    pub(super) async fn wait_tasks(&self, mut ids: Vec<String>, key: Option<String>, end: &EndFlags) -> Ran {
        if key.is_some() {
            let found =
                self.client.call::<m::GetTask>(&TaskRef { task_id: None, idempotency_key: key }).await?;
            ids.extend(found.result.task_id);
        }
        let wait = async |task_id| {
            let params =
                FollowParams { task_id, after: None, frames: Frames::Task, patience: end.wait.patience() };
            self.watch(&params, None, false).await
        };
        let mut left = ids.len();
        let mut endings = stream::iter(ids).map(wait).buffer_unordered(MOST_WAITS_AT_ONCE);
        let mut worst = Exit::Success;
        while let Some(ending) = endings.next().await {
            left -= 1;
            if left == 0 {
                self.console.stop_spinning();
            }
            worst = worst.max(match ending {
                Ok(reply) => {
                    self.report(&reply, None, true).map(|_| exit_for(&reply.result, end.unattended))?
                }
                Err(Failure(exit, why)) => {
                    self.console.warn(&why);
                    exit
                }
            });
        }
        Ok(worst)
    }

    pub(super) async fn wait_session(&self, session_id: String, patience: Patience) -> Ran {
        self.console.resume_with(format!("wait --session {session_id}"));
        let started = std::time::Instant::now();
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
            never = self.spin_on_session(&session_id), if std::io::stderr().is_terminal() => never,
        };
        self.console.stop_spinning();
        self.report(&reply, None, false)?;
        Ok(exit_for(&reply.result, false))
    }

    /// A session's turn is no task and has no stream, so its current tool is read from its log.
    async fn spin_on_session(&self, session_id: &str) -> ! {
        let params = HistoryParams { session_id: session_id.into(), limit: Some(NonZeroU64::MIN) };
        self.console.spin("working");
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            let records =
                self.client.call::<m::ReadHistory>(&params).await.map(|history| history.result.records);
            let last_tool_event = records.iter().flatten().rfind(|record| record.kind.starts_with("tool/"));
            self.console
                .spin(last_tool_event.and_then(|record| record.data["name"].as_str()).unwrap_or("working"));
        }
    }

    /// Reads a stream to its result. `echo` prints every line as it is.
    async fn watch(
        &self,
        params: &impl Serialize,
        mut live: Option<&mut LiveAnswer>,
        echo: bool,
    ) -> Ran<Warned<TurnResult>> {
        let (params, spins) = (json!(params), live.is_none() && !echo);
        let reading = async {
            let mut lines = self.client.stream(&params).await?;
            let mut announced = Vec::new();
            loop {
                let line = lines.next().await?;
                let shown = match &line {
                    _ if echo => self.console.json_line(&line),
                    StreamLine::Session(session) if live.is_some() || self.verbose => {
                        self.console.note(&format!("new session {}", session.session_id));
                        Ok(Exit::Success)
                    }
                    StreamLine::Progress { frame, own: true } => live
                        .as_mut()
                        .map_or(Ok(Exit::Success), |live| self.console.text(&live.next_text(frame))),
                    _ => Ok(Exit::Success),
                };
                match (line, shown) {
                    (_, Err(failure)) => return Ok(Err(failure)),
                    (StreamLine::Result(reply), _) => return Ok(Ok(*reply)),
                    (StreamLine::Error { error }, _) => return Err(error.error.into()),
                    (StreamLine::Progress { frame, own: true }, _) => {
                        self.show_progress(&frame, spins, &mut announced)
                    }
                    _ => {}
                }
            }
        };
        within(budget("ask", &params), reading).await.map_err(|error| {
            let cut_off = matches!(
                &error,
                ClientError::Unreachable(_) | ClientError::Rpc(RpcError { code: Code::ABORTED, .. })
            );
            let Failure(exit, why) = error.into();
            let how = self.console.how_to_resume().filter(|_| cut_off);
            Failure(exit, how.map_or_else(|| why.clone(), |how| format!("{why}\n{how}")))
        })?
    }

    fn show_progress(&self, frame: &Frame, spins: bool, announced: &mut Vec<String>) {
        match frame {
            Frame::Event { event } if self.verbose => {
                let [kind, tool] =
                    [&event["type"], &event["data"]["name"]].map(|text| text.as_str().unwrap_or_default());
                self.console.note(format!("· {kind} {tool}").trim_end());
            }
            Frame::Task(task) => {
                self.console.resume_with(format!("tasks wait {}", task.task_id));
                for item in task.pending.iter().filter(|item| !announced.contains(&item.id)) {
                    self.announce(item, task.session_id.as_deref());
                }
                *announced = task.pending.iter().map(|item| item.id.clone()).collect();
                if spins {
                    self.console.spin(doing(
                        task.status != Status::Queued,
                        task.activity.as_deref(),
                        &task.pending,
                    ));
                }
            }
            _ => {}
        }
    }

    fn announce(&self, item: &Pending, session_id: Option<&str>) {
        let (id, session) = (&item.id, session_id.unwrap_or_default());
        let commands = match item.kind {
            PendingKind::Approval => format!("dsh-rpc approve {id}, or dsh-rpc reject {id}"),
            PendingKind::Question => format!("dsh-rpc answer {id} <answer>"),
        };
        let how = format!("respond in DSH, in {session}; or, if approvals.mode is delegate: {commands}");
        self.console.note(&format!("waiting for {item}\n  {how}"));
    }

    fn report(&self, reply: &Warned<TurnResult>, live: Option<LiveAnswer>, one_line: bool) -> Ran {
        reply.warnings.iter().for_each(|warning| self.console.warn(warning));
        match live {
            _ if self.json && one_line => self.console.json_line(reply),
            _ if self.json => self.console.json(reply),
            Some(live) => self.console.text(&live.ending(&reply.result.outcome.text)),
            None => return self.answer_and_summary(&reply.result),
        }
        .inspect(|_| self.summarise(&reply.result))
    }

    pub(super) fn answer_and_summary(&self, result: &TurnResult) -> Ran {
        match &result.outcome {
            Outcome { output: Some(output), .. } => self.console.json(output),
            Outcome { text, .. } if text.is_empty() || text.ends_with('\n') => self.console.text(text),
            Outcome { text, .. } => self.console.line(text),
        }
        .inspect(|_| self.summarise(result))
    }

    fn summarise(&self, result: &TurnResult) {
        let TurnResult { outcome, session_id, .. } = result;
        let note = |text: &str| self.console.note(text);
        if outcome.empty && outcome.status == Status::Completed {
            note("the answer is empty: the turn completed without any text");
        }
        if result.replayed {
            note("replayed: this is the task that the idempotency key already named");
        }
        outcome.notes().iter().for_each(|line| note(line));
        if result.timed_out || result.task_id.is_none() {
            outcome.pending.iter().for_each(|item| self.announce(item, session_id.as_deref()));
        }
        if let Some(reason) = outcome.reason.as_ref().filter(|_| self.verbose || !outcome.status.is_success())
        {
            note(&format!("reason: {}", json!(reason)));
        }
        let again = match &result.task_id {
            Some(task_id) => format!("tasks wait {task_id}"),
            None => format!("wait --session {}", session_id.as_deref().unwrap_or_default()),
        };
        let notice = if result.timed_out {
            format!(" · timed out, but the turn goes on: dsh-rpc {again}")
        } else {
            String::new()
        };
        note(&(result.summary() + &notice));
    }
}

fn exit_for(result: &TurnResult, unattended: bool) -> Exit {
    match &result.outcome {
        outcome if !outcome.status.is_success() => Exit::Failure,
        outcome if unattended && !outcome.refusals.is_empty() => Exit::Refusals,
        _ => Exit::Success,
    }
}
