use std::num::NonZeroU64;

use crate::api::flag_values::{by_name, positive, since};
use crate::cli::flags::full_path;
use crate::cli::output::table::{self, COLUMNS, Fit, SCREENFUL, age, place_of, spent};
use crate::cli::prelude::*;
use crate::clock::parse_moment;
use crate::home::Home;

/// List tasks, newest first
#[derive(clap::Args)]
#[command(after_help = example("tasks list --since 2d --directory ."))]
pub struct Args {
    /// Only isolated tasks whose changes await a decision
    #[arg(long)]
    review: bool,
    /// Only tasks with this in their title, project or key
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    /// Only tasks since then: a duration such as 2d, or a date
    #[arg(long, value_name = "WHEN", value_parser = since)]
    since: Option<Since>,
    /// Only tasks for this directory
    #[arg(long, value_name = "DIR")]
    directory: Option<std::path::PathBuf>,
    /// Only tasks from this client: a named one, or such as cli or claude-code
    #[arg(long = "client", value_name = "NAME")]
    named: Option<String>,
    /// Only tasks with this status, such as running or error
    #[arg(long, value_parser = by_name::<Status>)]
    status: Option<Status>,
    /// Only this session's tasks
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// How many to list, at most 500
    #[arg(long, value_name = "N", value_parser = positive)]
    limit: Option<NonZeroU64>,
    /// Only tasks older than this one
    #[arg(long, value_name = "TASK_ID")]
    before: Option<String>,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let Self { review, search, since, directory, named: client, status, session, limit, before } = self;
        // Here the name may also be that of a caller with no token of its own.
        let mut as_main_token = app.client.clone();
        as_main_token.named.take_if(|name| !Home::from_env().client_token_path(name).exists());
        let app = &App { client: as_main_token, ..app.clone() };
        let is_narrowed = [search.is_some(), since.is_some(), directory.is_some(), client.is_some()]
            .into_iter()
            .chain([status.is_some(), session.is_some(), before.is_some()])
            .any(|is_given| is_given);
        let mut params = TaskListParams {
            directory: directory.as_deref().map(full_path),
            limit: limit.or(app.table_width().and(NonZeroU64::new(SCREENFUL))),
            review,
            search,
            since,
            client,
            status,
            ..TaskListParams::default()
        };
        if let Some(session) = session {
            params.session_id = Some(app.session_id(session).await?);
        }
        if let Some(before) = before {
            params.before = Some(app.task_id(before).await?);
        }
        let mut waiting = Vec::new();
        if app.table_width().is_some() && !app.client.finds_dsh_closed() {
            let pending = app.client.call::<m::ListPending>(&PendingParams { task_id: None }).await?;
            waiting.extend(pending.result.pending.into_iter().map(|item| item.task_id));
        }
        let print = |list: TaskList| match app.table_width().filter(|_| list.items.is_empty()) {
            Some(_) if review => app.console.line("Nothing awaits review."),
            Some(_) if is_narrowed => app.console.line("No task matches."),
            Some(_) => app.console.line("No tasks yet. Start one with: dsh-rpc ask \"…\""),
            None => print_tasks(app, &list, &waiting, review),
        };
        app.show::<m::ListTasks>(params, print).await
    }
}

/// `waiting` has the ids of those that wait for a person.
fn print_tasks(app: &App, list: &TaskList, waiting: &[String], review: bool) -> Ran {
    let labels = |task: &TaskSummary| {
        [&task.labels.title, &task.labels.directory].map(|it| it.clone().unwrap_or("-".into()))
    };
    let has_checks = list.items.iter().any(|task| task.check.is_some());
    let has_costs = list.items.iter().any(|task| task.usage.cost.is_some());
    // In a narrow window, a further column would leave no room for the titles.
    let has_no_tokens = has_costs && !review && app.table_width().is_some_and(|width| width < 100);
    let row = |task: &TaskSummary| {
        let [title, _] = labels(task);
        let status = match task.labels.queue_position {
            Some(place) => format!("queued #{place}"),
            None if task.status.is_open() && waiting.contains(&task.task_id) => "waiting".into(),
            None if task.labels.stale => format!("{} (stale)", task.status),
            None if is_half_applied(task) => "half applied".into(),
            None => task.status.to_string(),
        };
        let size = task.checkout.as_ref().map(|copy| copy.unapplied).filter(|_| review);
        let check = task.check.as_ref().map_or("-".into(), Check::in_a_word);
        let cells = [
            short_id(&task.task_id).into(),
            title,
            status,
            parse_moment(&task.created_at).map(age).unwrap_or_default(),
            place_of(&task.labels).unwrap_or("-".into()),
            size.map_or_else(|| spent(task.usage), |size| size.to_string()),
        ];
        let cost = task.usage.cost.map_or_else(
            || if has_no_tokens { spent(task.usage) } else { "-".into() },
            |cost| cost.in_a_word(),
        );
        cells
            .into_iter()
            .take(COLUMNS.len() - usize::from(has_no_tokens))
            .chain(has_costs.then_some(cost))
            .chain(has_checks.then_some(check))
            .collect()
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
    match app.table_width() {
        Some(width) => {
            let columns =
                COLUMNS.map(|(name, fit)| (if review && name == "TOKENS" { "CHANGES" } else { name }, fit));
            let columns: Vec<_> = columns
                .into_iter()
                .take(COLUMNS.len() - usize::from(has_no_tokens))
                .chain(has_costs.then_some(("COST", Fit::Number)))
                .chain(has_checks.then_some(("CHECK", Fit::Whole)))
                .collect();
            app.console.styled(&table::render(&columns, list.items.iter().map(row).collect(), width))
        }
        None => app.console.lines(list.items.iter().map(line)),
    }?;
    for (task, check) in list.items.iter().filter_map(|task| Some((task, task.check.as_ref()?))) {
        if !check.edited.is_empty() && app.table_width().is_some() {
            app.console.note(&format!(
                "* {} edited what it tests with: {}",
                short_id(&task.task_id),
                check.edited_in_words()
            ));
        }
    }
    if let Some(first) = list.items.first().filter(|_| review && app.table_width().is_some()) {
        app.console
            .note(&format!("next: dsh-rpc tasks diff {}, then apply or discard", short_id(&first.task_id)));
    }
    if list.items.iter().any(|task| task.labels.stale) {
        app.console.note(STALE);
    }
    for task in list.items.iter().filter(|task| is_half_applied(task)) {
        app.console.note(&half_applied(app.shown_id(&task.task_id)));
    }
    if let Some(last) = list.items.last().filter(|_| list.has_more) {
        app.console.note(&format!("there are more: --before {}", app.shown_id(&last.task_id)));
    }
    Ok(Exit::Success)
}

fn is_half_applied(task: &TaskSummary) -> bool {
    task.checkout.as_ref().is_some_and(|copy| copy.state == CheckoutState::Applying)
}
