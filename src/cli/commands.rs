//! What each command calls, and what it prints.

use serde_json::Value;

use super::app::App;
use super::args::{Command, SubjectArgs, TaskCommand};
use super::exit::{Exit, Failure, Ran};
use super::ids::Subject;
use super::input::{self, json};
use super::progress::{Progress, in_words};
use crate::api::methods as m;
use crate::api::*;
use crate::client::ClientError;
use crate::home::env;
use crate::shell::Shell;
use crate::stdio::stdin_has_data;

impl App {
    pub(super) async fn execute(&self, command: Command) -> Ran {
        let ignores_stdin = match &command {
            Command::Ask(args) => !args.work.reads_stdin(&args.words),
            Command::Prompt { work, words, .. } => !work.reads_stdin(words),
            Command::Steer { words, .. } => !input::names_stdin(words),
            _ => false,
        };
        let warn_of_stdin = async {
            // A slow producer may write long after this command has started.
            while !stdin_has_data() {
                tokio::time::sleep(std::time::Duration::from_millis(50)).await;
            }
            self.console.warn("stdin holds data that is not being sent; to send it, end the prompt with `-`, or pass `--attach -`");
            std::future::pending().await
        };
        tokio::select! {
            biased;
            never = warn_of_stdin, if ignores_stdin => never,
            ran = self.dispatch(command) => ran,
        }
    }

    async fn dispatch(&self, command: Command) -> Ran {
        let console = &self.console;
        match command {
            Command::Ask(args) => self.ask(*args).await,
            Command::Wait { subject, end } => match self.subject(subject).await? {
                Subject::Task(id) => self.wait_tasks(vec![id], None, &end).await,
                Subject::Session(id) => self.wait_session(id, &end).await,
            },
            Command::Steer { id, words, idempotency_key } => {
                self.steer(id, input::prompt(&words).await?, idempotency_key).await
            }
            Command::Usage { since, by } => self.usage(UsageParams { since, by, client: None }).await,
            Command::Clean { older_than, dry_run } => {
                self.clean(CleanParams { older_than_ms: older_than, dry_run }).await
            }
            Command::Batch(args) => self.batch(*args).await,
            Command::Tasks(command) => self.tasks(command).await,
            Command::Prompt { session, words, work } => {
                let (idempotency_key, location) = (work.idempotency_key.clone(), work.location.location());
                let ((work, _stdin), durable) = (work.work(&words).await?, work.durable);
                let params = PromptParams {
                    session_id: self.session_id(session).await?,
                    work,
                    idempotency_key,
                    durable,
                    location,
                };
                self.show::<m::Prompt>(params, |result| console.line(result.request_id)).await
            }
            Command::Pending { mut task_id } => {
                if let Some(given) = task_id {
                    task_id = Some(self.task_id(given).await?);
                }
                let line = |item: TaskPending| {
                    if console.width().is_some() {
                        return in_words(&item.pending, &format!("task {}", short_id(&item.task_id)));
                    }
                    item.pending.hint.iter().for_each(|hint| console.note(hint));
                    format!("{}  {}", item.task_id, item.pending)
                };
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
            Command::Create { session, title, location, settings } => {
                let params = CreateParams {
                    location: location.location(),
                    settings: settings.settings(),
                    session_id: session,
                    title,
                };
                self.show::<m::CreateSession>(params, |result| console.line(result.session.session_id)).await
            }
            Command::Cancel(subject) => match self.subject(subject).await? {
                Subject::Task(task_id) => self.tasks(TaskCommand::Cancel { task_id }).await,
                Subject::Session(session_id) => {
                    let print = |result: SessionCancelResult| {
                        console.line(format!("cancelled {}", result.session_id))
                    };
                    self.show::<m::CancelSession>(SessionCancelParams { session_id }, print).await
                }
            },
            Command::Sessions { limit, all } => self.list_sessions(limit, all).await,
            Command::History { subject, limit } => {
                let is_named_by_flag = subject.session.is_some();
                let (Subject::Task(id) | Subject::Session(id)) = self.subject(subject).await?;
                self.history(
                    HistoryParams { session_id: self.session_id(id).await?, limit },
                    is_named_by_flag,
                )
                .await
            }
            Command::Workspaces => {
                self.show::<m::ListWorkspaces>(NoParams {}, |list| console.lines(list.items)).await
            }
            Command::Permissions => {
                self.show::<m::Permissions>(NoParams {}, |it| console.lines(it.lines("\n    "))).await
            }
            Command::Models => self.models().await,
            Command::Ping => {
                let print = |result: PingResult| {
                    // On stderr, since scripts know the lines of stdout.
                    let approvals = format!("approvals  : {}", result.approvals.mode.meaning());
                    let untested = result
                        .host
                        .version
                        .as_deref()
                        .filter(|_| result.host.untested)
                        .map(untested_host_warning);
                    console.lines(ping(result))?;
                    console.note(&approvals);
                    untested.iter().for_each(|warning| console.warn(warning));
                    Ok(Exit::Success)
                };
                self.show::<m::Ping>(NoParams {}, print).await
            }
            Command::Discover => {
                self.show::<m::Discover>(NoParams {}, |it| console.lines(it.methods.iter().map(method))).await
            }
            Command::Call { method, params } => {
                let params = match params {
                    Some(dash) if dash == input::STDIN => input::text(dash.as_ref()).await?,
                    given => given.unwrap_or_else(|| "{}".into()),
                };
                match self.client.call_by_name(&method, &json("the params argument", &params)?).await {
                    // Its user speaks JSON-RPC.
                    Err(ClientError::Rpc(error)) => Err(Failure(Exit::Failure, error.in_full())),
                    reply => console.json(&json::<Value>("the reply", reply?.get())?),
                }
            }
            Command::Health { wait } => self.health(wait).await,
            Command::Instances => self.instances(),
            Command::Env { shell } => self.env(shell),
            Command::Setup { app, write, no_start } => self.setup(app, write, !no_start),
            Command::Start { here: true } => self.start_here().await,
            Command::Start { here: false } => self.start().await,
            Command::Stop { force } => self.stop(force).await,
            Command::Window => self.window().await,
            Command::Clients(command) => self.clients(command).await,
            Command::Doctor => self.doctor().await,
            Command::Completions { target } => {
                let mut script = Vec::new();
                clap_complete::generate(target, &mut super::help::command(), "dsh-rpc", &mut script);
                console.text(&String::from_utf8_lossy(&script))
            }
        }
    }

    async fn tasks(&self, command: TaskCommand) -> Ran {
        let console = &self.console;
        let status_line = |result: TurnResult| {
            let requested =
                if result.cancel_requested { "  (stop requested, not yet confirmed)" } else { "" };
            let id = result.task_id.unwrap_or_default();
            let id = if console.width().is_some() { short_id(&id) } else { &id };
            console.line(format!("{id}  {}{requested}", result.outcome.status))
        };
        match command {
            TaskCommand::List(args) => self.list_tasks(args).await,
            TaskCommand::Get { mut task_id, idempotency_key, answer } => {
                if let Some(given) = task_id {
                    task_id = Some(self.task_id(given).await?);
                }
                let print = |result: TurnResult| self.report(&result.into(), &Progress::default(), answer);
                self.show::<m::GetTask>(TaskRef { task_id, idempotency_key }, print).await
            }
            TaskCommand::Wait { task_ids, idempotency_key, end } => {
                self.wait_tasks(task_ids, idempotency_key, &end).await
            }
            TaskCommand::Follow { task_id, after, end } => {
                self.follow(self.task_id(task_id).await?, after, &end).await
            }
            TaskCommand::Cancel { task_id } => {
                self.show::<m::CancelTask>(
                    TaskCancelParams { task_id: self.task_id(task_id).await? },
                    status_line,
                )
                .await
            }
            TaskCommand::Diff { task_id, stat } => self.diff(self.task_id(task_id).await?, stat).await,
            TaskCommand::Apply { task_id } => self.apply(self.task_id(task_id).await?).await,
            TaskCommand::Discard { task_id } => self.discard(self.task_id(task_id).await?).await,
            TaskCommand::Resolve { task_id, status, note } => {
                self.show::<m::ResolveTask>(
                    TaskResolveParams { task_id: self.task_id(task_id).await?, status, note },
                    status_line,
                )
                .await
            }
        }
    }

    async fn steer(&self, id: String, text: String, idempotency_key: Option<String>) -> Ran {
        let task_id = match self.subject(SubjectArgs { id: Some(id.clone()), session: None }).await? {
            Subject::Task(task_id) => task_id,
            Subject::Session(session_id) => {
                let tasks = self
                    .latest_tasks(TaskListParams {
                        session_id: Some(session_id),
                        ..TaskListParams::default()
                    })
                    .await?;
                let current = tasks.iter().find(|task| task.status == Status::Running).or(tasks.first());
                let none = || {
                    Failure(
                        Exit::Failure,
                        format!("that session has no task; use `dsh-rpc ask --session {id}`"),
                    )
                };
                current.ok_or_else(none)?.task_id.clone()
            }
        };
        let id = self.shown_id(&task_id).to_owned();
        let print = |result: TurnResult| match result.outcome.status {
            _ if result.replayed => self.console.line(format!("{id} already has this correction")),
            Status::Queued => self.console.line(format!("{id} gets the correction as soon as it starts")),
            _ => self.console.line(format!("corrected {id}")),
        };
        self.show::<m::SteerTask>(SteerParams { task_id, text, idempotency_key }, print).await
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

    fn env(&self, shell: Option<Shell>) -> Ran {
        let shell = shell.unwrap_or(if env("MSYSTEM").is_some() { Shell::Sh } else { Shell::NATIVE });
        let target = self.client.target().ok();
        let unknown = || "# DSH_RPC_URL is unknown: no bridge has published an endpoint".into();
        let url = target
            .as_ref()
            .map_or_else(unknown, |target| shell.export("DSH_RPC_URL", &shell.quote(&target.url)));
        let token = shell.read_file(&self.client.token_path(target.as_ref()).to_string_lossy());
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
