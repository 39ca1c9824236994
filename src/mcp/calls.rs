//! From a tool's name to what it does, and the tools that answer at once.

use std::num::NonZeroU64;

use futures_util::future::join_all;
use rmcp::model::{CallToolResponse, CallToolResult, ContentBlock};
use serde_json::json;

use super::backend::{Context, Mcp};
use super::tools::*;
use super::turn_view;
use super::watch::{Awaiting, Watch};
use crate::api::dialects::Dialect;
use crate::api::methods as m;
use crate::api::params::{Author, Object, Shape, parse};
use crate::api::*;
use crate::text::first_chars;

impl Mcp {
    pub(super) async fn run_tool(
        &self,
        name: &str,
        mut args: Object,
        context: &Context,
    ) -> RpcResult<CallToolResponse> {
        let text = |text: String| CallToolResult::success(vec![ContentBlock::text(text)]);
        macro_rules! tools {
            ($($name:literal($type:ty) => |$args:pat_param| $result:expr,)*) => {
                match name {
                    // Its arguments are parsed once for each of its tasks.
                    "dsh_ask" => {
                        let renamed = Shape::of::<AskArgs>().adapt(&mut args, Author::Model)?;
                        self.complete_ids(&mut args).await?;
                        (renamed, self.ask(args, context).await)
                    }
                    $($name => {
                        let renamed = Shape::of::<$type>().adapt(&mut args, Author::Model)?;
                        self.complete_ids(&mut args).await?;
                        let $args: $type = parse(args)?;
                        (renamed, $result.map(CallToolResponse::from))
                    })*
                    _ => return Err(bad_params(format!("unknown tool: {}", first_chars(name, 100)))),
                }
            };
        }
        let (renamed, result) = tools! {
            "dsh_wait"(WaitArgs) => |args| self.wait(args, context).await,
            "dsh_diff"(DiffArgs) => |args| self.diff(args).await.map(text),
            "dsh_apply"(ApplyArgs) => |args| self.apply(args).await,
            "dsh_steer"(SteerArgs) => |args| self.steer(args).await.map(text),
            "dsh_tasks"(TasksArgs) => |args| self.tasks(args).await.map(text),
            "dsh_sessions"(SessionsArgs) => |args| self.sessions(args).await,
            "dsh_cancel"(CancelArgs) => |args| self.cancel(args).await.map(text),
            "dsh_respond"(RespondArgs) => |args| self.respond(args).await.map(text),
            "dsh_history"(HistoryArgs) => |args| self.history(args).await.map(text),
            "dsh_workspaces"(WorkspacesArgs) => |args| self.workspaces(args).await.map(text),
            "dsh_models"(NoArgs) => |_| self.models().await.map(text),
            "dsh_permissions"(NoArgs) => |_| self.permissions().await.map(text),
            "dsh_status"(NoArgs) => |_| self.status().await,
        };
        result.map_err(|error| {
            let readings: String =
                renamed.iter().map(|(given, own)| format!(" (`{given}` was read as `{own}`)")).collect();
            RpcError { message: Dialect::Mcp.translate(&error.message) + &readings, ..error }
        })
    }

    async fn steer(&self, SteerArgs { task_id, text, idempotency_key }: SteerArgs) -> RpcResult<String> {
        let next = turn_view::wait_call(&task_id);
        self.call::<m::SteerTask>(SteerParams { task_id, text, idempotency_key }).await?;
        Ok(format!("The task has your correction. Next: {next}"))
    }

    async fn tasks(
        &self,
        TasksArgs { search, status, since, directory, client, limit, review }: TasksArgs,
    ) -> RpcResult<String> {
        let params = TaskListParams {
            status: status.as_deref().map(Status::named),
            since: since.map(Since::Text),
            directory: directory.map(|path| self.full_path(&path)),
            limit: NonZeroU64::new(limit.map_or(20, |limit| limit.get().min(50))),
            search,
            client,
            review,
            ..TaskListParams::default()
        };
        let line = |task: &TaskSummary| {
            let TaskSummary { task_id, status, created_at, usage, labels, session_id, .. } = task;
            let [title, directory, session] =
                [&labels.title, &labels.directory, session_id].map(|it| it.as_deref().unwrap_or("-"));
            let unapplied = task.checkout.as_ref().map(|copy| copy.unapplied).filter(|size| size.files > 0);
            let facts = [
                task.check.as_ref().map(ToString::to_string),
                unapplied.map(|size| format!("{size} unapplied")),
                Some(format!("{created_at}, {} tokens", usage.total())),
                usage.cost.map(|cost| cost.to_string()),
                Some(format!("{session}, in {}", labels.copy_of.as_deref().unwrap_or(directory))),
            ];
            format!(
                "{task_id}  {status}  {title}\n  {}",
                facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
            )
        };
        let TaskList { items, has_more } = self.call::<m::ListTasks>(params).await?;
        let more = has_more.then(|| "(there are older ones; narrow the search)".to_owned());
        Ok(lines(&items.iter().map(line).chain(more).collect::<Vec<_>>(), "(no tasks match)"))
    }

    async fn cancel(&self, args: CancelArgs) -> RpcResult<String> {
        let watch = Watch::named(args.task_id, args.task_ids, args.session_id)?;
        if watch.awaiting == Awaiting::Session {
            let params = SessionCancelParams { session_id: watch.ids.concat() };
            return Ok(format!("cancelled {}", self.call::<m::CancelSession>(params).await?.session_id));
        }
        let mut report = Vec::new();
        let outcomes = join_all(
            watch.ids.iter().map(|id| self.call::<m::CancelTask>(TaskCancelParams { task_id: id.clone() })),
        );
        for (id, cancelled) in watch.ids.iter().zip(outcomes.await) {
            report.push(match cancelled.map(|turn| turn.outcome.status) {
                Ok(Status::Aborted) => format!("cancelled {id}"),
                Ok(status) if status.is_open() => {
                    format!("asked {id} to stop, and it has not yet; {}", turn_view::wait_call(id))
                }
                Ok(status) => format!("{id} had already ended as {status}"),
                Err(error) if watch.is_a_list() => {
                    format!("{id}: {}", Dialect::Mcp.translate(&error.message))
                }
                Err(error) => return Err(error),
            });
        }
        Ok(report.join("\n"))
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
            Some(json!(SessionsView { total, sessions: items.into_iter().map(view).collect() }));
        Ok(result)
    }

    /// Newest last. It keeps as many of the newest entries as fit one result.
    async fn history(&self, HistoryArgs { session_id, limit }: HistoryArgs) -> RpcResult<String> {
        let history = self
            .call::<m::ReadHistory>(HistoryParams { session_id, limit: limit.or(NonZeroU64::new(20)) })
            .await?;
        let entries: Vec<_> = history.conversation().map(history_entry).collect();
        let mut room = turn_view::PAGE_BYTES;
        let fitting = entries
            .iter()
            .rev()
            .map_while(|entry| room.checked_sub(entry.len()).map(|left| room = left))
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
        let Some(path) = path.map(|path| self.full_path(&path)) else {
            return Ok(lines(
                &self.call::<m::ListWorkspaces>(NoParams {}).await?.items,
                "(no workspaces registered)",
            ));
        };
        let WorkspaceName { id, title, path } =
            self.call::<m::CreateWorkspace>(WorkspaceCreateParams { path, title }).await?;
        Ok(format!("workspace {id}  {title}\n{}", path.unwrap_or_default()))
    }

    async fn models(&self) -> RpcResult<String> {
        Ok(lines(&self.call::<m::Models>(NoParams {}).await?.lines(), "(no models)"))
    }

    async fn permissions(&self) -> RpcResult<String> {
        let catalog = self.call::<m::Permissions>(NoParams {}).await?;
        Ok(lines(&catalog.lines(" — "), "(this deployment exposes no permission presets)"))
    }

    async fn status(&self) -> RpcResult<CallToolResult> {
        let PingResult { overview, active_runs, approvals, .. } = self.call::<m::Ping>(NoParams {}).await?;
        let Overview { identity: Identity { plugin, version, .. }, origin, config, token_source, .. } =
            overview;
        let (path, runs) = (config.path, active_runs.len());
        let blocks = [
            format!(
                "plugin: {plugin} {version}\nendpoint: {origin}{path}\ntoken source: {token_source}\nactive runs: {runs}"
            ),
            format!("approvals: {}", approvals.mode.meaning()),
        ];
        Ok(CallToolResult::success(blocks.map(ContentBlock::text).into()))
    }
}

fn history_entry(remark: Remark) -> String {
    let entry = match remark {
        Remark::User(text) => format!("user: {text}"),
        Remark::Assistant(text) => format!("assistant: {text}"),
        Remark::Tool { name, arguments } => format!("tool: {name} {arguments}"),
        Remark::TurnEnded { turn, kind } => format!("— turn {turn} {kind}"),
    };
    let start = first_chars(&entry, 2000);
    if start.len() < entry.len() {
        format!("{start}… (cut; dsh_wait returns whole answers)")
    } else {
        entry
    }
}

fn lines(items: &[impl ToString], if_none: &str) -> String {
    if items.is_empty() {
        if_none.into()
    } else {
        items.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
    }
}
