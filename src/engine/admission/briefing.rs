//! What the agent is told beside the prompt: about its copy, its check, and a message that was withdrawn.

use crate::api::RpcResult;
use crate::checkouts::Reserved;
use crate::core::{Record, gates};
use crate::engine::context::Context;
use crate::ledger::{Filter, Lookup};

const ABOUT_THE_LAST_COMMIT: &str = " What they had not committed is its last commit, so `git show` gives their \
    uncommitted changes. Leave that commit in place.";

const ABOUT_THE_EARLIER_TASK: &str = " Its last commit is the work of the task that yours goes on from, so \
    `git show` gives that work. Leave that commit in place.";

const WENT_BACK: &str = "(Your last repair made more tests fail, so the files were put back as they were after \
    your best round. Read them again before you edit.)\n";

const WITHDRAWN: &str = "(The user's previous message was withdrawn before you finished with it. Do not carry it out \
    or go on with it, unless the message below asks for that.)\n";

/// A chat's history still holds a message that was cancelled, cut short or failed, and the model would take it up.
pub async fn about_a_withdrawn_message(cx: &Context, record: &Record) -> RpcResult<Option<String>> {
    let Some(session_id) = record.session_id.clone().filter(|_| record.desktop.is_some()) else {
        return Ok(None);
    };
    let earlier =
        cx.around.ledger.list(Filter { session_id: Some(session_id), ..Filter::default() }, 20).await?;
    let last_seen = earlier.iter().find(|task| task.turn > 0 || task.status.needs_verdict() || task.resolved);
    Ok(last_seen.filter(|task| !task.status.is_success() || task.resolved).map(|_| WITHDRAWN.into()))
}

/// The agent remembers files that the bridge has since put back.
pub async fn about_the_best_round(cx: &Context, record: &Record) -> RpcResult<Option<String>> {
    let tasks =
        record.checkout.as_ref().map(|copy| cx.copies.checkouts.tasks_of(&copy.id)).unwrap_or_default();
    let Some(previous) = tasks.into_iter().rfind(|task| **task != *record.id) else { return Ok(None) };
    let previous = cx.around.ledger.find(Lookup::Id(previous.to_string())).await?;
    let went_back = previous.is_some_and(|entry| entry.record.gates.is_some_and(|gates| gates.goes_back));
    Ok(went_back.then(|| WENT_BACK.into()))
}

pub fn notes(record: &Record, copy: Option<&Reserved>) -> impl Iterator<Item = String> + use<> {
    let about_the_copy = copy.filter(|copy| copy.is_new).map(|Reserved { made_for, has_uncommitted_work, has_inherited_work, .. }| {
        let commit = match (has_uncommitted_work, has_inherited_work) {
            (_, true) => ABOUT_THE_EARLIER_TASK,
            (true, false) => ABOUT_THE_LAST_COMMIT,
            (false, false) => "",
        };
        format!(
            "(You are in a private copy of the user's repository, with their installed packages. Your directory stands \
             for {made_for}. Where a path leads there, use the same file in the copy, and run nothing from there.{commit})"
        )
    });
    let about_the_check =
        record.gates.as_ref().filter(|it| it.checks()).map(|it| gates::briefing(&it.requirements));
    about_the_copy.into_iter().chain(about_the_check)
}
