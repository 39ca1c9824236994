//! What a run leaves behind: its trace, the situations that it met, and the first broken promise.

use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Invariant {
    NoDurableTaskLost,
    NoPromptSentTwice,
    NoEndingChanged,
    NoForeignTextUnflagged,
    NoWorkOutsideLimits,
    NobodyExceedsTheirGrant,
    EveryTaskEnded,
    StatusIsTrue,
    StepsAreApart,
    VerdictsHaveRuns,
    NoRunRepeated,
    OthersAreLeftAlone,
    PassesAreTrue,
    NoWorkLost,
    GoodWorkIsApplied,
}

#[derive(Default)]
pub struct Journal {
    /// A trace is slow to write, so only the rerun of a failed seed has one.
    pub is_traced: bool,
    pub situations: BTreeSet<&'static str>,
    pub violation: Option<(Invariant, String)>,
}
