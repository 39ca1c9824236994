//! What each command calls, and what it prints.

use clap::CommandFactory;
use serde_json::Value;

use super::app::App;
use super::args::{Cli, Command, TaskCommand};
use super::exit::{Exit, Failure, Ran};
use super::flags::{json, text_or_stdin};
use crate::api::methods as m;
use crate::api::*;
use crate::client::Client;
use crate::home::{Home, env};
use crate::shell::Shell;

impl App {
    pub(super) async fn execute(&self, command: Command) -> Ran {
        let console = &self.console;
        match command {
            Command::Ask(args) => self.ask(*args).await,
            Command::Wait { session, wait } => self.wait_session(session, wait.patience()).await,
            Command::Tasks(command) => self.tasks(command).await,
            Command::Prompt { session, work } => {
                let (idempotency_key, location) = (work.idempotency_key.clone(), work.location.location());
                let params =
                    PromptParams { session_id: session, work: work.work().await?, idempotency_key, location };
                self.show::<m::Prompt>(params, |result| console.line(result.request_id)).await
            }
            Command::Pending { task_id } => {
                let line = |item: TaskPending| format!("{}  {}", item.task_id, item.pending);
                self.show::<m::ListPending>(PendingParams { task_id }, |all| {
                    console.lines(all.pending.into_iter().map(line))
                })
                .await
            }
            Command::Approve { approval_id } => {
                self.decide(approval_id, Decision::AllowOnce, "approved").await
            }
            Command::Reject { approval_id } => self.decide(approval_id, Decision::Reject, "rejected").await,
            Command::Answer { question_id, answers } => self.answer(question_id, answers).await,
            Command::Create { session, location, settings } => {
                let params = CreateParams {
                    location: location.location(),
                    settings: settings.settings(),
                    session_id: session,
                };
                self.show::<m::CreateSession>(params, |result| console.line(result.session.session_id)).await
            }
            Command::Cancel { session } => {
                let params = SessionCancelParams { session_id: session };
                self.show::<m::CancelSession>(params, |result| {
                    console.line(format!("cancelled {}", result.session_id))
                })
                .await
            }
            Command::Sessions { limit } => {
                let print = |list: SessionList| {
                    console.lines(list.items).inspect(|_| console.note(&format!("{} session(s)", list.total)))
                };
                self.show::<m::ListSessions>(SessionListParams { limit }, print).await
            }
            Command::History { session, limit } => {
                self.show::<m::ReadHistory>(HistoryParams { session_id: session, limit }, |it| {
                    console.lines(history(&it))
                })
                .await
            }
            Command::Workspaces => {
                self.show::<m::ListWorkspaces>(NoParams {}, |list| console.lines(list.items)).await
            }
            Command::Permissions => {
                self.show::<m::Permissions>(NoParams {}, |it| console.lines(it.lines("\n    "))).await
            }
            Command::Models => self.show::<m::Models>(NoParams {}, |catalog| console.json(&catalog)).await,
            Command::Ping => self.show::<m::Ping>(NoParams {}, |result| console.lines(ping(result))).await,
            Command::Discover => {
                self.show::<m::Discover>(NoParams {}, |it| console.lines(it.methods.iter().map(method))).await
            }
            Command::Call { method, params } => {
                let params = json(
                    "the params argument",
                    &text_or_stdin(params.unwrap_or_else(|| "{}".into())).await?,
                )?;
                console.json(&json::<Value>(
                    "the reply",
                    self.client.call_by_name(&method, &params).await?.get(),
                )?)
            }
            Command::Health { wait } => self.health(wait).await,
            Command::Instances => self.instances(),
            Command::Env { shell } => self.env(shell),
            Command::Setup { app, write } => self.setup(app, write),
            Command::Doctor => self.doctor().await,
            Command::Completions { target } => {
                let mut script = Vec::new();
                clap_complete::generate(target, &mut Cli::command(), "dsh-rpc", &mut script);
                console.text(&String::from_utf8_lossy(&script))
            }
        }
    }

    async fn tasks(&self, command: TaskCommand) -> Ran {
        let console = &self.console;
        let status_line = |result: TurnResult| {
            let requested =
                if result.cancel_requested { "  (stop requested, not yet confirmed)" } else { "" };
            console.line(format!(
                "{}  {}{requested}",
                result.task_id.unwrap_or_default(),
                result.outcome.status
            ))
        };
        match command {
            TaskCommand::List { status, session, limit, before } => {
                let params = TaskListParams { status, session_id: session, limit, before };
                self.show::<m::ListTasks>(params, |list| self.task_list(&list)).await
            }
            TaskCommand::Get { task_id, idempotency_key } => {
                self.show::<m::GetTask>(TaskRef { task_id, idempotency_key }, |result| {
                    self.answer_and_summary(&result)
                })
                .await
            }
            TaskCommand::Wait { task_ids, idempotency_key, end } => {
                self.wait_tasks(task_ids, idempotency_key, &end).await
            }
            TaskCommand::Follow { task_id, after, end } => self.follow(task_id, after, &end).await,
            TaskCommand::Cancel { task_id } => {
                self.show::<m::CancelTask>(TaskCancelParams { task_id }, status_line).await
            }
            TaskCommand::Resolve { task_id, status, note } => {
                self.show::<m::ResolveTask>(TaskResolveParams { task_id, status, note }, status_line).await
            }
        }
    }

    fn task_list(&self, list: &TaskList) -> Ran {
        let line = |task: &TaskSummary| {
            let session = task.session_id.as_deref().unwrap_or("-");
            format!("{}  {:<11}  {}  {session}", task.task_id, task.status.to_string(), task.created_at)
        };
        let printed = self.console.lines(list.items.iter().map(line));
        if let Some(last) = list.items.last().filter(|_| list.has_more) {
            self.console.note(&format!("there are more: --before {}", last.task_id));
        }
        printed
    }

    async fn decide(&self, approval_id: String, decision: Decision, done: &str) -> Ran {
        let line = format!("{done} {approval_id}");
        self.show::<m::ResolveApproval>(ApprovalParams { approval_id, decision }, |_| self.console.line(line))
            .await
    }

    async fn answer(&self, question_id: String, given: Vec<String>) -> Ran {
        let answers = match &given[..] {
            [list] if list.starts_with("[{") => json("the answers argument", list)?,
            _ => {
                let waiting = self
                    .client
                    .call::<m::ListPending>(&PendingParams { task_id: None })
                    .await?
                    .result
                    .pending;
                let item = waiting.into_iter().find(|item| item.pending.id == question_id);
                let gone = || {
                    Failure(
                        Exit::Failure,
                        format!("no question {question_id} is waiting; see `dsh-rpc pending`"),
                    )
                };
                let questions = item.and_then(|item| item.pending.questions).ok_or_else(gone)?;
                if questions.len() != given.len() {
                    return Err(Failure(
                        Exit::Usage,
                        format!("give {} answer(s), one for each question", questions.len()),
                    ));
                }
                questions.iter().zip(given).map(answer_to).collect()
            }
        };
        let line = format!("answered {question_id}");
        self.show::<m::AnswerQuestion>(AnswerParams { question_id, answers }, |_| self.console.line(line))
            .await
    }

    fn instances(&self) -> Ran {
        let live = Home::from_env().live_instances();
        let lines =
            live.iter().map(|it| format!("{}  {}  {}", it.pid, it.profile.as_deref().unwrap_or("-"), it.url));
        if self.json { self.console.json(&live) } else { self.console.lines(lines) }
    }

    fn env(&self, shell: Option<Shell>) -> Ran {
        let shell = shell.unwrap_or(if env("MSYSTEM").is_some() { Shell::Sh } else { Shell::NATIVE });
        let target = self.client.target().ok();
        let unknown = || "# DSH_RPC_URL is unknown: no bridge has published an endpoint".into();
        let url = target
            .as_ref()
            .map_or_else(unknown, |target| shell.export("DSH_RPC_URL", &shell.quote(&target.url)));
        let token = shell.read_file(&Client::token_path(target.as_ref()).to_string_lossy());
        self.console.lines([url, shell.export("DSH_RPC_TOKEN", &format!("\"{token}\""))])
    }
}

fn answer_to((question, given): (&Value, String)) -> Answer {
    let id = question["id"].as_str().unwrap_or_default().into();
    if question["options"].as_array().into_iter().flatten().any(|option| option["label"] == *given) {
        Answer { id, selected: vec![given], custom: None }
    } else {
        Answer { id, selected: Vec::new(), custom: Some(given) }
    }
}

fn history(history: &History) -> impl Iterator<Item = String> {
    let state = if history.running { "running" } else { "idle" };
    let heading = format!("{} event(s), turn {}, {state}", history.records.len(), history.turn);
    std::iter::once(heading)
        .chain(history.records.iter().map(|record| format!("  {:>5} {}", record.seq, record.kind)))
}

fn ping(PingResult { overview, state, active_runs, .. }: PingResult) -> [String; 6] {
    let Identity { plugin, version, protocol } = overview.identity;
    [
        ("plugin", format!("{plugin} {version} (protocol {protocol})")),
        ("origin", overview.origin),
        ("endpoint", overview.config.path),
        ("loopback", if overview.config.allow_remote { "off (allowRemote)" } else { "on" }.into()),
        ("token src", format!("{} → {}", state.token_source, state.token_path)),
        ("active runs", active_runs.len().to_string()),
    ]
    .map(|(label, value)| format!("{label:<11}: {value}"))
}

fn method(method: &MethodDescription) -> String {
    let params: String =
        method.params.iter().map(|(name, meaning)| format!("    {name}: {meaning}\n")).collect();
    format!("{}\n  {}\n{params}  → {}\n", method.name, method.summary, method.returns)
}
