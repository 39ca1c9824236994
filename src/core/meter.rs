//! Counts each named client's tokens and money against its daily allowance, and each plan's against its budget.

use std::collections::{BTreeMap, HashMap};

use super::record::{Record, Stop};
use super::spent::Spent;
use super::whole::Pool;

/// A durable task can wait for a day, and may then run into the next.
const DAYS_KEPT: usize = 3;

#[derive(Default)]
pub struct Meter {
    /// By day, and then by scope.
    days: BTreeMap<String, HashMap<String, Bill>>,
    /// By the id of each pool that is open.
    pools: HashMap<String, Bill>,
}

#[derive(Default)]
struct Bill {
    by_task: HashMap<String, Spent>,
    total: Spent,
}

impl Bill {
    /// A task's count never falls, so the ledger's and the fold's can be noted in any order.
    fn note(&mut self, task_id: &str, spent: Spent) {
        let known = self.by_task.entry(task_id.into()).or_default();
        let added = spent.beyond(*known);
        *known = known.plus(added);
        self.total = self.total.plus(added);
    }
}

impl Meter {
    pub fn note_on_day(&mut self, day: &str, scope: &str, task_id: &str, spent: Spent) {
        if self.days.len() >= DAYS_KEPT && !self.days.contains_key(day) {
            self.days.pop_first();
        }
        self.days.entry(day.into()).or_default().entry(scope.into()).or_default().note(task_id, spent);
    }

    /// Counts it wherever this task draws on.
    pub fn note(&mut self, record: &Record, spent: Spent) {
        if let Some(allowance) = &record.options.allowance {
            self.note_on_day(&allowance.day, &record.scope, &record.id, spent);
        }
        for pool in &record.options.pools {
            self.pools.get_mut(&pool.id).into_iter().for_each(|bill| bill.note(&record.id, spent));
        }
    }

    pub fn open_pool(&mut self, id: &str, earlier: &[(String, Spent)]) {
        let bill = self.pools.entry(id.into()).or_default();
        earlier.iter().for_each(|(task_id, spent)| bill.note(task_id, *spent));
    }

    pub fn close_pool(&mut self, id: &str) {
        self.pools.remove(id);
    }

    pub fn total(&self, day: &str, scope: &str) -> Spent {
        self.days.get(day).and_then(|bills| bills.get(scope)).map(|bill| bill.total).unwrap_or_default()
    }

    /// Present once one of these is used up.
    pub fn stop_for_pools(&self, pools: &[Pool]) -> Option<Stop> {
        pools.iter().find_map(|pool| pool.stop_at(self.pools.get(&pool.id)?.total))
    }

    /// Present once the allowance or a pool that this task draws on is used up.
    pub fn stop_for(&self, record: &Record) -> Option<Stop> {
        let allowance = record.options.allowance.as_ref();
        let daily =
            allowance.and_then(|allowance| allowance.stop_at(self.total(&allowance.day, &record.scope)));
        daily.or_else(|| self.stop_for_pools(&record.options.pools))
    }
}
