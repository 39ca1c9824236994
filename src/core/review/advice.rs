//! How far an ended task's changes can be trusted, and so what to do with them. The doors only word it.

use crate::api::{CheckVerdict, Checkout, CheckoutState, Ending, FileChange, Opinion, Proof, TurnResult};
use crate::core::gates::edits::is_a_test;

/// Tasks that stand alike need the same advice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Advice {
    pub trust: Trust,
    pub is_in_a_copy: bool,
    /// A plan has none, so what follows it starts `from` it.
    pub has_a_session: bool,
}

/// The most doubtful first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Trust {
    Failed,
    Unfinished,
    Unverified,
    /// By a reviewer.
    Rejected,
    EditedTests,
    Flaky,
    Unchecked,
    /// The check gives the same result without the change.
    Unproven,
    NoWorse,
    /// Nobody has held the change against the request, or what the pass proves is not known.
    Passed,
    /// It has a proof, has edited no test, and a reviewer approves.
    Approved,
}

impl Trust {
    pub fn may_be_applied(self) -> bool {
        self > Self::Rejected
    }
}

/// `None` if there is nothing to decide.
pub fn advise(turn: &TurnResult) -> Option<Advice> {
    let awaits = |copy: &Checkout| copy.state == CheckoutState::Open && copy.unapplied.files > 0;
    let is_in_a_copy = turn.checkout.as_ref().is_some_and(awaits);
    let trust = trust_in(turn);
    let is_doubtful_in_place = turn.checkout.is_none() && [Trust::EditedTests, Trust::Flaky].contains(&trust);
    let matters = is_in_a_copy || is_doubtful_in_place || trust == Trust::Failed;
    let advice = Advice { trust, is_in_a_copy, has_a_session: turn.session_id.is_some() };
    (matters && !turn.outcome.status.is_open()).then_some(advice)
}

fn trust_in(turn: &TurnResult) -> Trust {
    // Each step that is in a plan's change has been finished.
    let is_finished = turn.outcome.status.is_success() || turn.outcome.ending() == Some(&Ending::Incomplete);
    let approves = turn.review.as_ref().and_then(Opinion::approves);
    let Some(check) = &turn.check else {
        return match (is_finished, approves) {
            (false, _) => Trust::Unfinished,
            (true, Some(false)) => Trust::Rejected,
            (true, _) => Trust::Unchecked,
        };
    };
    match check.verdict {
        Some(CheckVerdict::Failed) => Trust::Failed,
        None if !is_finished && turn.steps.is_empty() => Trust::Unfinished,
        None | Some(CheckVerdict::Stale) => Trust::Unverified,
        _ if approves == Some(false) => Trust::Rejected,
        _ if !check.edited.is_empty() => Trust::EditedTests,
        Some(CheckVerdict::Flaky) => Trust::Flaky,
        _ if check.proof == Some(Proof::None) => Trust::Unproven,
        _ if check.proof.is_some() && approves == Some(true) => Trust::Approved,
        Some(CheckVerdict::NoWorse) => Trust::NoWorse,
        Some(CheckVerdict::Passed) => Trust::Passed,
    }
}

/// Of an approved change: the files with a finding, and those that are no test and meet no requirement.
pub fn files_to_look_at<'a>(opinion: &Opinion, files: &'a [FileChange]) -> Vec<&'a str> {
    let has_a_finding = |path: &str| opinion.findings.iter().any(|finding| finding.path == path);
    let meets_one = |path: &str| opinion.requirements.iter().any(|it| it.path.as_deref() == Some(path));
    let paths = files.iter().map(|file| file.path.as_str());
    paths.filter(|path| has_a_finding(path) || !(meets_one(path) || is_a_test(path))).collect()
}
