//! A task as a row, and back.

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, OptionalExtension, Row, ToSql, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::api::Outcome;
use crate::core::{Entry, Record, scoped};
use crate::text::parse_own_json;

#[derive(Clone, Debug)]
pub enum Lookup {
    Id(String),
    Key(String),
}

pub struct Json<T>(pub T);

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
        parse_own_json(value.as_bytes()?).map(Self).map_err(FromSqlError::other)
    }
}

pub fn find(connection: &Connection, lookup: &Lookup) -> rusqlite::Result<Option<Entry>> {
    let (sql, value) = match lookup {
        Lookup::Id(id) => ("SELECT record, outcome FROM tasks WHERE id = ?", id),
        Lookup::Key(key) => ("SELECT record, outcome FROM tasks WHERE key = ?", key),
    };
    let entry = |row: &Row| {
        let (Json::<Box<Record>>(record), Json(outcome)) = row.try_into()?;
        Ok(Entry { outcome: Outcome { final_span: record.final_span.clone(), ..outcome }.into(), record })
    };
    connection.prepare_cached(sql)?.query_row([value], entry).optional()
}

/// Returns false if the id or the key is taken.
pub fn insert(connection: &Connection, entry: &Entry) -> rusqlite::Result<bool> {
    let sql = "INSERT INTO tasks (id, key, session_id, status, desktop, unfinished, updated_at, turn, record, outcome, search)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING";
    store(connection, sql, entry)
}

pub fn update(connection: &Connection, entry: &Entry) -> rusqlite::Result<()> {
    // The key is only ever cleared: once freed, it may already be another task's.
    let sql = "UPDATE tasks SET key = iif(?2 IS NULL, NULL, key), session_id = ?3, status = ?4, desktop = ?5,
               unfinished = ?6, updated_at = ?7, turn = ?8, record = ?9, outcome = ?10, search = ?11 WHERE id = ?1";
    // The row is missing if the file has been swapped for another.
    if !store(connection, sql, entry)? {
        insert(connection, entry)?;
    }
    Ok(())
}

/// Runs a statement whose parameters are the columns, `id` first. Returns whether a row changed.
fn store(connection: &Connection, sql: &str, entry: &Entry) -> rusqlite::Result<bool> {
    let Entry { record, outcome } = entry;
    let labels = [&record.title, &record.project, &record.key].into_iter().flatten();
    let changed = connection.prepare_cached(sql)?.execute(params![
        record.id,
        record.key.as_ref().filter(|_| !entry.never_ran()).map(|key| scoped(&record.scope, key)),
        record.session_id,
        outcome.status.to_string(),
        record.desktop.is_some(),
        entry.is_unfinished(),
        record.updated_at,
        outcome.turn,
        Json(record),
        Json(outcome),
        labels.map(|label| label.to_lowercase()).collect::<Vec<_>>().join("\n"),
    ])?;
    Ok(changed > 0)
}
