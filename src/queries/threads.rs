//! A _thread_ is a task with its attempts, follow-ups and rebases, and the tasks that started `from` any of them.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::tasks::summary_of;
use crate::api::{RpcResult, TaskSummary};
use crate::checkouts::Copies;
use crate::core::{Caller, Record};
use crate::ledger::{Filter, Ledger, TaskRow};

/// A lasting session can have thousands of tasks. Its latest are taken.
const MOST_TASKS: usize = 50;

#[derive(Serialize)]
pub struct Post {
    #[serde(flatten)]
    pub task: TaskSummary,
    /// Its number, from 1, if it is one of several attempts at another task.
    pub attempt: Option<usize>,
}

/// Oldest first.
pub async fn thread(
    ledger: &Ledger,
    copies: &Copies,
    caller: &Caller,
    task: &Record,
) -> RpcResult<Vec<Post>> {
    let rows = linked_rows(ledger, caller, task).await?;
    let ids: HashSet<_> = rows.iter().map(|row| row.record.id.clone()).collect();
    let mut numbers = HashMap::new();
    for row in &rows {
        let attempts = attempts_of(&row.record);
        if attempts.len() > 1 {
            numbers.extend(attempts.into_iter().zip(1..));
        }
    }
    let mut posts = Vec::new();
    for row in rows {
        let attempt = numbers.get(&row.record.id).copied();
        // A single attempt is no other work than the task that it is part of.
        let is_its_whole =
            attempt.is_none() && row.record.options.part_of.as_ref().is_some_and(|id| ids.contains(id));
        if !is_its_whole && row.record.options.review_of.is_none() {
            posts.push(Post { task: summary_of(ledger, copies, row).await, attempt });
        }
    }
    Ok(posts)
}

/// Every task that a chain of links leads to, oldest first.
async fn linked_rows(ledger: &Ledger, caller: &Caller, task: &Record) -> RpcResult<Vec<TaskRow>> {
    let read = |filter| ledger.rows(Filter { scope: caller.scope().map(Into::into), ..filter }, MOST_TASKS);
    let mut ids = HashSet::from([task.id.clone()]);
    let mut sessions = HashSet::new();
    let mut newly_found = vec![task.clone()];
    while !newly_found.is_empty() && ids.len() < MOST_TASKS {
        let named =
            newly_found.iter().flat_map(|record| record.from.iter().cloned().chain(attempts_of(record)));
        let mut rows = read(Filter { ids: Some(named.collect()), ..Filter::default() }).await?;

        let wholes = newly_found.iter().filter_map(|record| record.options.part_of.clone());
        let wholes = read(Filter { ids: Some(wholes.collect()), ..Filter::default() }).await?;
        // A plan's steps are shown as such, and each has a thread of its own.
        rows.extend(wholes.into_iter().filter(|row| row.record.plan().is_none()));

        let since = newly_found.iter().map(|record| record.created_at).min();
        let started_from = Some(newly_found.iter().map(|record| record.id.clone()).collect());
        rows.extend(read(Filter { since, started_from, ..Filter::default() }).await?);

        for session_id in newly_found.iter().filter_map(|record| record.session_id.clone()) {
            if sessions.insert(session_id.clone()) {
                rows.extend(read(Filter { session_id: Some(session_id), ..Filter::default() }).await?);
            }
        }
        newly_found =
            rows.into_iter().map(|row| row.record).filter(|record| ids.insert(record.id.clone())).collect();
    }
    let count = ids.len();
    let mut rows = ledger.rows(Filter { ids: Some(Vec::from_iter(ids)), ..Filter::default() }, count).await?;
    rows.reverse();
    Ok(rows)
}

fn attempts_of(record: &Record) -> Vec<String> {
    let attempts =
        record.whole.iter().filter(|whole| whole.plan.is_none()).flat_map(|whole| whole.attempts_so_far());
    attempts.map(|part| part.task_id.clone()).collect()
}
