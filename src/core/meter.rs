//! Counts each named client's tokens against its daily allowance.

use std::collections::{BTreeMap, HashMap};

use super::record::{Record, Stop};

/// A durable task can wait for a day, and may then run into the next.
const DAYS_KEPT: usize = 3;

/// By day, and then by scope.
#[derive(Default)]
pub struct Meter(BTreeMap<String, HashMap<String, Bill>>);

#[derive(Default)]
struct Bill {
    by_task: HashMap<String, u64>,
    total: u64,
}

impl Meter {
    /// A task's count never falls, so the ledger's and the fold's can be noted in any order.
    pub fn note(&mut self, day: &str, scope: &str, task_id: &str, tokens: u64) {
        if self.0.len() >= DAYS_KEPT && !self.0.contains_key(day) {
            self.0.pop_first();
        }
        let bill = self.0.entry(day.into()).or_default().entry(scope.into()).or_default();
        let known = bill.by_task.entry(task_id.into()).or_default();
        bill.total = bill.total.saturating_add(tokens.saturating_sub(*known));
        *known = tokens.max(*known);
    }

    pub fn total(&self, day: &str, scope: &str) -> u64 {
        self.0.get(day).and_then(|bills| bills.get(scope)).map_or(0, |bill| bill.total)
    }

    /// Present once the allowance that this task draws on is used up.
    pub fn stop_for(&self, record: &Record) -> Option<Stop> {
        let allowance = record.options.allowance.as_ref()?;
        let is_spent = self.total(&allowance.day, &record.scope) >= allowance.tokens.get();
        is_spent.then_some(Stop::MaxTokensPerDay(allowance.tokens))
    }
}
