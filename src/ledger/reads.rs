//! The lookups that an index answers.

use std::collections::{BTreeMap, HashMap, HashSet};

use rusqlite::{OptionalExtension, Row, params, params_from_iter};

use super::handle::{Ledger, Pending};
use super::rows::{self, Json, Lookup};
use crate::core::{Binding, Entry, Owner, Spec};

/// A task that needs an owner, and may have lost the one that it had.
pub struct Orphan {
    pub id: String,
    pub session_id: Option<String>,
    pub owner: Owner,
    pub position: i64,
}

impl Ledger {
    pub fn find(&self, lookup: Lookup) -> Pending<Option<Entry>> {
        self.read(move |connection| rows::find(connection, &lookup))
    }

    /// The tasks that need an owner. Leaving one owner's out costs nothing, however many that one has.
    pub fn orphans(&self, except: Option<&Owner>) -> Pending<Vec<Orphan>> {
        let sql = "SELECT id, session_id, owner, position FROM tasks WHERE owner < ?1
                   UNION ALL SELECT id, session_id, owner, position FROM tasks WHERE owner > ?1";
        let except = except.map_or_else(String::new, |owner| serde_json::json!(owner).to_string());
        let orphan = |row: &Row| {
            let (id, session_id, Json(owner), position) = row.try_into()?;
            Ok(Orphan { id, session_id, owner, position })
        };
        self.read(move |connection| connection.prepare_cached(sql)?.query_map([except], orphan)?.collect())
    }

    pub fn specs(&self, task_ids: Vec<String>) -> Pending<HashMap<String, Spec>> {
        let sql = "SELECT task_id, spec FROM specs WHERE task_id IN (SELECT value FROM json_each(?))";
        let spec = |row: &Row| row.try_into().map(|(id, Json(spec))| (id, spec));
        self.scan(move |connection| {
            connection.prepare_cached(sql)?.query_map([Json(task_ids)], spec)?.collect()
        })
    }

    pub fn counts_by_status(&self) -> Pending<BTreeMap<String, u32>> {
        let sql = "SELECT status, count(*) FROM tasks GROUP BY status";
        self.scan(|connection| connection.prepare_cached(sql)?.query_map([], |row| row.try_into())?.collect())
    }

    /// Protocol 2's tasks that are unfinished, or else those that are finished. Newest first.
    pub fn desktop_ids(&self, unfinished: bool, limit: u32) -> Pending<Vec<String>> {
        let sql = "SELECT id FROM tasks WHERE desktop AND unfinished = ? ORDER BY position DESC LIMIT ?";
        self.read(move |connection| {
            connection.prepare_cached(sql)?.query_map(params![unfinished, limit], |row| row.get(0))?.collect()
        })
    }

    /// The sessions that were made for a scope, or only the one with this id.
    pub fn sessions_of(&self, scope: String, only: Option<String>) -> Pending<HashSet<String>> {
        let sql = match only {
            Some(_) => "SELECT id FROM made_sessions WHERE scope = ? AND id = ?",
            None => "SELECT id FROM made_sessions WHERE scope = ?",
        };
        let values = params_from_iter(std::iter::once(scope).chain(only));
        self.read(move |connection| {
            connection.prepare_cached(sql)?.query_map(values, |row| row.get(0))?.collect()
        })
    }

    pub fn was_id_used(&self, id: String) -> Pending<bool> {
        self.read(move |connection| {
            connection.prepare_cached("SELECT 1 FROM used_desktop_ids WHERE id = ?")?.exists([id])
        })
    }

    pub fn binding(&self, name: String) -> Pending<Option<Binding>> {
        let sql = "SELECT name, session_id, location FROM bindings WHERE name = ?";
        let binding = |row: &Row| {
            let (name, session_id, Json(location)) = row.try_into()?;
            Ok(Binding { name, session_id, location })
        };
        self.read(move |connection| connection.prepare_cached(sql)?.query_row([name], binding).optional())
    }
}
