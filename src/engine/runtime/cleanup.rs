//! What is left to do once nothing of a task is running. All of it can be done twice.

use crate::core::Entry;
use crate::core::review::copy_life::{self, Life, Occasion};
use crate::engine::context::Context;
use crate::engine::copies::upkeep;
use crate::host::calls::Archive;

/// The part that the task's caller should find done.
pub async fn archive(cx: &Context, entry: &Entry) {
    let session = entry
        .record
        .new_session
        .as_ref()
        .filter(|_| entry.record.policy.archive && cx.gate.is_none() && !entry.needs_an_owner());
    if let Some(session) = session
        && let Err(error) = cx.around.host.run(&Archive(&session.session_id)).await
    {
        tracing::info!(task = entry.record.id, %error, "its session was not archived");
    }
}

pub async fn run(cx: &Context, entry: &Entry) {
    archive(cx, entry).await;
    let Some(step) = entry.record.step() else { return };
    if entry.record.options.review_of.is_some() {
        let _ = cx.copies.run(move |checkouts| checkouts.discard(&step.copy)).await;
        return;
    }
    // A task that ended before its prompt was sent has not been through sealing.
    if cx.copies.checkouts.is_unsealed(&step) {
        let unsealed = step.clone();
        let _ = cx.copies.run(move |checkouts| checkouts.seal(&unsealed)).await;
    }
    let occasion = Occasion {
        is_archived: entry.record.policy.archive,
        has_artifacts: !entry.outcome.artifacts.is_empty(),
        ..Occasion::default()
    };
    let is_over = |contents| copy_life::decide(contents, occasion) == Life::Over;
    if cx.copies.checkouts.contents(&step.copy).is_some_and(is_over)
        && let Err(error) = upkeep::tidy(cx, &step.copy, occasion, false).await
    {
        tracing::warn!(%error, "could not clear an unchanged copy away");
    }
}
