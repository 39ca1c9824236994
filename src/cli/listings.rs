//! The commands that list things: a table on a terminal, and plain lines in a pipe.

use std::num::NonZeroU64;

use super::app::App;
use super::args::ListArgs;
use super::exit::{Exit, Ran};
use super::flags::full_path;
use super::table::{self, Fit, age, place_of, short_path};
use crate::api::methods as m;
use crate::api::*;
use crate::clock::parse_moment;

const SCREENFUL: u64 = 20;
const COLUMNS: [(&str, Fit); 6] = [
    ("ID", Fit::Whole),
    ("TITLE", Fit::Prose),
    ("STATUS", Fit::Status),
    ("AGE", Fit::Number),
    ("DIRECTORY", Fit::Path),
    ("TOKENS", Fit::Number),
];

impl App {
    /// The width for a table, unless the output is for a program.
    fn table_width(&self) -> Option<usize> {
        self.console.width().filter(|_| !self.json)
    }

    pub(super) async fn list_tasks(&self, args: ListArgs) -> Ran {
        let ListArgs { search, since, directory, named: client, status, session, limit, before } = args;
        let is_narrowed = [search.is_some(), since.is_some(), directory.is_some(), client.is_some()]
            .into_iter()
            .chain([status.is_some(), session.is_some(), before.is_some()])
            .any(|is_given| is_given);
        let mut params = TaskListParams {
            directory: directory.as_deref().map(full_path),
            limit: limit.or(self.table_width().and(NonZeroU64::new(SCREENFUL))),
            search,
            since,
            client,
            status,
            ..TaskListParams::default()
        };
        if let Some(session) = session {
            params.session_id = Some(self.session_id(session).await?);
        }
        if let Some(before) = before {
            params.before = Some(self.task_id(before).await?);
        }
        let mut waiting = Vec::new();
        if self.table_width().is_some() && !self.client.finds_dsh_closed() {
            let pending = self.client.call::<m::ListPending>(&PendingParams { task_id: None }).await?;
            waiting.extend(pending.result.pending.into_iter().map(|item| item.task_id));
        }
        let print = |list: TaskList| match self.table_width().filter(|_| list.items.is_empty()) {
            Some(_) if is_narrowed => self.console.line("No task matches."),
            Some(_) => self.console.line("No tasks yet. Start one with: dsh-rpc ask \"…\""),
            None => self.print_tasks(&list, &waiting),
        };
        self.show::<m::ListTasks>(params, print).await
    }

    /// `waiting` has the ids of those that wait for a person.
    fn print_tasks(&self, list: &TaskList, waiting: &[String]) -> Ran {
        let labels = |task: &TaskSummary| {
            [&task.labels.title, &task.labels.directory].map(|it| it.clone().unwrap_or("-".into()))
        };
        let row = |task: &TaskSummary| {
            let [title, _] = labels(task);
            let status = match task.labels.queue_position {
                Some(place) => format!("queued #{place}"),
                None if task.status.is_open() && waiting.contains(&task.task_id) => "waiting".into(),
                None => task.status.to_string(),
            };
            vec![
                short_id(&task.task_id).into(),
                title,
                status,
                parse_moment(&task.created_at).map(age).unwrap_or_default(),
                place_of(&task.labels).unwrap_or("-".into()),
                spent(task.usage),
            ]
        };
        let line = |task: &TaskSummary| {
            let TaskSummary { task_id, status, created_at, usage, .. } = task;
            let ([title, directory], session) = (labels(task), task.session_id.as_deref().unwrap_or("-"));
            format!(
                "{task_id}  {:<11}  {created_at}  {session}  {}  {directory}  {title}",
                status.to_string(),
                usage.total()
            )
        };
        match self.table_width() {
            Some(width) => {
                self.console.styled(&table::render(&COLUMNS, list.items.iter().map(row).collect(), width))
            }
            None => self.console.lines(list.items.iter().map(line)),
        }?;
        if let Some(last) = list.items.last().filter(|_| list.has_more) {
            self.console.note(&format!("there are more: --before {}", self.shown_id(&last.task_id)));
        }
        Ok(Exit::Success)
    }

    pub(super) async fn list_sessions(&self, limit: Option<NonZeroU64>, all: bool) -> Ran {
        if self.table_width().is_none() {
            let print = |list: SessionList| {
                self.print_sessions(&list.items)
                    .inspect(|_| self.console.note(&format!("{} session(s)", list.total)))
            };
            return self.show::<m::ListSessions>(SessionListParams { limit }, print).await;
        }
        let print = |SessionList { total, mut items }| {
            items.retain(|it| all || (!it.archived && it.origin.as_deref() != Some("subagent")));
            let listed = items.len();
            items.truncate(limit.map_or(SCREENFUL, NonZeroU64::get).try_into().unwrap_or(usize::MAX));
            let hidden = if listed < total {
                format!("; --all adds {} archived or of subagents", total - listed)
            } else {
                String::new()
            };
            self.print_sessions(&items)
                .inspect(|_| self.console.note(&format!("{} of {listed} session(s){hidden}", items.len())))
        };
        self.show::<m::ListSessions>(SessionListParams { limit: Some(NonZeroU64::MAX) }, print).await
    }

    pub(super) async fn clean(&self, params: CleanParams) -> Ran {
        let (verb, rest) = if params.dry_run {
            ("would archive", "; repeat this without --dry-run")
        } else {
            ("archived", "; DSH's window can bring them back")
        };
        let print = |list: SessionList| {
            let note = match list.total {
                0 => "nothing to archive: no delegated session has been idle for that long".into(),
                count => format!("{verb} {count} session(s){rest}"),
            };
            self.print_sessions(&list.items).inspect(|_| self.console.note(&note))
        };
        self.show::<m::CleanSessions>(params, print).await
    }

    fn print_sessions(&self, sessions: &[Session]) -> Ran {
        let row = |session: &Session| {
            let status = if session.running {
                "running"
            } else if session.archived {
                "archived"
            } else {
                "idle"
            };
            let [title, directory] =
                [&session.title, &session.cwd].map(|it| it.clone().unwrap_or("-".into()));
            let age = session.updated_at.map(age).unwrap_or_default();
            vec![
                short_id(&session.session_id).into(),
                title,
                status.into(),
                age,
                short_path(&directory),
                spent(session.usage),
            ]
        };
        match self.table_width().filter(|_| !sessions.is_empty()) {
            Some(width) => {
                self.console.styled(&table::render(&COLUMNS, sessions.iter().map(row).collect(), width))
            }
            None => self.console.lines(sessions),
        }
    }

    pub(super) async fn usage(&self, params: UsageParams) -> Ran {
        let first = match params.by {
            UsageBy::Day => ("DAY", Fit::Whole),
            UsageBy::Model => ("MODEL", Fit::Prose),
            UsageBy::Client => ("CLIENT", Fit::Prose),
            UsageBy::Directory => ("DIRECTORY", Fit::Path),
        };
        let columns: Vec<_> = [first]
            .into_iter()
            .chain(["TASKS", "INPUT", "CACHED", "OUTPUT", "TOTAL"].map(|it| (it, Fit::Number)))
            .collect();
        let width = self.table_width();
        let row = |key: &str, UsageSum { tasks, usage }: &UsageSum| {
            let counts =
                [usage.input_tokens, usage.cache_read_tokens, usage.output_tokens, Some(usage.total())]
                    .map(Option::unwrap_or_default);
            let counts = counts.map(|count| if width.is_some() { tokens(count) } else { count.to_string() });
            [if width.is_some() { short_path(key) } else { key.into() }, tasks.to_string()]
                .into_iter()
                .chain(counts)
                .collect()
        };
        let print = |UsageReport { total, groups }| {
            let rows = groups.iter().map(|group| row(group.key.as_deref().unwrap_or("-"), &group.sum));
            self.console.styled(&table::render(
                &columns,
                rows.chain([row("total", &total)]).collect(),
                width.unwrap_or(usize::MAX),
            ))
        };
        self.show::<m::ReadUsage>(params, print).await
    }

    /// Scripts have always had the names of the events from `--session`.
    pub(super) async fn history(&self, params: HistoryParams, is_named_by_flag: bool) -> Ran {
        let print = |history: History| {
            if is_named_by_flag && self.table_width().is_none() {
                let state = if history.running { "running" } else { "idle" };
                self.console.line(format!(
                    "{} event(s), turn {}, {state}",
                    history.records.len(),
                    history.turn
                ))?;
                return self.console.lines(
                    history.records.iter().map(|record| format!("  {:>5} {}", record.seq, record.kind)),
                );
            }
            if history.has_more {
                self.console.note("earlier messages are left out; raise --limit to see them");
            }
            let paragraph = |remark| match remark {
                Remark::User(text) => Some(format!("\n> {}\n\n", text.trim_end().replace('\n', "\n> "))),
                Remark::Assistant(text) => Some(format!("{}\n", text.trim_end())),
                Remark::Tool { name, arguments } => {
                    Some(format!("  {name}  {}\n", ToolCall::detail(&arguments)))
                }
                Remark::TurnEnded { kind, .. } => {
                    (kind != "completed").then(|| format!("  (the turn ended: {kind})\n"))
                }
            };
            self.console.text(
                history.conversation().filter_map(paragraph).collect::<String>().trim_start_matches('\n'),
            )
        };
        self.show::<m::ReadHistory>(params, print).await
    }

    pub(super) async fn models(&self) -> Ran {
        let print = |catalog: ModelCatalog| match self.table_width() {
            Some(_) => self.console.lines(catalog.lines()),
            None => self.console.json(&catalog),
        };
        self.show::<m::Models>(NoParams {}, print).await
    }
}

fn spent(usage: Usage) -> String {
    if usage == Usage::default() { "-".into() } else { tokens(usage.total()) }
}
