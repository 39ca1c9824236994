//! What can be done with an ended task now, so that a door offers nothing only to refuse it.

use serde::Serialize;

use super::advice::{Trust, advise};
use super::apply::{Activity, refusal_while_in_use};
use crate::api::{CheckoutState, Obstacle, RpcError, TurnResult};

/// How an isolated task's copy stands.
#[derive(Clone, Debug, Default)]
pub struct CopyFacts {
    pub activity: Activity,
    /// No later task has gone on in it.
    pub is_latest: bool,
    /// A later task has unapplied changes in it.
    pub has_later_work: bool,
    /// It takes no further task. What was applied from it can still be undone.
    pub is_discarded: bool,
}

/// An apply and an undo also depend on the user's files, so each is then tried without writing.
#[derive(Debug, Default, PartialEq)]
pub struct Acts {
    pub apply: bool,
    pub undo: bool,
    pub rebase: bool,
    pub check: bool,
    pub discard: bool,
    pub follow_up: Option<FollowUp>,
    /// An apply would not be refused for this, but a person should be asked.
    pub doubt: Option<Trust>,
}

pub struct Offers {
    /// An apply or an undo that nothing can get through is not among them.
    pub acts: Acts,
    /// What a person has to accept for the apply.
    pub warnings: Vec<RpcError>,
    /// Why there is no apply or no undo, where there would otherwise be one.
    pub refusal: Option<RpcError>,
}

/// Where a further prompt goes.
#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum FollowUp {
    SessionId(String),
    /// A plan has no session, so a new one starts from its result.
    From(String),
}

/// `copy` is absent for a task that works in the user's own files.
pub fn acts(task: &TurnResult, copy: Option<&CopyFacts>) -> Acts {
    if task.outcome.status.is_open() || task.labels.review_of.is_some() {
        return Acts::default();
    }
    let has_a_check = task.check.is_some();
    let in_its_session = task.session_id.clone().map(FollowUp::SessionId);
    let (Some(checkout), Some(copy)) = (&task.checkout, copy) else {
        return Acts { check: has_a_check, follow_up: in_its_session, ..Acts::default() };
    };
    let is_open = checkout.state == CheckoutState::Open;
    let is_half_applied = checkout.state == CheckoutState::Applying;
    let has_work = is_open && (checkout.unapplied.files > 0 || checkout.problem.is_some());
    let has_leftovers = is_open && (!checkout.ignored.is_empty() || checkout.has_work_aside);
    let is_at_rest = |despite_leftovers| refusal_while_in_use(&copy.activity, despite_leftovers).is_none();
    let has_the_copy = copy.is_latest && !copy.is_discarded;
    let follow_up = in_its_session.or(task.task_id.clone().map(FollowUp::From));
    let trust = advise(task).map(|advice| advice.trust);
    Acts {
        apply: has_work || is_half_applied,
        undo: checkout.state == CheckoutState::Applied || is_half_applied,
        rebase: has_work && has_the_copy && is_at_rest(false),
        check: has_a_check && is_open && has_the_copy && is_at_rest(true),
        discard: (has_work || has_leftovers) && !copy.has_later_work && is_at_rest(true),
        follow_up: follow_up.filter(|_| has_the_copy),
        doubt: trust.filter(|trust| [Trust::Rejected, Trust::Unfinished].contains(trust)),
    }
}

/// Whether a person can have a change applied in spite of it.
pub fn may_be_accepted(obstacle: Obstacle) -> bool {
    use Obstacle::*;
    is_about_old_failures(obstacle)
        || is_beyond_the_change(obstacle)
        || matches!(obstacle, Leftover | CheckFailed | CheckNotRun | Protected | Moved)
}

/// To accept one of these is to allow old failures, so the check must still be no worse.
pub fn is_about_old_failures(obstacle: Obstacle) -> bool {
    matches!(obstacle, Obstacle::CheckFailedAsBefore | Obstacle::OldFailures)
}

/// The user's own files keep the check from passing. To accept one of these is to do without the check.
pub fn is_beyond_the_change(obstacle: Obstacle) -> bool {
    matches!(obstacle, Obstacle::FailsWithoutTheChange | Obstacle::Outrun)
}

/// Whether it may be accepted, though no dry run can have warned of it.
pub fn may_be_accepted_after_a_run(obstacle: Obstacle) -> bool {
    obstacle == Obstacle::OldFailures || is_beyond_the_change(obstacle)
}
