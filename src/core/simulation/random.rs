//! SplitMix64, so that a seed means the same on every platform and in every release.

use std::ops::Range;

pub const DEFAULT_SEEDS: u64 = 3000;

/// `SIMULATION_FIRST_SEED` and `SIMULATION_SEEDS` choose them.
pub fn seeds() -> Range<u64> {
    let setting = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().expect("a whole number"));
    let first = setting("SIMULATION_FIRST_SEED").unwrap_or(0);
    first..first + setting("SIMULATION_SEEDS").unwrap_or(DEFAULT_SEEDS)
}

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) % bound
    }

    pub fn index(&mut self, length: usize) -> usize {
        self.below(length as u64) as usize
    }

    pub fn chance(&mut self, percent: u64) -> bool {
        percent > 0 && self.below(100) < percent
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.index(choices.len())]
    }

    /// From 1 to `longest`, with each order of magnitude as likely, so that both races and long waits occur.
    pub fn duration(&mut self, longest: u64) -> u64 {
        let halvings = self.below(u64::from(longest.ilog2()) + 1);
        1 + self.below(longest >> halvings)
    }
}
