//! The list of tasks, and what the badge, the toast and the marks need to know.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::as_person::AsPerson;
use crate::api::methods::ListPending;
use crate::api::{
    Pending, PendingKind, PendingList, PendingParams, RpcResult, Status, TaskListParams, TaskSummary,
};

const PAGE_SIZE: u64 = 25;
/// How many of the newest tasks name their senders unasked, so that a new session gets its mark.
const NEWEST: u64 = 25;
const MOST_SESSIONS: usize = 200;

#[derive(Default, Deserialize)]
pub struct Query {
    search: Option<String>,
    status: Option<Status>,
    client: Option<String>,
    #[serde(default)]
    review: bool,
    /// The `next` of the page before.
    before: Option<String>,
}

impl Query {
    fn params(&self) -> TaskListParams {
        TaskListParams {
            search: self.search.clone(),
            status: self.status.clone(),
            client: self.client.clone(),
            review: self.review,
            before: self.before.clone(),
            ..TaskListParams::default()
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    #[serde(flatten)]
    task: TaskSummary,
    tokens: u64,
    activity: Option<String>,
    waits_for: Option<Need>,
    /// The older tasks of its thread that the page would otherwise list, newest first.
    earlier: Vec<Row>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Need {
    id: String,
    kind: PendingKind,
    /// Another host runs the task, so this one's window has no card for it.
    is_elsewhere: bool,
}

impl Row {
    fn of(task: TaskSummary) -> Self {
        Self { tokens: task.usage.total(), task, activity: None, waits_for: None, earlier: Vec::new() }
    }

    /// Whether this task, or an earlier one of its row, went on from `older`: in its copy, or in a new one.
    fn went_on_from(&self, older: &TaskSummary) -> bool {
        let copy_of = |task: &TaskSummary| task.checkout.as_ref().map(|copy| copy.path.clone());
        let shares_a_copy = older.checkout.is_some() && copy_of(&self.task) == copy_of(older);
        let started_from_it = self.task.labels.from.as_ref() == Some(&older.task_id);
        shares_a_copy || started_from_it || self.earlier.iter().any(|row| row.went_on_from(older))
    }
}

#[derive(Serialize)]
pub struct TaskPage {
    rows: Vec<Row>,
    next: Option<String>,
}

/// For each delegated session, the client of its latest task, if that has a name.
type Senders = BTreeMap<String, Option<String>>;

#[derive(Serialize)]
pub struct Watch {
    waiting: Vec<Row>,
    senders: Senders,
}

/// The first page starts with every task that waits for the person, however old. No page repeats those.
pub async fn page(person: &AsPerson, query: &Query) -> RpcResult<TaskPage> {
    let waiting = waiting(person, query).await?;
    let mut list = person.list(query.params(), PAGE_SIZE).await?;
    let next = list.items.last().filter(|_| list.has_more).map(|task| task.task_id.clone());
    list.items.retain(|task| waiting.iter().all(|row| row.task.task_id != task.task_id));
    let mut rows = if query.before.is_none() { waiting } else { Vec::new() };
    for mut row in list.items.into_iter().map(Row::of) {
        if row.task.status == Status::Running {
            let entry = person.service.task(&person.caller, &row.task.task_id).await;
            row.activity = entry.ok().and_then(|entry| entry.outcome.activity.clone());
        }
        // One that is still at work is never folded away.
        match rows.iter_mut().find(|later| later.went_on_from(&row.task)) {
            Some(later) if !row.task.status.is_open() => later.earlier.push(row),
            _ => rows.push(row),
        }
    }
    Ok(TaskPage { rows, next })
}

pub async fn watch(person: &AsPerson) -> RpcResult<Watch> {
    let waiting = waiting(person, &Query::default()).await?;
    let newest = person.list(TaskListParams::default(), NEWEST).await?.items;
    Ok(Watch { waiting, senders: newest.into_iter().rev().filter_map(sender).collect() })
}

pub async fn senders(person: &AsPerson, session_ids: Vec<String>) -> RpcResult<Senders> {
    let mut senders = Senders::new();
    for session_id in session_ids.into_iter().take(MOST_SESSIONS) {
        let params = TaskListParams { session_id: Some(session_id), ..TaskListParams::default() };
        senders.extend(person.list(params, 1).await?.items.into_iter().filter_map(sender));
    }
    Ok(senders)
}

fn sender(task: TaskSummary) -> Option<(String, Option<String>)> {
    Some((task.session_id?, task.labels.client))
}

/// Those that match `query` and wait for an approval or an answer, oldest first.
async fn waiting(person: &AsPerson, query: &Query) -> RpcResult<Vec<Row>> {
    let PendingList { mut pending } = person.call::<ListPending>(PendingParams { task_id: None }).await?;
    pending.dedup_by(|a, b| a.task_id == b.task_id);
    let mut rows = Vec::new();
    for item in pending {
        let Pending { id, kind, tool_name, .. } = item.pending;
        let params = TaskListParams { id_prefix: Some(item.task_id.clone()), ..query.params() };
        // A protocol 2 app picks its own ids, so one may be the start of another.
        let mut alike = person.list(params, PAGE_SIZE).await?.items.into_iter();
        if let Some(task) = alike.find(|task| task.task_id == item.task_id) {
            let entry = person.service.task(&person.caller, &task.task_id).await;
            let is_elsewhere = entry.is_ok_and(|entry| entry.record.owner.pid != std::process::id());
            rows.push(Row {
                activity: Some(tool_name),
                waits_for: Some(Need { id, kind, is_elsewhere }),
                ..Row::of(task)
            });
        }
    }
    rows.sort_by(|a, b| a.task.created_at.cmp(&b.task.created_at));
    Ok(rows)
}
