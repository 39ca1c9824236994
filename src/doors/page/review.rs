//! A change's index of files, and what the person can do with it.

use serde::Serialize;

use super::as_person::AsPerson;
use crate::api::methods::GetTask;
use crate::api::{Choices, Obstacle, RpcError, RpcResult, TaskRef};
use crate::checkouts::Outline;
use crate::core::review::advice::Trust;
use crate::core::review::offers::{self, Acts, FollowUp, Offers};

/// An error as the page gets it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Failure {
    #[serde(flatten)]
    error: RpcError,
    obstacle: Option<Obstacle>,
    /// The person can apply in spite of it, which the buttons could not say beforehand.
    may_be_accepted: bool,
}

impl From<RpcError> for Failure {
    fn from(error: RpcError) -> Self {
        let obstacle = error.obstacle();
        Self { error, obstacle, may_be_accepted: obstacle.is_some_and(offers::may_be_accepted_after_a_run) }
    }
}

/// The tests that the task edited come first, and the files that nobody reads last.
pub async fn outline(person: &AsPerson, task_id: &str) -> RpcResult<Outline> {
    let mut outline = person.service.outline(&person.caller, task_id).await?;
    let check = person.call::<GetTask>(TaskRef::id(task_id)).await?.check;
    let edited = check.map(|check| check.edited).unwrap_or_default();
    outline.files.sort_by_cached_key(|file| {
        let is_an_edited_test =
            file.change.from.iter().chain([&file.change.path]).any(|path| edited.contains(path));
        (!is_an_edited_test, file.change.folded.is_some())
    });
    Ok(outline)
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Buttons {
    apply: bool,
    undo: bool,
    rebase: bool,
    check: bool,
    discard: bool,
    follow_up: Option<FollowUp>,
    doubt: Option<Trust>,
    warnings: Vec<Failure>,
    refusal: Option<Failure>,
}

pub async fn buttons(person: &AsPerson, task_id: &str, choices: Choices) -> RpcResult<Buttons> {
    let Offers { acts, warnings, refusal } = person.service.offers(&person.caller, task_id, choices).await?;
    let Acts { apply, undo, rebase, check, discard, follow_up, doubt } = acts;
    let warnings = warnings.into_iter().map(Failure::from).collect();
    Ok(Buttons {
        apply,
        undo,
        rebase,
        check,
        discard,
        follow_up,
        doubt,
        warnings,
        refusal: refusal.map(Failure::from),
    })
}
