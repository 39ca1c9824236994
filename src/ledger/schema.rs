//! Opening the file, and bringing it to the current format.

use std::path::Path;
use std::time::Duration;

use rusqlite::backup::Backup;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use super::error::Fault;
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
", "
    UPDATE tasks SET record = json_set(record,
        '$.directory', coalesce(record ->> '$.newSession.cwd', record ->> '$.desktop.cwd'),
        '$.startedAt', outcome ->> '$.turnStartedAt',
        '$.usage', coalesce(outcome -> '$.usage', json('{}')) -> '$');
    UPDATE tasks SET record = json_set(record, '$.spending',
        json_object(coalesce(record ->> '$.applied.selected.model', ''), record -> '$.usage'))
        WHERE record ->> '$.usage' != '{}';
    UPDATE tasks SET record = json_set(record, '$.client', 'desktop', '$.options',
        json('{\"personDecides\": true, \"mustRunAlone\": true, \"stopTimeoutMs\": 5000, \"sendsTimeZone\": true}'))
        WHERE desktop;
    -- Its title, project and key, in lower case.
    ALTER TABLE tasks ADD COLUMN search TEXT NOT NULL DEFAULT '';
    UPDATE tasks SET search = lower(key) WHERE key IS NOT NULL;
    -- The host that has to watch over it, for as long as one has to.
    ALTER TABLE tasks ADD COLUMN owner TEXT
        AS (iif(status IN ('queued', 'running') OR record ->> '$.lingering', record -> '$.owner', NULL));
    ALTER TABLE tasks ADD COLUMN scope TEXT AS (coalesce(record ->> '$.scope', ''));
    ALTER TABLE tasks ADD COLUMN client TEXT AS (record ->> '$.client');
    ALTER TABLE tasks ADD COLUMN directory TEXT AS (coalesce(record ->> '$.madeFor', record ->> '$.directory'));
    ALTER TABLE tasks ADD COLUMN created_at INTEGER AS (record ->> '$.createdAt');
    -- It outlasts the tasks, since old sessions are the ones to be cleaned up.
    CREATE TABLE made_sessions (id TEXT PRIMARY KEY, scope TEXT NOT NULL) STRICT, WITHOUT ROWID;
    INSERT OR IGNORE INTO made_sessions SELECT session_id, '' FROM tasks WHERE record ->> '$.newSession' IS NOT NULL;
    -- The prompts and attachments of durable tasks that have not ended.
    CREATE TABLE specs (task_id TEXT PRIMARY KEY, spec TEXT NOT NULL) STRICT;
    CREATE INDEX tasks_by_owner ON tasks (owner) WHERE owner IS NOT NULL;
    -- All that a list can be narrowed by, so that a search reads no records.
    CREATE INDEX task_labels ON tasks (position, scope, status, created_at, client, directory, search);
"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// On disk when the call returns.
    Synced,
    /// Survives a crash of the process. What a power cut takes, recovery finds in the host's log.
    Relaxed,
}

pub const LOCK_TIMEOUT: Duration = Duration::from_secs(5);

pub fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(LOCK_TIMEOUT)?;
    // 256 KiB holds the pages in use. The system caches the rest, outside the host's memory.
    connection.pragma_update(None, "cache_size", -256)?;
    // Without this, a sync on macOS stops at the drive's cache.
    connection.pragma_update(None, "fullfsync", true)?;
    // An answer that has been pruned must not be readable in a free page.
    connection.pragma_update(None, "secure_delete", true)?;
    Ok(connection)
}

pub fn open(path: &Path) -> Result<Connection, Fault> {
    if !path.exists() {
        // SQLite would make it world-readable, and gives its side files the same mode.
        private_file().write(true).open(path)?;
    }
    let mut connection = connect(path)?;
    migrate(&mut connection, MIGRATIONS)?;
    Ok(connection)
}

/// Writes nothing, beside the file or in it. An older format is migrated in a temporary copy, since
/// an older bridge may still be using the file.
pub fn open_to_read(path: &Path) -> Result<Connection, Fault> {
    // Without a write-ahead log nobody has the file open, and SQLite would make one just to read.
    let has_log = Path::new(&format!("{}-wal", path.display())).exists();
    let mut uri = url::Url::from_file_path(path)
        .map_err(|()| std::io::Error::from(std::io::ErrorKind::InvalidInput))?;
    uri.set_query((!has_log).then_some("immutable=1"));
    // SQLite takes no host in a URI, so a network share's stays in the path.
    let uri = if uri.has_host() { uri.as_str().replacen("file://", "file:////", 1) } else { uri.into() };
    let file =
        Connection::open_with_flags(uri, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)?;
    file.busy_timeout(LOCK_TIMEOUT)?;
    let format: u32 = file.pragma_query_value(None, "user_version", |row| row.get(0))?;
    match format as usize {
        current if current == MIGRATIONS.len() => Ok(file),
        newer if newer > MIGRATIONS.len() => Err(Fault::Newer(format)),
        _ => {
            let mut copy = Connection::open("")?;
            Backup::new(&file, &mut copy)?.step(-1)?;
            migrate(&mut copy, MIGRATIONS).map(|()| copy)
        }
    }
}

pub fn migrate(connection: &mut Connection, steps: &[&str]) -> Result<(), Fault> {
    let format =
        |connection: &Connection| connection.pragma_query_value(None, "user_version", |row| row.get(0));
    match format(connection)? {
        found if found as usize == steps.len() => return Ok(()),
        found if found as usize > steps.len() => return Err(Fault::Newer(found)),
        // It can be chosen only before the first table, or by a vacuum.
        _ => connection
            .pragma_update(None, "auto_vacuum", "INCREMENTAL")
            .and_then(|()| use_write_ahead_log(connection))?,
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
pub fn use_write_ahead_log(connection: &Connection) -> rusqlite::Result<()> {
    let deadline = std::time::Instant::now() + LOCK_TIMEOUT;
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
