//! Why a call on a change, such as an apply or an undo, changes nothing, and what to do next.

use crate::api::{BackgroundKind, Code, ErrorKind, NextStep, Obstacle, RpcError};
use crate::core::ids::TaskId;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the task's copy was discarded; start a new isolated task")]
    Discarded,
    #[error("the agent is still at work in this copy; use `dsh.tasks.wait` or `dsh.tasks.cancel` first")]
    AgentAtWork,
    #[error(
        "a {1} of task {0} may still be writing to this copy; wait for it, or stop it with `dsh.tasks.cancel`"
    )]
    Leftover(TaskId, BackgroundKind),
    #[error(
        "the task's changes are no longer those of that `snapshot`; read them again with `dsh.tasks.diff`"
    )]
    Changed,
    #[error(
        "nothing was applied, because the task's check failed; ask a follow-up to mend that, \
         run it again with `dsh.tasks.check`, or pass `force`"
    )]
    CheckFailed,
    #[error(
        "nothing was applied, because the task's check failed, though only by tests that fail without this change \
         too; ask a follow-up to mend that, run it again with `dsh.tasks.check`, or pass `allowOldFailures` or `force`"
    )]
    CheckFailedAsBefore,
    #[error(
        "nothing was applied, because the task's check has not run on its result; \
         run it with `dsh.tasks.check`, or pass `force`"
    )]
    CheckNotRun,
    #[error(
        "nothing was applied, because these protected files have changed: {}; \
         ask a follow-up to put them back, or pass `force`",
        .0.join(", ")
    )]
    Protected(Vec<String>),
    #[error(
        "the task's changes are for {}, and you are now on {}; go back there, or pass `force`",
        branch(then),
        branch(now)
    )]
    Moved { then: String, now: String },
    #[error(
        "nothing was applied, because a file that is left out stands in the way of {}; leave out both, or neither",
        .0.join(", ")
    )]
    Inseparable(Vec<String>),
    #[error(
        "nothing was applied, because the task's changes have conflict markers in {}; \
         have the agent resolve them with `dsh.tasks.rebase`, or take them as they are with `markers`",
        .0.join(", ")
    )]
    Unresolved(Vec<String>),
    #[error(
        "nothing was applied, because your changes and the task's collide in {}; \
         have the agent resolve that with `dsh.tasks.rebase`, or resolve it yourself with `markers`",
        .0.join(", ")
    )]
    Conflict(Vec<String>),
    #[error("nothing was applied, because {}", when_merged(*fails_without_the_change))]
    FailsWhenMerged { fails_without_the_change: bool },
    #[error(
        "nothing was applied, because the check fails, though only by tests that fail without this change too; \
         mend those, or pass `allowOldFailures`"
    )]
    OldFailures,
    #[error(
        "nothing was applied, because on the merged result more tests fail or are gone than on your present files; \
         bring those into its copy with `dsh.tasks.rebase`, and ask a follow-up to mend that"
    )]
    WorseWhenMerged,
    #[error(
        "nothing was applied, because your files changed during every run of the check; stop what writes to them, \
         have git ignore what it writes, or pass `noCheck`"
    )]
    Outrun,
    #[error("nothing of this task has been applied, so there is nothing to undo")]
    NotApplied,
    #[error("this task was applied together with {0}; undo that one")]
    AppliedWith(TaskId),
    #[error(
        "nothing was undone, because you have since edited the same places in {}; \
         take those edits back and try again, or revert the task's changes by hand",
        .0.join(", ")
    )]
    EditedSince(Vec<String>),
    #[error(
        "the task's changes were applied on {}, and you are now on {}; go back there, or pass `force`",
        branch(then),
        branch(now)
    )]
    AppliedElsewhere { then: String, now: String },
    #[error("a later task has gone on in this copy; {verb} that one, {latest}")]
    NotLatest { verb: &'static str, latest: TaskId },
    #[error(
        "nothing was discarded, because a later task has unapplied changes in this copy; \
         apply or discard that one, {0}"
    )]
    LaterWork(TaskId),
}

impl Refusal {
    pub fn obstacle(&self) -> Obstacle {
        match self {
            Self::Discarded => Obstacle::Discarded,
            Self::AgentAtWork => Obstacle::AgentAtWork,
            Self::Leftover(..) => Obstacle::Leftover,
            Self::Changed => Obstacle::Changed,
            Self::CheckFailed => Obstacle::CheckFailed,
            Self::CheckFailedAsBefore => Obstacle::CheckFailedAsBefore,
            Self::CheckNotRun => Obstacle::CheckNotRun,
            Self::Protected(_) => Obstacle::Protected,
            Self::Moved { .. } => Obstacle::Moved,
            Self::Inseparable(_) => Obstacle::Inseparable,
            Self::Unresolved(_) => Obstacle::Unresolved,
            Self::Conflict(_) => Obstacle::Conflict,
            Self::FailsWhenMerged { fails_without_the_change: false } => Obstacle::FailsWhenMerged,
            Self::FailsWhenMerged { fails_without_the_change: true } => Obstacle::FailsWithoutTheChange,
            Self::OldFailures => Obstacle::OldFailures,
            Self::WorseWhenMerged => Obstacle::WorseWhenMerged,
            Self::Outrun => Obstacle::Outrun,
            Self::NotApplied => Obstacle::NotApplied,
            Self::AppliedWith(_) => Obstacle::AppliedWith,
            Self::EditedSince(_) => Obstacle::EditedSince,
            Self::AppliedElsewhere { .. } => Obstacle::AppliedElsewhere,
            Self::NotLatest { .. } => Obstacle::NotLatest,
            Self::LaterWork(_) => Obstacle::LaterWork,
        }
    }
}

fn branch(name: &str) -> String {
    match name.strip_prefix("refs/heads/") {
        Some(name) => format!("the branch {name}"),
        None => "a detached head".into(),
    }
}

fn when_merged(fails_without_the_change: bool) -> &'static str {
    if fails_without_the_change {
        "the check fails on the merged result. It also fails on your present files without this change, so the \
         cause may lie there. Mend that, or have the agent do so after `dsh.tasks.rebase`, or pass `noCheck`"
    } else {
        "the task fails together with your present files, which pass without it. Bring them into its copy with \
         `dsh.tasks.rebase`, and ask a follow-up to mend that"
    }
}

impl From<Refusal> for RpcError {
    fn from(refusal: Refusal) -> Self {
        let (code, kind, next) = match &refusal {
            Refusal::Discarded => (Code::NOT_FOUND, ErrorKind::CheckoutDiscarded, None),
            Refusal::AgentAtWork => (Code::BUSY, ErrorKind::CheckoutInUse, Some(NextStep::Wait)),
            Refusal::Leftover(..) => (Code::BUSY, ErrorKind::CheckoutBusy, Some(NextStep::Wait)),
            Refusal::Changed => (Code::BUSY, ErrorKind::CheckoutChanged, Some(NextStep::ReadTheDiff)),
            Refusal::CheckFailed | Refusal::CheckFailedAsBefore | Refusal::Protected(_) => {
                (Code::BUSY, ErrorKind::CheckFailed, Some(NextStep::FollowUp))
            }
            Refusal::CheckNotRun => (Code::BUSY, ErrorKind::CheckFailed, Some(NextStep::Check)),
            Refusal::Moved { .. } | Refusal::AppliedElsewhere { .. } => {
                (Code::BUSY, ErrorKind::CheckoutMoved, Some(NextStep::SwitchBranch))
            }
            Refusal::NotLatest { .. } | Refusal::LaterWork(_) => {
                (Code::BUSY, ErrorKind::CheckoutNotLatest, None)
            }
            Refusal::Inseparable(_) => (Code::BAD_PARAMS, ErrorKind::CheckoutUnsupported, None),
            Refusal::Unresolved(_) => (Code::BUSY, ErrorKind::CheckoutUnresolved, Some(NextStep::Rebase)),
            Refusal::Conflict(_) => (Code::BUSY, ErrorKind::CheckoutConflict, Some(NextStep::Rebase)),
            Refusal::FailsWhenMerged { fails_without_the_change: true } | Refusal::OldFailures => {
                (Code::BUSY, ErrorKind::CheckFailed, Some(NextStep::MendYourFiles))
            }
            Refusal::FailsWhenMerged { .. } | Refusal::WorseWhenMerged => {
                (Code::BUSY, ErrorKind::CheckFailed, Some(NextStep::Rebase))
            }
            Refusal::Outrun => (Code::BUSY, ErrorKind::CheckOutrun, Some(NextStep::MendYourFiles)),
            Refusal::NotApplied | Refusal::AppliedWith(_) => {
                (Code::BAD_PARAMS, ErrorKind::CheckoutNotApplied, None)
            }
            Refusal::EditedSince(_) => {
                (Code::BUSY, ErrorKind::CheckoutConflict, Some(NextStep::MendYourFiles))
            }
        };
        let error = code.error(refusal.to_string()).of_kind(kind).with(|data| {
            data.next = next;
            data.obstacle = Some(refusal.obstacle());
        });
        match refusal {
            Refusal::Conflict(files)
            | Refusal::EditedSince(files)
            | Refusal::Inseparable(files)
            | Refusal::Unresolved(files)
            | Refusal::Protected(files) => error.with(|data| data.files = Some(files)),
            _ => error,
        }
    }
}
