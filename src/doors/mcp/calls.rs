//! What each tool does.

use std::num::NonZeroU64;
use std::time::{Duration, Instant};

use rmcp::model::{
    CallToolResponse, CallToolResult, ContentBlock, CreateTaskResult, ProgressNotificationParam,
};
use rmcp::service::RequestContext;
use serde::Deserialize;

use super::backend::Mcp;
use super::tools::*;
use super::{native_tasks, turn_view};
use crate::api::methods as m;
use crate::api::params::{Object, parse};
use crate::api::*;
use crate::clock::millis;
use crate::home::absolute;
use crate::host::Content;
use crate::text::first_chars;

/// How often a client that asked for progress gets some.
const PROGRESS_EVERY: Duration = Duration::from_secs(2);

pub type Context = RequestContext<rmcp::RoleServer>;

enum Subject {
    Task(String),
    Session(String),
}

impl Subject {
    fn of(task_id: Option<String>, session_id: Option<String>) -> RpcResult<Self> {
        // Given both, the task is the more exact.
        task_id
            .map(Self::Task)
            .or(session_id.map(Self::Session))
            .ok_or_else(|| bad_params("`session_id` is required"))
    }
}

/// One tool call's time.
struct Allowance {
    started: Instant,
    total: Duration,
}

impl Mcp {
    pub(super) async fn run_tool(
        &self,
        name: &str,
        args: Object,
        context: &Context,
    ) -> RpcResult<CallToolResponse> {
        let text = match name {
            "dsh_ask" => return self.ask(parse(args)?, context).await,
            "dsh_wait" => return Ok(self.wait(parse(args)?, context).await?.into()),
            "dsh_sessions" => return Ok(self.sessions(parse(args)?).await?.into()),
            "dsh_cancel" => self.cancel(parse(args)?).await?,
            "dsh_respond" => self.respond(parse(args)?).await?,
            "dsh_history" => self.history(parse(args)?).await?,
            "dsh_workspaces" => self.workspaces(parse(args)?).await?,
            "dsh_models" => self.models(parse(args)?).await?,
            "dsh_permissions" => self.permissions(parse(args)?).await?,
            "dsh_status" => self.status(parse(args)?).await?,
            _ => return Err(bad_params(format!("unknown tool: {}", first_chars(name, 100)))),
        };
        Ok(CallToolResult::success(vec![ContentBlock::text(text)]).into())
    }

    /// Starts the task detached, so that it outlives this call, however that ends.
    async fn ask(&self, args: AskArgs, context: &Context) -> RpcResult<CallToolResponse> {
        let allowance = self.allowance(args.timeout_ms)?;
        let attach = |(AttachmentArg::Path(path) | AttachmentArg::Named { path })| Attachment {
            path: full_path(path),
        };
        let work = Work {
            text: args.prompt,
            title: None,
            mode: Mode::Queue,
            attachments: args.attachments.into_iter().map(attach).collect(),
            settings: Settings {
                model: args.model,
                reasoning_effort: args.reasoning_effort,
                permission_preset: args.permission,
            },
            policy: Policy {
                until: args.until.unwrap_or(Until::Settled),
                output_schema: args.output_schema.map(Into::into),
                ..Policy::default()
            },
        };
        let location = Location {
            workspace_id: args.workspace_id,
            cwd: args.cwd.map(full_path),
            agent_preset: args.agent_preset,
        };
        let params = AskParams {
            work,
            place: Place { session_id: args.session_id, project: args.project, location },
            idempotency_key: args.idempotency_key,
            queue: args.queue,
            wait: Some(false),
            // Making a session is not cut short by a wish to wait only a second for the answer.
            patience: WaitOptions {
                timeout_ms: Some(millis(allowance.total).max(30_000) as f64),
                return_on_pending: false,
            },
        };
        let started = self.call::<m::Ask>(params).await?;
        if context.client_capabilities().is_some_and(|capabilities| capabilities.supports_tasks()) {
            return Ok(CallToolResponse::Task(CreateTaskResult::new(native_tasks::seed(&started))));
        }
        if !started.outcome.status.is_open() {
            return Ok(turn_view::result(&started, 0, None).into());
        }
        let task = Subject::Task(started.task_id.clone().unwrap_or_default());
        Ok(match self.follow(task, &allowance, context).await {
            Ok(result) => turn_view::result(&result, 0, None),
            // The task exists. An error here would make the caller send it again.
            Err(error) => turn_view::result(&started, 0, Some(format!("the wait was cut short: {error}"))),
        }
        .into())
    }

    async fn wait(&self, args: WaitArgs, context: &Context) -> RpcResult<CallToolResult> {
        let subject = Subject::of(args.task_id, args.session_id)?;
        let result = self.follow(subject, &self.allowance(args.timeout_ms)?, context).await?;
        Ok(turn_view::result(&result, args.offset, None))
    }

    fn allowance(&self, timeout_ms: Option<u64>) -> RpcResult<Allowance> {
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
        let left = allowance.total.saturating_sub(allowance.started.elapsed());
        let options = WaitOptions { timeout_ms: Some(millis(left) as f64), return_on_pending: true };
        let result = tokio::select! {
            result = self.wait_once(&subject, options) => result?,
            never = self.report_progress(&subject, allowance, context) => never,
        };
        Ok(TurnResult { duration_ms: millis(allowance.started.elapsed()), ..result })
    }

    async fn wait_once(&self, subject: &Subject, patience: WaitOptions) -> RpcResult<TurnResult> {
        match subject {
            Subject::Task(id) => {
                self.call::<m::WaitTask>(TaskWaitParams { task: TaskRef::id(id), patience }).await
            }
            Subject::Session(id) => {
                self.call::<m::WaitSession>(SessionWaitParams { session_id: id.clone(), patience }).await
            }
        }
    }

    async fn report_progress(&self, subject: &Subject, allowance: &Allowance, context: &Context) -> ! {
        loop {
            let Some(token) = context.meta.get_progress_token() else { std::future::pending().await };
            tokio::time::sleep(PROGRESS_EVERY).await;
            let standing = match subject {
                Subject::Task(id) => self.call::<m::GetTask>(TaskRef::id(id)).await.ok(),
                Subject::Session(_) => None,
            };
            let doing = standing.as_ref().map_or("working", |standing| standing.outcome.doing());
            let progress = ProgressNotificationParam::new(token, allowance.started.elapsed().as_secs_f64());
            // A client that has gone is noticed through the request's cancellation.
            let _ = context.peer.notify_progress(progress.with_message(doing)).await;
        }
    }

    async fn cancel(&self, args: CancelArgs) -> RpcResult<String> {
        Ok(match Subject::of(args.task_id, args.session_id)? {
            Subject::Session(session_id) => {
                format!(
                    "cancelled {}",
                    self.call::<m::CancelSession>(SessionCancelParams { session_id }).await?.session_id
                )
            }
            Subject::Task(id) => match self
                .call::<m::CancelTask>(TaskCancelParams { task_id: id.clone() })
                .await?
                .outcome
                .status
            {
                Status::Aborted => format!("cancelled {id}"),
                status if status.is_open() => {
                    format!("asked {id} to stop, and it has not yet; {}", turn_view::wait_call(&id))
                }
                status => format!("{id} had already ended as {status}"),
            },
        })
    }

    async fn respond(&self, RespondArgs { id, decision, answers }: RespondArgs) -> RpcResult<String> {
        let responded = match (decision, answers) {
            (Some(decision), None) => {
                self.call::<m::ResolveApproval>(ApprovalParams { approval_id: id, decision }).await?
            }
            (None, Some(answers)) => {
                self.call::<m::AnswerQuestion>(AnswerParams { question_id: id, answers }).await?
            }
            _ => return Err(bad_params("pass `decision` for an approval, or `answers` for a question")),
        };
        Ok(format!("DSH has your response. Next: {}", turn_view::wait_call(&responded.task_id)))
    }

    async fn sessions(&self, SessionsArgs { limit }: SessionsArgs) -> RpcResult<CallToolResult> {
        if limit.is_some_and(|limit| limit.get() > 500) {
            return Err(bad_params("`limit` must be from 1 to 500"));
        }
        let SessionList { total, items } = self.call::<m::ListSessions>(SessionListParams { limit }).await?;
        let mut result = CallToolResult::success(vec![ContentBlock::text(lines(&items, "(no sessions)"))]);
        let view = |Session { session_id, running, blank, cwd, title, latest_task_id, .. }| SessionView {
            session_id,
            running,
            blank,
            cwd,
            title,
            latest_task_id,
        };
        result.structured_content =
            Some(serde_json::json!(SessionsView { total, sessions: items.into_iter().map(view).collect() }));
        Ok(result)
    }

    /// Newest last. It keeps as many of the newest entries as fit one result.
    async fn history(&self, HistoryArgs { session_id, limit }: HistoryArgs) -> RpcResult<String> {
        let history = self
            .call::<m::ReadHistory>(HistoryParams { session_id, limit: limit.or(NonZeroU64::new(20)) })
            .await?;
        let entries: Vec<_> = history.records.iter().filter_map(history_entry).collect();
        let mut room = turn_view::PAGE_CHARS;
        let fitting = entries
            .iter()
            .rev()
            .map_while(|entry| room.checked_sub(entry.chars().count()).map(|left| room = left))
            .count();
        let earlier =
            if history.has_more || fitting < entries.len() { "; earlier messages are left out" } else { "" };
        let state = if history.running { "running" } else { "idle" };
        Ok(format!(
            "turn {}, {state}{earlier}\n{}",
            history.turn,
            lines(&entries[entries.len() - fitting..], "(no messages)")
        ))
    }

    async fn workspaces(&self, WorkspacesArgs { path, title }: WorkspacesArgs) -> RpcResult<String> {
        let Some(path) = path.map(full_path) else {
            return Ok(lines(
                &self.call::<m::ListWorkspaces>(NoParams {}).await?.items,
                "(no workspaces registered)",
            ));
        };
        let WorkspaceName { id, title, path } =
            self.call::<m::CreateWorkspace>(WorkspaceCreateParams { path, title }).await?;
        Ok(format!("workspace {id}  {title}\n{path}"))
    }

    async fn models(&self, NoArgs {}: NoArgs) -> RpcResult<String> {
        let catalog = self.call::<m::Models>(NoParams {}).await?;
        let line = |provider: &str, model: &Model| {
            let is_default =
                catalog.default.as_ref().is_some_and(|it| it.provider == provider && it.model == model.id);
            let efforts: Vec<_> =
                model.reasoning.iter().flat_map(|it| &it.efforts).map(|effort| effort.id.as_str()).collect();
            format!(
                "{} {provider}/{}  efforts: [{}]",
                if is_default { '*' } else { ' ' },
                model.id,
                efforts.join(", ")
            )
        };
        let all =
            catalog.groups.iter().flat_map(|group| group.models.iter().map(|model| line(&group.id, model)));
        Ok(lines(&all.collect::<Vec<_>>(), "(no models)"))
    }

    async fn permissions(&self, NoArgs {}: NoArgs) -> RpcResult<String> {
        let catalog = self.call::<m::Permissions>(NoParams {}).await?;
        Ok(lines(&catalog.lines(" — "), "(this deployment exposes no permission presets)"))
    }

    async fn status(&self, NoArgs {}: NoArgs) -> RpcResult<String> {
        let PingResult { overview, active_runs, .. } = self.call::<m::Ping>(NoParams {}).await?;
        let Overview { identity: Identity { plugin, version, .. }, origin, config, token_source, .. } =
            overview;
        let (path, runs) = (config.path, active_runs.len());
        Ok(format!(
            "plugin: {plugin} {version}\nendpoint: {origin}{path}\ntoken source: {token_source}\nactive runs: {runs}"
        ))
    }
}

fn history_entry(LogRecord { kind, data, .. }: &LogRecord) -> Option<String> {
    let text = |message: &serde_json::Value| {
        Content::deserialize(&message["content"])
            .ok()
            .map(|content| content.text())
            .filter(|text| !text.is_empty())
    };
    let entry = match kind.as_str() {
        "user/message" if data["source"]["kind"] == "user" => format!("user: {}", text(data)?),
        "assistant/message" => format!("assistant: {}", text(&data["message"])?),
        "tool/call" => format!("tool: {} {}", data["name"].as_str()?, data["arguments"].as_str()?),
        "turn/end" => format!("— turn {} {}", data["turn"], data["reason"]["kind"].as_str()?),
        _ => return None,
    };
    let start = first_chars(&entry, 2000);
    Some(if start.len() < entry.len() {
        format!("{start}… (cut; dsh_wait returns whole answers)")
    } else {
        entry
    })
}

fn lines(items: &[impl ToString], if_none: &str) -> String {
    if items.is_empty() {
        if_none.into()
    } else {
        items.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
    }
}

fn full_path(path: String) -> String {
    absolute(path.as_ref()).to_string_lossy().into()
}
