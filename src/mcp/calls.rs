//! From a tool's name to what it does, and the tools that answer at once.

use std::num::NonZeroU64;

use rmcp::model::{CallToolResponse, CallToolResult, ContentBlock};
use serde_json::json;

use super::asking::Subject;
use super::backend::{Context, Mcp};
use super::tools::*;
use super::turn_view;
use crate::api::dialects::Dialect;
use crate::api::methods as m;
use crate::api::params::Warned;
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
                    $($name => {
                        let renamed = Shape::of::<$type>().adapt(&mut args, Author::Model)?;
                        let $args: $type = parse(args)?;
                        (renamed, $result.map(CallToolResponse::from))
                    })*
                    _ => return Err(bad_params(format!("unknown tool: {}", first_chars(name, 100)))),
                }
            };
        }
        let (renamed, result) = tools! {
            "dsh_ask"(AskArgs) => |args| self.ask(args, context).await,
            "dsh_wait"(WaitArgs) => |args| match args.task_ids.is_empty() {
                true => self.wait(args, context).await,
                false => self.wait_for_several(args, context).await,
            },
            "dsh_diff"(DiffArgs) => |args| self.diff(args).await.map(text),
            "dsh_apply"(ApplyArgs) => |args| self.apply(args).await.map(text),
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

    async fn diff(&self, DiffArgs { task_id, offset }: DiffArgs) -> RpcResult<String> {
        let Warned { result: TaskDiff { files, patch, .. }, warnings } = self
            .call_with_warnings::<m::DiffTask>(DiffParams {
                task_id: task_id.clone(),
                ..DiffParams::default()
            })
            .await?;
        let warnings = lines_of(&warnings);
        if files.is_empty() {
            return Ok(format!("{warnings}Nothing has changed since the copy was made or last applied."));
        }
        let rest = &patch[first_chars(&patch, offset).len()..];
        // Room is left for the last line.
        let page = &rest[..rest
            .floor_char_boundary(turn_view::PAGE_BYTES.saturating_sub(300 + warnings.len()).max(1000))];
        let next = match page.len() < rest.len() {
            true => format!(
                "The diff is cut here. Next, call dsh_diff with {}",
                json!({"task_id": task_id, "offset": offset + page.chars().count()})
            ),
            false => format!(
                "To take these changes, call dsh_apply with {}; to drop them, add \"discard\":true",
                json!({"task_id": task_id})
            ),
        };
        Ok(format!("{page}\n{warnings}[{} file(s) changed. {next}]", files.len()))
    }

    async fn apply(&self, ApplyArgs { task_id, discard }: ApplyArgs) -> RpcResult<String> {
        if discard {
            self.call::<m::DiscardTask>(CheckoutParams { task_id }).await?;
            return Ok("The copy and its unapplied changes are discarded.".into());
        }
        let Warned { result: CheckoutResult { files, .. }, warnings } = self
            .call_with_warnings::<m::ApplyTask>(ApplyParams { task_id, ..ApplyParams::default() })
            .await?;
        let names = files.iter().take(50).map(|file| file.path.as_str()).collect::<Vec<_>>().join(", ");
        let outcome = match files.len() {
            0 => "There was nothing new to apply.".into(),
            count => format!("Applied to {count} of the user's files, and not committed: {names}"),
        };
        Ok(lines_of(&warnings) + &outcome)
    }

    async fn steer(&self, SteerArgs { task_id, text, idempotency_key }: SteerArgs) -> RpcResult<String> {
        let next = turn_view::wait_call(&task_id);
        self.call::<m::SteerTask>(SteerParams { task_id, text, idempotency_key }).await?;
        Ok(format!("The task has your correction. Next: {next}"))
    }

    async fn tasks(
        &self,
        TasksArgs { search, status, since, directory, client, limit }: TasksArgs,
    ) -> RpcResult<String> {
        let params = TaskListParams {
            status: status.as_deref().map(Status::named),
            since: since.map(Since::Text),
            directory: directory.map(|path| self.full_path(&path)),
            limit: NonZeroU64::new(limit.map_or(20, |limit| limit.get().min(50))),
            search,
            client,
            ..TaskListParams::default()
        };
        let line = |task: &TaskSummary| {
            let TaskSummary { task_id, status, created_at, usage, labels, session_id, .. } = task;
            let [title, directory, session] =
                [&labels.title, &labels.directory, session_id].map(|it| it.as_deref().unwrap_or("-"));
            format!(
                "{task_id}  {status}  {title}\n  {created_at}, {} tokens, {session}, in {directory}",
                usage.total()
            )
        };
        let TaskList { items, has_more } = self.call::<m::ListTasks>(params).await?;
        let more = has_more.then(|| "(there are older ones; narrow the search)".to_owned());
        Ok(lines(&items.iter().map(line).chain(more).collect::<Vec<_>>(), "(no tasks match)"))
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
        Ok(format!("workspace {id}  {title}\n{path}"))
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

fn lines_of(warnings: &[String]) -> String {
    warnings.iter().map(|warning| format!("[{warning}]\n")).collect()
}
