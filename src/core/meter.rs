//! Counts each named client's tokens and money against its daily allowance.

use std::collections::{BTreeMap, HashMap};

use super::record::{Record, Stop};
use super::spent::Spent;

/// A durable task can wait for a day, and may then run into the next.
const DAYS_KEPT: usize = 3;

/// By day, and then by scope.
#[derive(Default)]
pub struct Meter(BTreeMap<String, HashMap<String, Bill>>);

#[derive(Default)]
struct Bill {
    by_task: HashMap<String, Spent>,
    total: Spent,
}

impl Meter {
    /// A task's count never falls, so the ledger's and the fold's can be noted in any order.
    pub fn note(&mut self, day: &str, scope: &str, task_id: &str, spent: Spent) {
        if self.0.len() >= DAYS_KEPT && !self.0.contains_key(day) {
            self.0.pop_first();
        }
        let bill = self.0.entry(day.into()).or_default().entry(scope.into()).or_default();
        let known = bill.by_task.entry(task_id.into()).or_default();
        let added = spent.beyond(*known);
        (bill.total, *known) = (bill.total.plus(added), known.plus(added));
    }

    pub fn total(&self, day: &str, scope: &str) -> Spent {
        self.0.get(day).and_then(|bills| bills.get(scope)).map(|bill| bill.total).unwrap_or_default()
    }

    /// Present once the allowance that this task draws on is used up.
    pub fn stop_for(&self, record: &Record) -> Option<Stop> {
        let allowance = record.options.allowance.as_ref()?;
        allowance.stop_at(self.total(&allowance.day, &record.scope))
    }
}
