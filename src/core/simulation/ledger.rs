//! The ledger: writes land in order, and what has landed survives a crash.

use std::collections::{BTreeMap, HashMap};

use crate::core::{Entry, Owner, Spec};

#[derive(Default)]
pub struct Ledger {
    pub rows: BTreeMap<String, Entry>,
    pub specs: HashMap<String, Spec>,
    /// When the last write that has been begun lands.
    pub busy_until: u64,
}

impl Ledger {
    /// A ledger that cannot be written hands them over all the same.
    pub fn take_over(&mut self, owner: &Owner, is_writable: bool) -> Vec<Entry> {
        let mut orphans: Vec<_> = self.rows.values().filter(|row| row.needs_an_owner()).cloned().collect();
        for orphan in &mut orphans {
            orphan.record.pass_to(owner);
            if is_writable {
                self.rows.insert(orphan.record.id.clone(), orphan.clone());
            }
        }
        orphans
    }
}
