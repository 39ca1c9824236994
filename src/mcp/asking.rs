//! The tools that start a task or wait for one.

use std::time::{Duration, Instant};

use rmcp::model::{CallToolResponse, CallToolResult, CreateTaskResult, ProgressNotificationParam};

use super::backend::{Context, Mcp};
use super::native_tasks;
use super::tools::{AskArgs, AttachmentArg, WaitArgs};
use super::turn_view::{self, Reading};
use crate::api::methods as m;
use crate::api::params::Warned;
use crate::api::*;
use crate::clock::millis;

/// How often a client that asked for progress gets some.
const PROGRESS_EVERY: Duration = Duration::from_secs(2);

pub enum Subject {
    Task(String),
    Session(String),
}

impl Subject {
    pub fn of(task_id: Option<String>, session_id: Option<String>) -> RpcResult<Self> {
        // Given both, the task is the more exact.
        task_id
            .map(Self::Task)
            .or(session_id.map(Self::Session))
            .ok_or_else(|| bad_params("`session_id` is required"))
    }
}

/// One tool call's time.
pub struct Allowance {
    started: Instant,
    total: Duration,
}

impl Allowance {
    pub fn rest(&self) -> WaitOptions {
        let left = self.total.saturating_sub(self.started.elapsed());
        WaitOptions { timeout_ms: Some(millis(left) as f64), return_on_pending: true }
    }
}

impl Mcp {
    /// Starts the task detached, so that it outlives this call, however that ends.
    pub(super) async fn ask(&self, args: AskArgs, context: &Context) -> RpcResult<CallToolResponse> {
        let allowance = self.allowance(args.timeout_ms)?;
        let has_a_place = args.session_id.is_some()
            || args.workspace_id.is_some()
            || args.cwd.as_ref().is_some_and(|cwd| std::path::Path::new(cwd).is_absolute());
        let mcp = if has_a_place && args.attachments.is_empty() {
            self.clone()
        } else {
            self.in_first_root(context).await
        };
        let guessed = match &args.cwd {
            Some(cwd) => mcp.warning_about(cwd),
            None => mcp.warning_about_the_default().filter(|_| !has_a_place),
        };
        let attach = |(AttachmentArg::Path(path) | AttachmentArg::Named { path })| Attachment {
            path: mcp.full_path(&path),
        };
        let work = Work {
            text: args.prompt,
            title: args.title,
            mode: Mode::Queue,
            attachments: args.attachments.into_iter().map(attach).collect(),
            settings: Settings {
                model: args.model,
                reasoning_effort: args.reasoning_effort,
                permission_preset: args.permission,
            },
            options: args.options.0,
        };
        let location = Location {
            workspace_id: args.workspace_id,
            cwd: args.cwd.map(|cwd| mcp.full_path(&cwd)),
            agent_preset: args.agent_preset,
        };
        let params = AskParams {
            work,
            place: Place {
                from: None,
                session_id: args.session_id,
                project: args.project,
                isolate: args.isolate,
                location,
            },
            idempotency_key: args.idempotency_key,
            queue: args.queue,
            durable: args.wait == Some(false),
            wait: Some(false),
            // Making a session is not cut short by a wish to wait only a second for the answer.
            patience: WaitOptions {
                timeout_ms: Some(millis(allowance.total).max(30_000) as f64),
                return_on_pending: false,
            },
        };
        let Warned { result: started, mut warnings } = mcp.call_with_warnings::<m::Ask>(params).await?;
        warnings.extend(guessed);
        if args.wait != Some(false) && context.client_capabilities().is_some_and(|it| it.supports_tasks()) {
            return Ok(CallToolResponse::Task(CreateTaskResult::new(native_tasks::seed(&started))));
        }
        let task = Subject::Task(started.task_id.clone().unwrap_or_default());
        let result = match started.outcome.status.is_open() && args.wait != Some(false) {
            false => started,
            true => self.follow(task, &allowance, context).await.unwrap_or_else(|error| {
                // The task exists. An error here would make the caller send it again.
                warnings.insert(0, format!("the wait was cut short: {error}"));
                started
            }),
        };
        Ok(self.view(&result, Reading { warnings, ..Reading::default() }).await.into())
    }

    pub(super) async fn approval_mode(&self) -> ApprovalMode {
        self.call::<m::Ping>(NoParams {}).await.map(|ping| ping.approvals.mode).unwrap_or_default()
    }

    async fn view(&self, turn: &TurnResult, mut reading: Reading) -> CallToolResult {
        if !turn.outcome.pending.is_empty() {
            reading.approvals = self.approval_mode().await;
        }
        turn_view::result(turn, reading)
    }

    pub(super) async fn wait(&self, args: WaitArgs, context: &Context) -> RpcResult<CallToolResult> {
        let subject = Subject::of(args.task_id, args.session_id)?;
        let result = self.follow(subject, &self.allowance(args.timeout_ms)?, context).await?;
        Ok(self.view(&result, Reading { offset: args.offset, ..Reading::default() }).await)
    }

    pub(super) fn allowance(&self, timeout_ms: Option<u64>) -> RpcResult<Allowance> {
        // The default is a promise about the whole call, so it leaves time for the reply.
        match timeout_ms.unwrap_or(self.wait_ms.saturating_sub(500).max(1000)) {
            ms @ 1000..=3_600_000 => {
                Ok(Allowance { started: Instant::now(), total: Duration::from_millis(ms) })
            }
            _ => Err(bad_params("`timeout_ms` must be from 1000 to 3600000")),
        }
    }

    async fn follow(
        &self,
        subject: Subject,
        allowance: &Allowance,
        context: &Context,
    ) -> RpcResult<TurnResult> {
        let result = tokio::select! {
            result = self.wait_once(&subject, allowance.rest()) => result?,
            never = self.report_progress(&subject, allowance, context) => never,
        };
        Ok(TurnResult { duration_ms: millis(allowance.started.elapsed()), ..result })
    }

    pub(super) async fn wait_once(&self, subject: &Subject, patience: WaitOptions) -> RpcResult<TurnResult> {
        match subject {
            Subject::Task(id) => {
                self.call::<m::WaitTask>(TaskWaitParams { task: TaskRef::id(id), patience }).await
            }
            Subject::Session(id) => {
                self.call::<m::WaitSession>(SessionWaitParams { session_id: id.clone(), patience }).await
            }
        }
    }

    pub(super) async fn report_progress(
        &self,
        subject: &Subject,
        allowance: &Allowance,
        context: &Context,
    ) -> ! {
        loop {
            let Some(token) = context.meta.get_progress_token() else { std::future::pending().await };
            tokio::time::sleep(PROGRESS_EVERY).await;
            let standing = match subject {
                Subject::Task(id) => self.call::<m::GetTask>(TaskRef::id(id)).await.ok(),
                Subject::Session(_) => None,
            };
            let doing = standing.as_ref().map_or("working".into(), |standing| standing.outcome.doing());
            let progress = ProgressNotificationParam::new(token, allowance.started.elapsed().as_secs_f64());
            // A client that has gone is noticed through the request's cancellation.
            let _ = context.peer.notify_progress(progress.with_message(doing)).await;
        }
    }
}
