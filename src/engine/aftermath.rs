//! What is left to do once nothing of a task is running. All of it can be done twice.

use super::context::Context;
use crate::core::Entry;
use crate::host::calls::Archive;

pub fn is_due(entry: &Entry) -> bool {
    !entry.needs_an_owner() && entry.record.policy.archive && entry.record.new_session.is_some()
}

pub async fn run(cx: &Context, entry: &Entry) {
    let session_id = entry.record.session_id.as_deref().unwrap_or_default();
    if is_due(entry) && !cx.around.host.succeeds(&Archive(session_id)).await {
        tracing::info!(task = entry.record.id, "its session is at work again, and was not archived");
    }
}
