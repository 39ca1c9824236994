//! The rules for the parts of a whole: the budgets that they share, and which attempt counts.

use super::record::{Entry, Record, Stop};
use super::spent::Spent;
use super::whole::Pool;
use crate::api::Ending;

impl Pool {
    pub fn stop_at(&self, spent: Spent) -> Option<Stop> {
        let tokens = self.tokens.filter(|limit| spent.tokens >= limit.get()).map(Stop::MaxTokens);
        tokens.or(self.cost.filter(|limit| spent.cost >= limit.0).map(Stop::MaxCost))
    }
}

impl Record {
    /// Those that this whole's parts draw on: the pools that it is in itself, and its own.
    pub fn pools_of_its_parts(&self) -> Vec<Pool> {
        let mut pools = self.options.pools.clone();
        if self.policy.max_tokens.is_some() || self.policy.max_cost.is_some() {
            pools.push(Pool {
                id: self.id.clone(),
                tokens: self.policy.max_tokens,
                cost: self.policy.max_cost,
            });
        }
        pools
    }
}

/// Whether a new session could do better than this attempt: its check ran on its work, and failed.
pub fn may_try_again(attempt: &Entry) -> bool {
    let last_run = attempt.record.gates.as_ref().and_then(|gates| gates.after.last());
    attempt.outcome.ending() == Some(&Ending::CheckFailed) && last_run.is_some_and(|run| run.has_failed())
}

/// The one that passed, or else the one with the fewest failing tests. Of equals, the later.
pub fn best_attempt(attempts: &[Entry]) -> Option<&Entry> {
    let rank = |attempt: &&Entry| {
        let last_run = attempt.record.gates.as_ref().and_then(|gates| gates.after.last());
        let faults = last_run.and_then(|run| run.findings.faults).unwrap_or(usize::MAX);
        (!attempt.outcome.status.is_success(), !may_try_again(attempt), faults)
    };
    attempts.iter().rev().min_by_key(rank)
}
