//! What is left to do once nothing of a task is running. All of it can be done twice.

use crate::core::Entry;
use crate::engine::context::Context;
use crate::engine::copies::isolation;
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
    // An artifact may be an ignored file, which counts as no change.
    let checkout = entry
        .record
        .checkout
        .as_ref()
        .filter(|_| entry.outcome.changes.is_empty() && entry.outcome.artifacts.is_empty());
    if let Some(checkout) = checkout
        && let Err(error) = isolation::tidy(cx, &checkout.id).await
    {
        tracing::warn!(%error, "could not clear an unchanged checkout away");
    }
}
