//! Deletes old tasks, and gives their space back.

use rusqlite::Connection;

use super::error::LedgerError;
use super::handle::Ledger;
use super::schema::Durability;

const EXPIRED: &str = "SELECT position FROM tasks WHERE NOT unfinished AND updated_at < ? AND owner IS NULL";
const INCREMENTAL: u8 = 2;

impl Ledger {
    /// Deletes finished tasks that were last changed before `cutoff`.
    pub async fn prune(&self, cutoff: i64) -> Result<(), LedgerError> {
        let mut has_deleted = false;
        // Looks first, so that there is no write without a reason, and deletes in slices, so that
        // no new task waits long for the lock.
        while self.scan(move |connection| connection.prepare_cached(EXPIRED)?.exists([cutoff])).await? {
            let delete = move |connection: &Connection| {
                connection.execute(
                    &format!("DELETE FROM tasks WHERE position IN ({EXPIRED} LIMIT 500)"),
                    [cutoff],
                )?;
                connection.pragma_query(None, "incremental_vacuum", |_| Ok(()))
            };
            self.write(Durability::Relaxed, delete).await?;
            has_deleted = true;
        }
        if has_deleted { self.maintain(|connection| shrink(connection)).await } else { Ok(()) }
    }
}

fn shrink(connection: &Connection) -> rusqlite::Result<()> {
    // A file that was made as format 1 has to be rebuilt once before it can shrink.
    if connection.pragma_query_value(None, "auto_vacuum", |row| row.get::<_, u8>(0))? != INCREMENTAL {
        connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")?;
    }
    connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))
}
