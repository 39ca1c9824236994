//! Opening the file, and bringing it to the current format.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use super::{Durability, Fault};
use crate::home::private_file;

/// Step `n` takes format `n` to `n + 1`. A released step is never edited: add another.
pub const MIGRATIONS: &[&str] = &["
    CREATE TABLE tasks (
        position   INTEGER PRIMARY KEY AUTOINCREMENT,
        id         TEXT NOT NULL UNIQUE,
        key        TEXT UNIQUE,
        session_id TEXT,
        status     TEXT NOT NULL,
        desktop    INTEGER NOT NULL,
        -- Unsettled, or waiting for a person's verdict. Such a task is never pruned.
        unfinished INTEGER NOT NULL,
        updated_at INTEGER NOT NULL,
        turn       INTEGER NOT NULL,
        record     TEXT NOT NULL,
        -- Last, so that listing never reads an answer's pages.
        outcome    TEXT NOT NULL
    ) STRICT;
    CREATE INDEX tasks_by_session ON tasks (session_id);
    CREATE INDEX tasks_by_status ON tasks (status);
    CREATE INDEX tasks_by_age ON tasks (updated_at) WHERE NOT unfinished;
    CREATE INDEX desktop_tasks ON tasks (unfinished) WHERE desktop;
    CREATE TABLE used_desktop_ids (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
    CREATE TABLE bindings (
        name       TEXT PRIMARY KEY,
        session_id TEXT NOT NULL,
        location   TEXT NOT NULL
    ) STRICT, WITHOUT ROWID;
"];

const LOCK_PATIENCE: Duration = Duration::from_secs(5);

pub fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(LOCK_PATIENCE)?;
    // 256 KiB holds the pages in use. The system caches the rest, outside the host's memory.
    connection.pragma_update(None, "cache_size", -256)?;
    Ok(connection)
}

pub fn open(path: &Path) -> Result<Connection, Fault> {
    if !path.exists() {
        // SQLite would make it world-readable, and gives its side files the same mode.
        private_file().write(true).open(path).map_err(|error| Fault::Other(error.to_string()))?;
    }
    let mut connection = connect(path)?;
    migrate(&mut connection, MIGRATIONS)?;
    Ok(connection)
}

pub fn migrate(connection: &mut Connection, steps: &[&str]) -> Result<(), Fault> {
    let format =
        |connection: &Connection| connection.pragma_query_value(None, "user_version", |row| row.get(0));
    match format(connection)? {
        found if found as usize == steps.len() => return Ok(()),
        found if found as usize > steps.len() => return Err(Fault::Newer(found)),
        _ => use_write_ahead_log(connection)?,
    }
    Ok(transact(connection, Durability::Synced, |transaction| {
        // Read again under the write lock: another host may have just done this.
        let found: u32 = format(transaction)?;
        for (step, done) in steps.iter().zip(1_u32..).skip(found as usize) {
            transaction.execute_batch(step)?;
            transaction.pragma_update(None, "user_version", done)?;
        }
        Ok(())
    })?)
}

/// SQLite does not wait for a lock here, and two hosts may create the file together.
fn use_write_ahead_log(connection: &Connection) -> rusqlite::Result<()> {
    let deadline = std::time::Instant::now() + LOCK_PATIENCE;
    loop {
        let result = connection.pragma_update(None, "journal_mode", "WAL");
        let busy =
            result.as_ref().is_err_and(|error| error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy));
        if !busy || std::time::Instant::now() > deadline {
            return result;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn transact<T>(
    connection: &mut Connection,
    durability: Durability,
    change: impl FnOnce(&Connection) -> rusqlite::Result<T>,
) -> rusqlite::Result<T> {
    let level = if durability == Durability::Synced { "FULL" } else { "NORMAL" };
    connection.pragma_update(None, "synchronous", level)?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let value = change(&transaction)?;
    transaction.commit()?;
    Ok(value)
}
