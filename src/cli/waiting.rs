//! The commands that wait for a turn, and what they say meanwhile and afterwards.

use std::io::IsTerminal;

use futures_util::{StreamExt, stream};
use serde::Serialize;
use serde_json::json;

use super::app::App;
use super::args::{AskArgs, EndFlags};
use super::exit::{Exit, Failure, Ran};
use crate::api::methods as m;
use crate::api::params::Warned;
use crate::api::*;
use crate::client::ClientError;

/// Well under the default `maxSessions`.
const MOST_WAITS_AT_ONCE: usize = 100;

/// How much of an answer has been printed while it was being written.
#[derive(Default)]
struct Printed {
    any: bool,
    ends_in_newline: bool,
    /// The caller has seen the start of the answer before.
    is_resumed: bool,
}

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
        let mut live = (stream && !self.json && !self.final_only).then(Printed::default);
        let wanted = self.wanted(live.is_some());
        let reply = self.watch(&StreamAskParams { ask, wanted }, live.as_mut(), false).await?;
        self.console.stop_spinning();
        self.report(&reply, live, false)?;
        Ok(exit_for(&reply.result, work.unattended))
    }

    pub(super) async fn follow(&self, task_id: String, after: Option<i64>, end: &EndFlags) -> Ran {
        let mut live = (!self.json && !self.final_only)
            .then(|| Printed { is_resumed: after.is_some(), ..Printed::default() });
        let wanted = if self.json { Wanted::default() } else { self.wanted(live.is_some()) };
        let params = FollowParams { task_id, after, wanted, patience: end.wait.patience() };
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
            let params = FollowParams {
                task_id,
                after: None,
                wanted: Wanted { frames: Frames::Task, events: Vec::new() },
                patience: end.wait.patience(),
            };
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

    pub(super) async fn wait_session(&self, session_id: String, patience: WaitOptions) -> Ran {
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

    /// A session's turn is no task and has no stream, so short waits beside the real one see its tool.
    async fn spin_on_session(&self, session_id: &str) -> ! {
        let patience = WaitOptions { timeout_ms: Some(1000.0), return_on_pending: false };
        let params = SessionWaitParams { session_id: session_id.into(), patience };
        self.console.spin("working");
        loop {
            match self.client.call::<m::WaitSession>(&params).await {
                Ok(glance) if glance.result.timed_out => self.console.spin(glance.result.outcome.doing()),
                _ => std::future::pending().await,
            }
        }
    }

    fn wanted(&self, text: bool) -> Wanted {
        let frames = if self.verbose { Frames::All } else { Frames::Task };
        Wanted { frames, events: Vec::from_iter(text.then_some(TaskEventKind::Text)) }
    }

    /// Reads a stream to its result. `echo` prints every line as it is.
    async fn watch(
        &self,
        params: &impl Serialize,
        mut live: Option<&mut Printed>,
        echo: bool,
    ) -> Ran<Warned<TurnResult>> {
        let (spins, mut announced) = (live.is_none() && !echo, Vec::new());
        let show = |line: &StreamLine| {
            if echo {
                self.console.json_line(line)?;
            }
            match (line, &mut live) {
                (StreamLine::Session(session), live) if live.is_some() || (self.verbose && !echo) => {
                    self.console.note(&format!("new session {}", session.session_id));
                }
                (StreamLine::Progress { frame: Frame::Text { text }, .. }, Some(printed)) => {
                    (printed.any, printed.ends_in_newline) = (true, text.ends_with('\n'));
                    self.console.text(text)?;
                }
                (StreamLine::Progress { frame, own: true }, _) => {
                    self.show_progress(frame, spins, &mut announced)
                }
                _ => {}
            }
            Ok(())
        };
        self.client.wait_for_task(params, show).await.map_err(|error| {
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

    fn report(&self, reply: &Warned<TurnResult>, live: Option<Printed>, one_line: bool) -> Ran {
        reply.warnings.iter().for_each(|warning| self.console.warn(warning));
        match live {
            _ if self.json && one_line => self.console.json_line(reply),
            _ if self.json => self.console.json(reply),
            Some(Printed { any: true, ends_in_newline, .. }) => {
                self.console.text(if ends_in_newline { "" } else { "\n" })
            }
            Some(Printed { is_resumed: true, .. }) => Ok(Exit::Success),
            _ => return self.answer_and_summary(&reply.result),
        }
        .inspect(|_| self.summarise(&reply.result))
    }

    pub(super) fn answer_and_summary(&self, result: &TurnResult) -> Ran {
        let text = if self.final_only { &result.final_text } else { &result.outcome.text };
        match &result.outcome.output {
            Some(output) => self.console.json(output),
            None if text.is_empty() || text.ends_with('\n') => self.console.text(text),
            None => self.console.line(text),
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
