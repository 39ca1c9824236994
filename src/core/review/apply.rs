//! Whether a task's change may be written into the user's files. Nothing else decides that.
//!
//! An apply is refused for the first of these that holds. Where `force` or `markers` lifts one, it says so.
//!
//! 1. The copy was discarded.
//! 2. Its agent is at work, or a job of the task's is (`force`).
//! 3. The changes are no longer those that the caller has read.
//! 4. The task's own check failed or has not run, or it changed a protected file (`force`).
//! 5. The user is on another branch (`force`).
//! 6. The change holds conflict markers (`markers`), or collides with the user's files.
//! 7. The check fails on the merged result. With `allowOldFailures`: it is worse than on the user's files.
//! 8. The user's files have changed under each of three runs of that check.
//!
//! A person can also accept just one of the obstacles that `force` lifts.
//!
//! The check runs first, unless it has passed on exactly those files. If the caller has it skipped, or DSH
//! is closed, the change is written without a pass.

use super::refusal::Refusal;
use crate::api::{ApplyParams, BackgroundKind, CheckVerdict, Obstacle};
use crate::core::ids::TaskId;

/// The user's files may change under every run, as when a server writes its log among them.
pub const MOST_CHECKS: usize = 3;

/// What the caller has asked for.
#[derive(Clone, Debug, Default)]
pub struct Wish {
    pub force: bool,
    /// The obstacles that a person has accepted.
    pub despite: Vec<Obstacle>,
    pub markers: bool,
    pub dry_run: bool,
    /// `check` or `checkWith`.
    pub check: bool,
    pub no_check: bool,
    pub allow_old_failures: bool,
}

impl Wish {
    pub fn of(params: &ApplyParams) -> Self {
        let ApplyParams { force, markers, dry_run, no_check, allow_old_failures, .. } = *params;
        let check = params.check || params.check_with.is_some();
        let despite = params.choices.despite.clone();
        Self { force, despite, markers, dry_run, no_check, allow_old_failures, check }
    }

    fn lifts(&self, obstacle: Obstacle) -> bool {
        self.force || self.despite.contains(&obstacle)
    }

    /// Whoever accepts a change that has no pass does not want to wait for one.
    fn does_without_a_pass(&self) -> bool {
        self.lifts(Obstacle::CheckFailed) || self.lifts(Obstacle::CheckNotRun)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Activity {
    #[default]
    AtRest,
    Agent,
    /// Something that this task left running may be writing to the copy.
    Leftover(TaskId, BackgroundKind),
}

/// The check of the task that speaks for the change.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum OwnCheck {
    #[default]
    None,
    NotRun,
    Failed,
    /// It failed only by tests that failed before, which the task did not allow.
    OldFailures,
    /// On some files, which need not be those that would be written.
    Passed,
}

/// What is known of the check on exactly the files that would be written.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Evidence {
    /// There is no command to run.
    #[default]
    NoCheck,
    /// It has not passed on them, and this apply has not yet run it.
    Missing,
    Passed,
    /// It failed on them, and then passed.
    Flaky {
        is_of_this_apply: bool,
    },
    /// This apply has run it, and it failed.
    Failed {
        fails_without_the_change: bool,
    },
    /// This apply has run it, and only tests fail that fail on the user's files too.
    OldFailures {
        are_allowed: bool,
    },
    /// This apply has run it. It fails on the user's files too, but the change harms further tests.
    Worse,
}

#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub wish: Wish,
    pub is_discarded: bool,
    pub activity: Activity,
    pub differs_from_what_was_read: bool,
    pub brings_nothing: bool,
    pub own_check: OwnCheck,
    pub protected: Vec<String>,
    /// The branch that the change is for and the user's present one, if they differ.
    pub moved: Option<(String, String)>,
    pub unresolved: Vec<String>,
    /// With `markers`, only the files that cannot take any.
    pub conflicts: Vec<String>,
    /// The merged result holds conflict markers.
    pub is_marked: bool,
    pub evidence: Evidence,
    /// False while DSH is closed.
    pub can_run_checks: bool,
    /// How many merged results this apply has checked.
    pub checks: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    /// With the verdict on what is written, if there is a check and anything to write.
    Apply(Option<CheckVerdict>),
    CheckFirst,
    Refuse(Refusal),
}

pub fn decide(facts: &Facts) -> Decision {
    if let Some(refusal) = refusal_at_sight(facts) {
        return Decision::Refuse(refusal);
    }
    if facts.brings_nothing {
        return Decision::Apply(None);
    }
    if let Some(refusal) = refusal_of_the_change(facts) {
        return Decision::Refuse(refusal);
    }
    let Wish { dry_run, check, no_check, .. } = facts.wish;
    let runs_by_default = !facts.wish.does_without_a_pass() && !dry_run && !facts.is_marked;
    let may_run = facts.can_run_checks && !no_check && (check || runs_by_default);
    let check_first =
        if facts.checks < MOST_CHECKS { Decision::CheckFirst } else { Decision::Refuse(Refusal::Outrun) };
    match facts.evidence {
        Evidence::NoCheck => Decision::Apply(None),
        Evidence::Passed => Decision::Apply(Some(CheckVerdict::Passed)),
        Evidence::Flaky { is_of_this_apply: false } if check && may_run => check_first,
        Evidence::Flaky { .. } => Decision::Apply(Some(CheckVerdict::Flaky)),
        Evidence::Missing if may_run => check_first,
        Evidence::Missing => Decision::Apply(Some(CheckVerdict::Stale)),
        Evidence::OldFailures { are_allowed: true } => Decision::Apply(Some(CheckVerdict::NoWorse)),
        Evidence::OldFailures { are_allowed: false } => Decision::Refuse(Refusal::OldFailures),
        Evidence::Worse => Decision::Refuse(Refusal::WorseWhenMerged),
        Evidence::Failed { fails_without_the_change } => {
            Decision::Refuse(Refusal::FailsWhenMerged { fails_without_the_change })
        }
    }
}

/// The refusals that need no look at the user's files.
pub fn refusal_at_sight(facts: &Facts) -> Option<Refusal> {
    if facts.is_discarded {
        return Some(Refusal::Discarded);
    }
    if let Some(refusal) = refusal_while_in_use(&facts.activity, facts.wish.lifts(Obstacle::Leftover)) {
        return Some(refusal);
    }
    facts.differs_from_what_was_read.then_some(Refusal::Changed)
}

/// For anything that needs a copy's files to hold still.
pub fn refusal_while_in_use(activity: &Activity, despite_leftovers: bool) -> Option<Refusal> {
    match activity {
        Activity::Agent => Some(Refusal::AgentAtWork),
        Activity::Leftover(task, kind) if !despite_leftovers => Some(Refusal::Leftover(task.clone(), *kind)),
        Activity::Leftover(..) | Activity::AtRest => None,
    }
}

fn refusal_of_the_change(facts: &Facts) -> Option<Refusal> {
    let of_the_check = match facts.own_check {
        OwnCheck::Failed => Some(Refusal::CheckFailed),
        OwnCheck::NotRun => Some(Refusal::CheckNotRun),
        OwnCheck::OldFailures if !facts.wish.allow_old_failures => Some(Refusal::CheckFailedAsBefore),
        OwnCheck::None | OwnCheck::Passed | OwnCheck::OldFailures => None,
    };
    let protected = (!facts.protected.is_empty()).then(|| Refusal::Protected(facts.protected.clone()));
    let moved = facts.moved.clone().map(|(then, now)| Refusal::Moved { then, now });
    let mut guards = [of_the_check, protected, moved].into_iter().flatten();
    if let Some(refusal) = guards.find(|refusal| !facts.wish.lifts(refusal.obstacle())) {
        return Some(refusal);
    }
    if !facts.unresolved.is_empty() && !facts.wish.markers {
        return Some(Refusal::Unresolved(facts.unresolved.clone()));
    }
    if !facts.conflicts.is_empty() {
        return Some(Refusal::Conflict(facts.conflicts.clone()));
    }
    None
}
