//! Lists and sums, which may pass over every task.

use std::collections::BTreeMap;

use futures_util::{FutureExt, TryFutureExt};
use rusqlite::types::Value;
use rusqlite::{Row, params_from_iter};

use super::handle::{Ledger, Pending};
use super::rows::Json;
use crate::api::{Status, TASK_PREFIX, TaskSummary, Usage, UsageBy, UsageGroup, UsageReport, UsageSum};
use crate::clock::{local_day, now_ms, parse_moment};
use crate::core::Record;
use crate::core::Spent;
use crate::core::turns::Spending;

/// SQLite refuses a query with a thousand conditions. No title has this many words.
const MOST_WORDS: usize = 100;
/// A shorter word, such as "add", would start the ids of unrelated tasks.
const SHORTEST_ID: usize = 6;

#[derive(Clone, Default)]
pub struct Filter {
    pub scope: Option<String>,
    pub status: Option<Status>,
    pub session_id: Option<String>,
    pub before: Option<String>,
    pub search: Option<String>,
    pub since: Option<i64>,
    pub directory: Option<String>,
    pub client: Option<String>,
    pub id_prefix: Option<String>,
    pub ids: Option<Vec<String>>,
    /// Only the tasks that started from one of these.
    pub started_from: Option<Vec<String>>,
    /// Leave out the tasks that are part of another, unless `search` has the id of one.
    pub has_no_parts: bool,
}

/// A task without its answer.
pub struct TaskRow {
    pub record: Record,
    pub status: Status,
    pub turn: u32,
}

#[derive(Default)]
pub struct SessionFacts {
    pub latest_task_id: Option<String>,
    pub usage: Usage,
    pub is_made_by_the_bridge: bool,
    /// One of its tasks is open, has leftovers, or waits for a verdict.
    pub is_in_use: bool,
}

impl Filter {
    /// The `FROM` and `WHERE` of a query, and their values.
    fn into_sql(self) -> (String, Vec<Value>) {
        // Left to itself, SQLite would rather parse every record than sort.
        let index = match &self {
            Self { id_prefix: Some(_), .. } | Self { ids: Some(_), .. } => "",
            Self { session_id: Some(_), .. } => "INDEXED BY tasks_by_session",
            Self { status: Some(_), search: None, directory: None, client: None, since: None, .. } => {
                "INDEXED BY tasks_by_status"
            }
            _ => "INDEXED BY task_labels",
        };
        let prefix = format!(
            "position IN (SELECT position FROM tasks, (SELECT ? AS given) JOIN (SELECT '' AS start UNION SELECT '{TASK_PREFIX}')
             WHERE id >= start || given AND id < start || given || char(1114111))"
        );
        let as_json = |ids: Vec<String>| Value::from(serde_json::json!(ids).to_string());
        let conditions = [
            ("scope = ?", self.scope.map(Value::from)),
            ("status = ?", self.status.map(|status| status.to_string().into())),
            ("session_id = ?", self.session_id.map(Value::from)),
            ("position < (SELECT position FROM tasks WHERE id = ?)", self.before.map(Value::from)),
            ("created_at >= ?", self.since.map(Value::from)),
            ("directory = ?", self.directory.map(Value::from)),
            ("client = ?", self.client.map(Value::from)),
            ("id IN (SELECT value FROM json_each(?))", self.ids.map(as_json)),
            ("record ->> '$.from' IN (SELECT value FROM json_each(?))", self.started_from.map(as_json)),
            (&prefix, self.id_prefix.map(Value::from)),
        ];
        let mut sql = format!("FROM tasks {index} WHERE 1");
        let mut values = Vec::new();
        for (clause, value) in conditions {
            if let Some(value) = value {
                sql += &format!(" AND {clause}");
                values.push(value);
            }
        }

        let search = self.search.unwrap_or_default();
        let is_listed = if self.has_no_parts { "record ->> '$.options.partOf' IS NULL" } else { "1" };
        let mut tests_for_parts = true;
        for word in search.split_whitespace().take(MOST_WORDS) {
            values.push(word.to_lowercase().into());
            if word.len() >= SHORTEST_ID && word.is_ascii() {
                sql += &format!(" AND (instr(search, ?) AND {is_listed} OR {prefix})");
                values.push(word.to_owned().into());
                tests_for_parts = false;
            } else {
                sql += " AND instr(search, ?)";
            }
        }
        if tests_for_parts {
            sql += &format!(" AND {is_listed}");
        }
        (sql, values)
    }
}

impl Ledger {
    pub fn list(&self, filter: Filter, limit: usize) -> Pending<Vec<TaskSummary>> {
        let summary = |TaskRow { record, status, turn }| record.summary(status, turn, None, None, now_ms());
        self.rows(filter, limit).map_ok(move |rows| rows.into_iter().map(summary).collect()).boxed()
    }

    /// Newest first.
    pub fn rows(&self, filter: Filter, limit: usize) -> Pending<Vec<TaskRow>> {
        let (matching, values) = filter.into_sql();
        let sql = format!("SELECT record, status, turn {matching} ORDER BY position DESC LIMIT {limit}");
        let summary = |row: &Row| {
            let (Json::<Record>(record), status, turn): (_, String, _) = row.try_into()?;
            Ok(TaskRow { record, status: Status::named(&status), turn })
        };
        self.scan(move |connection| {
            connection.prepare_cached(&sql)?.query_map(params_from_iter(values), summary)?.collect()
        })
    }

    pub fn usage(&self, filter: Filter, by: UsageBy) -> Pending<UsageReport> {
        let (matching, values) = filter.into_sql();
        let sql = format!(
            "SELECT created_at, client, directory, coalesce(record -> '$.spending', '{{}}') {matching}"
        );
        self.scan(move |connection| {
            let (mut total, mut groups) = (UsageSum::default(), BTreeMap::<_, UsageSum>::new());
            for row in
                connection.prepare_cached(&sql)?.query_map(params_from_iter(values), |row| row.try_into())?
            {
                let (created_at, client, directory, Json::<Spending>(spending)) = row?;
                let whole = sum(&spending);
                let shares = match by {
                    UsageBy::Day => vec![(Some(local_day(created_at)), whole)],
                    UsageBy::Client => vec![(client, whole)],
                    UsageBy::Directory => vec![(directory, whole)],
                    UsageBy::Model => spending
                        .into_iter()
                        .map(|(model, usage)| (Some(model).filter(|it| !it.is_empty()), usage))
                        .collect(),
                };
                total.add_task(whole);
                shares.into_iter().for_each(|(key, usage)| groups.entry(key).or_default().add_task(usage));
            }
            let mut groups: Vec<_> = groups.into_iter().map(|(key, sum)| UsageGroup { key, sum }).collect();
            if by != UsageBy::Day {
                groups.sort_by_key(|group| std::cmp::Reverse(group.sum.usage.total()));
            }
            Ok(UsageReport { total, groups })
        })
    }

    /// What each task has spent that a scope asked for on a local day.
    pub fn spent_on_day(&self, day: String, scope: String) -> Pending<Vec<(String, Spent)>> {
        let (matching, values) =
            Filter { scope: Some(scope), since: parse_moment(&day), ..Filter::default() }.into_sql();
        let sql = format!("SELECT id, created_at, coalesce(record -> '$.spending', '{{}}') {matching}");
        self.scan(move |connection| {
            let of_the_day = |row: &Row| {
                let (id, created_at, Json(spending)) = row.try_into()?;
                Ok((local_day(created_at) == day).then(|| (id, Spent::in_all(&spending))))
            };
            let mut tasks = connection.prepare_cached(&sql)?;
            tasks.query_map(params_from_iter(values), of_the_day)?.filter_map(Result::transpose).collect()
        })
    }

    /// What each task has spent that draws on the pool of this whole.
    pub fn spent_in_pool(&self, id: String) -> Pending<Vec<(String, Spent)>> {
        let sql = "SELECT id, coalesce(record -> '$.spending', '{}') FROM tasks
                   WHERE position > (SELECT position FROM tasks WHERE id = ?1) AND instr(record -> '$.options.pools', ?1)";
        let spent = |row: &Row| row.try_into().map(|(id, Json(spending))| (id, Spent::in_all(&spending)));
        self.scan(move |connection| connection.prepare_cached(sql)?.query_map([id], spent)?.collect())
    }

    pub fn session_facts(&self, session_ids: Vec<String>) -> Pending<Vec<SessionFacts>> {
        let sql = "SELECT id, unfinished OR owner IS NOT NULL, coalesce(record -> '$.spending', '{}')
                   FROM tasks WHERE session_id = ? ORDER BY position";
        self.scan(move |connection| {
            let mut tasks = connection.prepare_cached(sql)?;
            let mut made = connection.prepare_cached("SELECT 1 FROM made_sessions WHERE id = ?")?;
            let facts_of = |id: &String| {
                let mut facts =
                    SessionFacts { is_made_by_the_bridge: made.exists([id])?, ..SessionFacts::default() };
                for row in tasks.query_map([id], |row| row.try_into())? {
                    let (task_id, is_in_use, Json(spending)): (_, bool, _) = row?;
                    facts.latest_task_id = Some(task_id);
                    facts.is_in_use |= is_in_use;
                    facts.usage += sum(&spending);
                }
                Ok(facts)
            };
            session_ids.iter().map(facts_of).collect()
        })
    }
}

impl UsageSum {
    fn add_task(&mut self, usage: Usage) {
        self.tasks += 1;
        self.usage += usage;
    }
}

fn sum(spending: &Spending) -> Usage {
    let mut whole = Usage::default();
    spending.values().for_each(|usage| whole += *usage);
    whole
}
