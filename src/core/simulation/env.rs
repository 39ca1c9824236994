//! What every part of the simulation shares: the clocks, chance, and the journal.

use std::fmt::Arguments;

use super::journal::{Invariant, Journal};
use super::random::Random;
use super::scenario::Scenario;

/// The machine finds a lost batch, and repeats a failed stop, within 30 s.
const RECOVERY_MS: u64 = 31_000;

pub struct Env {
    /// True time, in milliseconds.
    pub now: u64,
    pub wall_offset: i64,
    pub has_clock_jumped: bool,
    /// Counts the things that have happened. What one of them logs is written to disk together.
    pub tick: u64,
    /// Until then, a fault may keep the machine from enforcing a limit.
    pub excused_until: u64,
    pub random: Random,
    pub scenario: Scenario,
    pub journal: Journal,
}

impl Env {
    pub fn new(seed: u64, is_traced: bool) -> Self {
        let mut random = Random(seed);
        let (scenario, journal) =
            (Scenario::draw(seed, &mut random), Journal { is_traced, ..Journal::default() });
        Self {
            now: 0,
            wall_offset: 1_800_000_000_000,
            has_clock_jumped: false,
            tick: 0,
            excused_until: 0,
            random,
            scenario,
            journal,
        }
    }

    pub fn wall(&self) -> i64 {
        self.wall_offset + self.now as i64
    }

    pub fn soon(&mut self) -> u64 {
        self.now + self.random.below(3)
    }

    pub fn within(&mut self, longest_ms: u64) -> u64 {
        self.now + self.random.duration(longest_ms)
    }

    /// Whether this fault strikes now.
    pub fn strikes(&mut self, percent: u64, fault: &'static str) -> bool {
        let strikes = self.now < self.scenario.calm_at && self.random.chance(percent);
        if strikes {
            self.meet(fault);
            self.excuse(self.now + RECOVERY_MS);
        }
        strikes
    }

    /// When something that is sent now arrives.
    pub fn arrival(&mut self) -> u64 {
        if self.now >= self.scenario.calm_at || !self.random.chance(self.scenario.delays) {
            return self.soon();
        }
        let at = self.within(20_000);
        self.excuse(at);
        at
    }

    pub fn excuse(&mut self, until: u64) {
        self.excused_until = self.excused_until.max(until);
    }

    pub fn trace(&self, line: Arguments) {
        if self.journal.is_traced {
            println!("{:>8} {line}", self.now);
        }
    }

    pub fn meet(&mut self, situation: &'static str) {
        self.trace(format_args!("({situation})"));
        self.journal.situations.insert(situation);
    }

    pub fn meet_if(&mut self, holds: bool, situation: &'static str) {
        if holds {
            self.meet(situation);
        }
    }

    pub fn require(&mut self, holds: bool, invariant: Invariant, otherwise: Arguments) {
        if !holds && self.journal.violation.is_none() {
            self.trace(format_args!("BROKEN {invariant:?}: {otherwise}"));
            self.journal.violation = Some((invariant, otherwise.to_string()));
        }
    }
}
