//! Tokens and money, as budgets count them.

use super::turns::Spending;
use crate::api::{Dollars, Usage};

/// What a budget is held against.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spent {
    pub tokens: u64,
    pub cost: Dollars,
    /// Those that `cost` leaves out.
    pub unpriced_tokens: u64,
}

impl Spent {
    pub fn of(usage: &Usage) -> Self {
        let cost = usage.known_cost();
        Self { tokens: usage.total(), cost: cost.amount, unpriced_tokens: cost.unpriced_tokens }
    }

    pub fn in_all(spending: &Spending) -> Self {
        spending.values().map(Self::of).fold(Self::default(), Self::plus)
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            tokens: self.tokens.saturating_add(other.tokens),
            cost: self.cost.plus(other.cost),
            unpriced_tokens: self.unpriced_tokens.saturating_add(other.unpriced_tokens),
        }
    }

    /// What it has beyond `other`.
    pub(super) fn beyond(self, other: Self) -> Self {
        Self {
            tokens: self.tokens.saturating_sub(other.tokens),
            cost: self.cost.minus(other.cost),
            unpriced_tokens: self.unpriced_tokens.saturating_sub(other.unpriced_tokens),
        }
    }
}
