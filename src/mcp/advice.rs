//! What a model should make of a result, and do next.

use crate::api::*;

pub const DECLINED: &str = "The user's client was asked for the approval, and declined. Do not allow it unless the user has told you to.";

/// Where an ended task's changes stand. Tasks that stand alike need the same advice.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Standing {
    trust: Trust,
    is_in_a_copy: bool,
}

/// The most doubtful first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Trust {
    Failed,
    Unfinished,
    Unverified,
    EditedTests,
    Flaky,
    Unchecked,
    Unproven,
    NoWorse,
    Passed,
}

impl Standing {
    /// `None` if there is nothing to decide.
    pub fn of(turn: &TurnResult) -> Option<Self> {
        let awaits = |copy: &Checkout| copy.state == CheckoutState::Open && copy.unapplied.files > 0;
        let is_in_a_copy = turn.checkout.as_ref().is_some_and(awaits);
        let trust = match turn.check.as_ref().map(|check| (check.verdict, check)) {
            Some((Some(CheckVerdict::Failed), _)) => Trust::Failed,
            None | Some((None, _)) if !turn.outcome.status.is_success() => Trust::Unfinished,
            None => Trust::Unchecked,
            Some((None | Some(CheckVerdict::Stale), _)) => Trust::Unverified,
            Some((_, check)) if !check.edited.is_empty() => Trust::EditedTests,
            Some((Some(CheckVerdict::Flaky), _)) => Trust::Flaky,
            Some((_, check)) if check.proof == Some(Proof::None) => Trust::Unproven,
            Some((Some(CheckVerdict::NoWorse), _)) => Trust::NoWorse,
            Some((Some(CheckVerdict::Passed), _)) => Trust::Passed,
        };
        let is_in_place = turn.checkout.is_none() && [Trust::EditedTests, Trust::Flaky].contains(&trust);
        let matters = is_in_a_copy || is_in_place || trust == Trust::Failed;
        (matters && !turn.outcome.status.is_open()).then_some(Self { trust, is_in_a_copy })
    }

    pub fn advice(self, has_diff: bool) -> String {
        let read = if has_diff { "Read the diff here" } else { "Read the changes with dsh_diff" };
        let follow_up = "call dsh_ask with the task's session_id and say";
        match (self.trust, self.is_in_a_copy) {
            (Trust::Failed, true) => format!(
                "The check failed, so dsh_apply would refuse. Read the check's output, then {follow_up} what to mend, \
                 or drop the changes with dsh_apply and discard: true."
            ),
            (Trust::Failed, false) => {
                format!("The check failed. Read the check's output, then {follow_up} what to mend.")
            }
            (Trust::Unfinished, _) => format!(
                "The task did not finish, so the changes in its copy may be half done. Either {follow_up} to go on, \
                 or drop them with dsh_apply and discard: true."
            ),
            (Trust::Unverified, _) => {
                "No check has run on these changes as they are. Run it with dsh_apply and recheck: true."
                    .into()
            }
            (Trust::EditedTests, true) => format!(
                "The task edited what it is tested with, so the pass may be hollow. {read}. \
                 Call dsh_apply only if those edits are right; otherwise {follow_up} to restore the tests."
            ),
            (Trust::EditedTests, false) => format!(
                "The task edited what it is tested with, so the pass may be hollow. Read those files, and if the edits \
                 are wrong, {follow_up} to restore them."
            ),
            (Trust::Flaky, true) => format!(
                "The check failed once and then passed on the same files. {read}, then call dsh_apply with check: true, \
                 which runs it once more, and tell the user that it is flaky."
            ),
            (Trust::Flaky, false) => {
                "The check failed once and then passed on the same files. Tell the user that it is flaky."
                    .into()
            }
            (Trust::Unchecked, _) => format!(
                "The changes are only in a private copy, and had no check. {read}, then call dsh_apply."
            ),
            (Trust::Unproven, _) => format!(
                "The check gives the same result without these changes. {read}, then call dsh_apply, \
                 or {follow_up} to add a test that fails without them."
            ),
            (Trust::NoWorse, _) => {
                format!(
                    "Only tests that already failed are failing, in a private copy. {read}, then call dsh_apply."
                )
            }
            (Trust::Passed, _) => {
                format!("The check passed, in a private copy. {read}, then call dsh_apply.")
            }
        }
    }
}

/// What concerns this task alone.
pub fn particulars(turn: &TurnResult, can_respond: bool) -> Vec<String> {
    let outcome = &turn.outcome;
    let mut sentences = Vec::from_iter(outcome.explanation());
    if outcome.status.needs_verdict() {
        sentences.push("Check the files and dsh_history before you ask again.".into());
    }
    sentences.extend(outcome.pending.iter().map(|item| about_pending(item, can_respond)));
    let hint = outcome.pending.iter().find_map(|item| item.hint.as_ref());
    sentences.extend(hint.map(|hint| format!("For the user: {hint}.")));
    if outcome.shared_turn {
        sentences.push("Its turn took in someone else's input, so part of the text may answer that.".into());
    }
    if !outcome.refusals.is_empty() {
        let count = outcome.refusals.len();
        sentences.push(format!(
            "DSH refused {count} of its tool calls, so the work may not be done whatever the answer says. Check it, or tell the user."
        ));
    }
    if !outcome.background.is_empty() && !outcome.status.is_open() {
        sentences.push("It has left work running, which dsh_cancel stops.".into());
    }
    sentences
}

fn about_pending(item: &Pending, can_respond: bool) -> String {
    let (id, what) = (&item.id, format!("{} {}", item.tool_name, ToolCall::detail(&item.arguments)));
    match (item.kind, can_respond) {
        (PendingKind::Approval, true) => format!(
            "It needs an approval for: {what}. If the user would allow that, call dsh_respond with id \"{id}\" and \
             decision \"allow-once\", and otherwise \"reject\"."
        ),
        (PendingKind::Question, true) => {
            format!("It asks {item}. Call dsh_respond with id \"{id}\" and answers.")
        }
        (_, false) => format!(
            "It waits for the user ({}), who alone can decide, in DSH's window: dsh_respond would fail, since \
             approvals.mode is not delegate for this client. Tell them so.",
            what.trim_end()
        ),
    }
}
