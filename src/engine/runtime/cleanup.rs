//! What is left to do once nothing of a task is running. All of it can be done twice.

use crate::core::{CheckoutRef, Entry};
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
    let holds_nothing = |copy: &&CheckoutRef| {
        let described = cx.copies.checkouts.describe(&copy.id, &entry.record.id);
        described.unapplied.files == 0
            && entry.outcome.changes.is_empty()
            && entry.outcome.artifacts.is_empty()
            && (entry.record.policy.archive || !cx.copies.checkouts.has_installs(&copy.id))
    };
    if let Some(checkout) = entry.record.checkout.as_ref().filter(holds_nothing)
        && let Err(error) = upkeep::tidy(cx, &checkout.id, false).await
    {
        tracing::warn!(%error, "could not clear an unchanged checkout away");
    }
}
