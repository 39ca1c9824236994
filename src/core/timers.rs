//! At most one deadline for each sleeper, with the earliest at hand.

use std::collections::{BTreeMap, BTreeSet};

pub struct Timers<K> {
    deadlines: BTreeMap<K, u64>,
    in_order: BTreeSet<(u64, K)>,
}

impl<K> Default for Timers<K> {
    fn default() -> Self {
        Self { deadlines: BTreeMap::new(), in_order: BTreeSet::new() }
    }
}

impl<K: Clone + Ord> Timers<K> {
    pub fn set(&mut self, sleeper: K, deadline: Option<u64>) {
        if let Some(earlier) = self.deadlines.remove(&sleeper) {
            self.in_order.remove(&(earlier, sleeper.clone()));
        }
        if let Some(deadline) = deadline {
            self.deadlines.insert(sleeper.clone(), deadline);
            self.in_order.insert((deadline, sleeper));
        }
    }

    pub fn next(&self) -> Option<u64> {
        self.in_order.first().map(|(deadline, _)| *deadline)
    }

    pub fn take_due(&mut self, now: u64) -> Vec<K> {
        let due: Vec<_> =
            self.in_order.iter().take_while(|(at, _)| *at <= now).map(|(_, it)| it.clone()).collect();
        due.iter().for_each(|sleeper| self.set(sleeper.clone(), None));
        due
    }
}
