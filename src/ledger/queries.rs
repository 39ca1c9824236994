//! The statements.

use std::collections::BTreeMap;

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, OptionalExtension, Row, ToSql, params, params_from_iter};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Durability, Entry, Ledger, LedgerError, Owner, Record};
use crate::api::{Location, Status, TaskSummary};
use crate::clock::iso;

type Result<T> = std::result::Result<T, LedgerError>;

#[derive(Clone, Debug)]
pub enum Lookup {
    Id(String),
    Key(String),
}

pub struct Filter {
    pub status: Option<Status>,
    pub session_id: Option<String>,
    pub before: Option<String>,
    pub limit: usize,
}

/// A lasting session, under the name of a project or a chat.
#[derive(Clone, Debug)]
pub struct Binding {
    pub name: String,
    pub session_id: String,
    pub location: Location,
}

struct Json<T>(T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
        let json = serde_json::to_string(&self.0);
        slot.assign_transient_text(
            json.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?,
        )
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

fn entry(row: &Row) -> rusqlite::Result<Entry> {
    Ok(Entry { record: row.get::<_, Json<_>>("record")?.0, outcome: row.get::<_, Json<_>>("outcome")?.0 })
}

fn find(connection: &Connection, lookup: &Lookup) -> rusqlite::Result<Option<Entry>> {
    let (sql, value) = match lookup {
        Lookup::Id(id) => ("SELECT record, outcome FROM tasks WHERE id = ?", id),
        Lookup::Key(key) => ("SELECT record, outcome FROM tasks WHERE key = ?", key),
    };
    connection.prepare_cached(sql)?.query_row([value], entry).optional()
}

/// Runs a statement whose ten parameters are the columns, `id` first. Returns whether a row changed.
fn store(connection: &Connection, sql: &str, entry: &Entry) -> rusqlite::Result<bool> {
    let Entry { record, outcome } = entry;
    let changed = connection.prepare_cached(sql)?.execute(params![
        record.id,
        record.key.as_ref().filter(|_| !entry.never_ran()),
        record.session_id,
        outcome.status.to_string(),
        record.desktop.is_some(),
        entry.is_unfinished(),
        record.updated_at,
        outcome.turn,
        Json(record),
        Json(outcome),
    ])?;
    Ok(changed > 0)
}

fn update(connection: &Connection, entry: &Entry) -> rusqlite::Result<bool> {
    // The key is only ever cleared: once freed, it may already be another task's.
    let sql = "UPDATE tasks SET key = iif(?2 IS NULL, NULL, key), session_id = ?3, status = ?4, desktop = ?5,
               unfinished = ?6, updated_at = ?7, turn = ?8, record = ?9, outcome = ?10 WHERE id = ?1";
    store(connection, sql, entry)
}

impl Ledger {
    /// Returns false if the id or the key is taken.
    pub async fn insert(&self, entry: Entry) -> Result<bool> {
        let sql = "INSERT INTO tasks (id, key, session_id, status, desktop, unfinished, updated_at, turn, record, outcome)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING";
        self.write(Durability::Synced, move |connection| {
            if entry.record.desktop.is_some() {
                connection
                    .execute("INSERT OR IGNORE INTO used_desktop_ids VALUES (?)", [&entry.record.id])?;
            }
            store(connection, sql, &entry)
        })
        .await
    }

    pub async fn update(&self, entry: Entry, durability: Durability) -> Result<()> {
        self.write(durability, move |connection| update(connection, &entry).map(drop)).await
    }

    /// Records a task's new session and the name that now stands for it, together.
    pub async fn bind(&self, entry: Entry, binding: Option<Binding>) -> Result<()> {
        self.write(Durability::Synced, move |connection| {
            if let Some(Binding { name, session_id, location }) = binding {
                let sql = "INSERT OR REPLACE INTO bindings VALUES (?, ?, ?)";
                connection.execute(sql, params![name, session_id, Json(location)])?;
            }
            update(connection, &entry).map(drop)
        })
        .await
    }

    /// Changes an entry under the write lock, if `change` agrees to. Returns it if it was changed.
    pub async fn amend(
        &self,
        id: String,
        change: impl FnOnce(&mut Entry) -> bool + Send + 'static,
    ) -> Result<Option<Entry>> {
        self.write(Durability::Synced, move |connection| {
            let Some(mut entry) = find(connection, &Lookup::Id(id))? else { return Ok(None) };
            Ok((change(&mut entry) && update(connection, &entry)?).then_some(entry))
        })
        .await
    }

    /// Takes over an unsettled task, unless another host has been quicker.
    pub async fn take_over(&self, id: String, from: Owner, to: Owner) -> Result<Option<Entry>> {
        self.amend(id, move |entry| {
            let unclaimed = entry.record.owner == from && entry.outcome.status.is_open();
            entry.record.crashed |= from != to;
            entry.record.owner = to;
            unclaimed
        })
        .await
    }

    pub async fn find(&self, lookup: Lookup) -> Result<Option<Entry>> {
        self.read(move |connection| find(connection, &lookup)).await
    }

    pub async fn unsettled_ids(&self, session_id: Option<String>) -> Result<Vec<String>> {
        let sql =
            "SELECT id FROM tasks WHERE status IN ('queued', 'running') AND (?1 IS NULL OR session_id = ?1)";
        self.read(move |connection| {
            connection.prepare_cached(sql)?.query_map([session_id], |row| row.get(0))?.collect()
        })
        .await
    }

    pub async fn list(&self, filter: Filter) -> Result<Vec<TaskSummary>> {
        let conditions = [
            // With a session named, its index is the narrower one.
            (
                if filter.session_id.is_some() { "+status = ?" } else { "status = ?" },
                filter.status.map(|s| s.to_string()),
            ),
            ("session_id = ?", filter.session_id),
            ("position < (SELECT position FROM tasks WHERE id = ?)", filter.before),
        ];
        let (clauses, values): (String, Vec<_>) = conditions
            .into_iter()
            .filter_map(|(clause, value)| Some((format!(" AND {clause}"), value?)))
            .unzip();
        let limit = filter.limit;
        let sql = format!(
            "SELECT record, status, turn FROM tasks WHERE 1{clauses} ORDER BY position DESC LIMIT {limit}"
        );
        let summary = |row: &Row| {
            let Json::<Record>(record) = row.get(0)?;
            Ok(TaskSummary {
                task_id: record.id,
                session_id: record.session_id,
                status: Status::named(&row.get::<_, String>(1)?),
                turn: row.get(2)?,
                created_at: iso(record.created_at),
                updated_at: iso(record.updated_at),
                idempotency_key: record.key,
                resolved: record.resolution.is_some(),
            })
        };
        self.read(move |connection| {
            connection.prepare_cached(&sql)?.query_map(params_from_iter(values), summary)?.collect()
        })
        .await
    }

    pub async fn latest_task_ids(&self, session_ids: Vec<String>) -> Result<Vec<Option<String>>> {
        let sql = "SELECT id FROM tasks WHERE session_id = ? ORDER BY position DESC LIMIT 1";
        self.read(move |connection| {
            let mut latest = connection.prepare_cached(sql)?;
            session_ids.iter().map(|id| latest.query_row([id], |row| row.get(0)).optional()).collect()
        })
        .await
    }

    pub async fn counts_by_status(&self) -> Result<BTreeMap<String, u32>> {
        let sql = "SELECT status, count(*) FROM tasks GROUP BY status";
        self.read(|connection| connection.prepare_cached(sql)?.query_map([], |row| row.try_into())?.collect())
            .await
    }

    /// Protocol 2's tasks that are unfinished, or else those that are finished. Newest first.
    pub async fn desktop_ids(&self, unfinished: bool, limit: u32) -> Result<Vec<String>> {
        let sql = "SELECT id FROM tasks WHERE desktop AND unfinished = ? ORDER BY position DESC LIMIT ?";
        self.read(move |connection| {
            connection.prepare_cached(sql)?.query_map(params![unfinished, limit], |row| row.get(0))?.collect()
        })
        .await
    }

    pub async fn was_desktop_id_used(&self, id: String) -> Result<bool> {
        let sql = "SELECT 1 FROM used_desktop_ids WHERE id = ?";
        self.read(move |connection| connection.prepare_cached(sql)?.exists([id])).await
    }

    pub async fn binding(&self, name: String) -> Result<Option<Binding>> {
        let sql = "SELECT name, session_id, location FROM bindings WHERE name = ?";
        let binding = |row: &Row| {
            Ok(Binding { name: row.get(0)?, session_id: row.get(1)?, location: row.get::<_, Json<_>>(2)?.0 })
        };
        self.read(move |connection| connection.prepare_cached(sql)?.query_row([name], binding).optional())
            .await
    }

    /// Deletes finished tasks that were last changed before `cutoff`.
    pub async fn prune(&self, cutoff: i64) -> Result<()> {
        const EXPIRED: &str = "SELECT position FROM tasks WHERE NOT unfinished AND updated_at < ?";
        // Looks first, so that there is no write without a reason, and deletes in slices, so that
        // no new task waits long for the lock.
        while self.read(move |connection| connection.prepare_cached(EXPIRED)?.exists([cutoff])).await? {
            let sql = format!("DELETE FROM tasks WHERE position IN ({EXPIRED} LIMIT 500)");
            self.write(Durability::Relaxed, move |connection| connection.execute(&sql, [cutoff])).await?;
        }
        Ok(())
    }
}
