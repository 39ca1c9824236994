//! The statements that change tasks.

use rusqlite::params;

use super::handle::{Ledger, Pending};
use super::rows::{self, Json, Lookup};
use super::schema::Durability;
use crate::core::{Binding, Entry, Owner, Spec};

const NOTE_SESSION: &str = "INSERT OR IGNORE INTO made_sessions VALUES (?, ?)";

impl Ledger {
    /// Returns false if the id or the key is taken.
    pub fn insert(&self, entry: Entry, spec: Option<Spec>) -> Pending<bool> {
        self.write(Durability::Synced, move |connection| {
            if entry.record.desktop.is_some() {
                connection
                    .execute("INSERT OR IGNORE INTO used_desktop_ids VALUES (?)", [&entry.record.id])?;
            }
            let is_new = rows::insert(connection, &entry)?;
            if let Some(spec) = spec.filter(|_| is_new) {
                connection
                    .execute("INSERT INTO specs VALUES (?, ?)", params![entry.record.id, Json(spec)])?;
            }
            Ok(is_new)
        })
    }

    /// A task's new session and the name that now stands for it are recorded together.
    pub fn update(&self, entry: Entry, binding: Option<Binding>, durability: Durability) -> Pending<()> {
        self.write(durability, move |connection| {
            if let Some(Binding { name, session_id, location }) = binding {
                let sql = "INSERT OR REPLACE INTO bindings VALUES (?, ?, ?)";
                connection.execute(sql, params![name, session_id, Json(location)])?;
            }
            if entry.record.options.is_durable && !entry.outcome.status.is_open() {
                connection.execute("DELETE FROM specs WHERE task_id = ?", [&entry.record.id])?;
            }
            if let Some(session) = &entry.record.new_session {
                connection
                    .prepare_cached(NOTE_SESSION)?
                    .execute([&session.session_id, &entry.record.scope])?;
            }
            rows::update(connection, &entry)
        })
    }

    /// For a session that was made without a task.
    pub fn note_session(&self, session_id: String, scope: String) -> Pending<()> {
        self.write(Durability::Relaxed, move |connection| {
            connection.execute(NOTE_SESSION, [session_id, scope]).map(drop)
        })
    }

    /// Keeps a task from being pruned for another period.
    pub fn renew(&self, id: String, now: i64) -> Pending<()> {
        let sql = "UPDATE tasks SET updated_at = ? WHERE id = ?";
        self.write(Durability::Relaxed, move |connection| connection.execute(sql, params![now, id]).map(drop))
    }

    /// Changes an entry under the write lock, if `change` agrees to. Returns it if it was changed.
    pub fn amend(
        &self,
        id: String,
        change: impl FnOnce(&mut Entry) -> bool + Send + 'static,
    ) -> Pending<Option<Entry>> {
        self.write(Durability::Synced, move |connection| {
            let Some(mut entry) = rows::find(connection, &Lookup::Id(id))? else { return Ok(None) };
            change(&mut entry).then(|| rows::update(connection, &entry).map(|()| entry)).transpose()
        })
    }

    /// Takes tasks over from their owners. Returns those for which no other host was quicker.
    pub fn take_over(&self, tasks: Vec<(String, Owner)>, to: Owner) -> Pending<Vec<Entry>> {
        self.write(Durability::Synced, move |connection| {
            let mut taken = Vec::new();
            for (id, from) in tasks {
                let found = rows::find(connection, &Lookup::Id(id))?;
                if let Some(mut entry) = found.filter(|it| it.record.owner == from && it.needs_an_owner()) {
                    entry.record.pass_to(&to);
                    rows::update(connection, &entry)?;
                    taken.push(entry);
                }
            }
            Ok(taken)
        })
    }
}
