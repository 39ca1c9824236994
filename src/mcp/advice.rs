//! What a model should make of a result, and do next.

use crate::api::*;
use crate::core::review::advice::{self, Advice, Trust};

pub const DECLINED: &str = "The user's client was asked for the approval, and declined. Do not allow it unless the user has told you to.";

const MOST_FILES_NAMED: usize = 10;

/// `has_diff` says whether the model has been given the diff.
pub fn in_words(Advice { trust, is_in_a_copy, has_a_session }: Advice, has_diff: bool) -> String {
    let read = if has_diff { "Read the diff here" } else { "Read the changes with dsh_diff" };
    let follow_up = match has_a_session {
        true => "call dsh_ask with the task's session_id and say",
        false => "call dsh_ask with from set to the task's id and say",
    };
    let drop = "drop the changes with dsh_apply and discard: true";
    let apply = match has_diff {
        true => format!("{read}, then call dsh_apply."),
        false => {
            "Have it reviewed, by dsh_ask with review_of, or read it with dsh_diff, then call dsh_apply."
                .into()
        }
    };
    match (trust, is_in_a_copy) {
        (Trust::Failed, true) => format!(
            "The check failed, so dsh_apply would refuse. Read the check's output, then {follow_up} what to mend, or {drop}."
        ),
        (Trust::Failed, false) => format!("The check failed. Read the check's output, then {follow_up} what to mend."),
        (Trust::Unfinished, _) => format!(
            "The task did not finish, so the changes in its copy may be half done. Either {follow_up} to go on, or {drop}."
        ),
        (Trust::Unverified, _) => {
            "No check has run on these changes as they are. Run it with dsh_apply and recheck: true.".into()
        }
        (Trust::Rejected, _) => format!(
            "A second agent has rejected the change. If you agree with its findings, {follow_up} what to mend, or {drop}."
        ),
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
            "The check failed once and then passed on the same files. Tell the user that it is flaky.".into()
        }
        (Trust::Unchecked, _) => format!(
            "The changes are only in a private copy, and had no check. {read}, then call dsh_apply, with check_with \
             to have them tested."
        ),
        (Trust::Unproven, _) => format!(
            "The check gives the same result without these changes. {read}, then call dsh_apply, \
             or {follow_up} to add a test that fails without them."
        ),
        (Trust::NoWorse, _) => format!("Only tests that already failed are failing, in a private copy. {apply}"),
        (Trust::Passed, _) => format!("The check passed, in a private copy. {apply}"),
        (Trust::Approved, _) => {
            "Tests show the change, and a second agent finds the request met. No more reading is needed: call dsh_apply."
                .into()
        }
    }
}

/// About single files of a change that may be applied.
pub fn about_files(turn: &TurnResult, trust: Trust, files: &[FileChange]) -> Vec<String> {
    let named = |paths: &[&str]| {
        let more = paths.len().checked_sub(MOST_FILES_NAMED).filter(|more| *more > 0);
        let more = more.map(|more| format!(" and {more} more")).unwrap_or_default();
        paths[..paths.len().min(MOST_FILES_NAMED)].join(", ") + &more
    };
    let is_an_output = |file: &&FileChange| matches!(file.folded, Some(Folded::Binary | Folded::Generated));
    let outputs: Vec<_> = files.iter().filter(is_an_output).map(|file| file.path.as_str()).collect();
    let mut sentences = Vec::new();
    if let Some(opinion) = turn.review.as_ref().filter(|_| trust == Trust::Approved) {
        let read: Vec<_> = files.iter().filter(|file| file.folded.is_none()).cloned().collect();
        let paths = advice::files_to_look_at(opinion, &read);
        if !paths.is_empty() {
            sentences.push(format!(
                "Only these deserve a look first, with dsh_diff and paths: {}.",
                named(&paths)
            ));
        }
    }
    if !outputs.is_empty() && trust.may_be_applied() {
        sentences.push(format!("If these are stray outputs, name them in its exclude: {}.", named(&outputs)));
    }
    sentences
}

/// For the result of a review that was asked for afterwards.
pub fn after_a_review(opinion: &Opinion, reviewed: &str) -> String {
    match opinion.approved {
        Some(true) => format!(
            "A second agent approves of {reviewed}. If its check passed too, call dsh_apply for that task."
        ),
        Some(false) => format!(
            "A second agent has rejected {reviewed}. If you agree with its findings, call dsh_ask with from set to that \
             id and say what to mend, or drop it with dsh_apply and discard: true."
        ),
        None => format!("The change of {reviewed} and its verdict are as they were. Read it with dsh_diff."),
    }
}

/// What concerns this task alone.
pub fn particulars(turn: &TurnResult, can_respond: bool) -> Vec<String> {
    let outcome = &turn.outcome;
    let mut sentences = Vec::from_iter(outcome.explanation());
    if turn.steps.iter().any(|step| step.outcome.is_some_and(|outcome| !outcome.is_a_success())) {
        sentences.push(
            "The answer says why. Decide on the rest first, and then ask again for those alone.".into(),
        );
    }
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
