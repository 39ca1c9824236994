//! The looks at the host and the disk that a session's watch asks for.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::blocking::blocking;
use super::paths;
use crate::core::{Fetch, Fetched};
use crate::host::{Host, calls};

pub fn begin(host: &Host, fetch: Fetch) -> BoxFuture<'static, Fetched> {
    match fetch {
        Fetch::Log { session_id, from, with_live_work } => {
            let log = host.call(&calls::Read { session_id: &session_id, from, with_live_work });
            log.map(|log| Fetched::Log(log.map_err(Into::into))).boxed()
        }
        Fetch::Artifacts { task_id, cwd, files } => blocking(move || {
            Fetched::Artifacts(task_id, cwd.map(|cwd| paths::artifacts(&cwd, &files)).unwrap_or_default())
        })
        .boxed(),
        // The list is a courtesy that lives in the host's memory. A task does not fail for it.
        Fetch::Changes { task_id, session_id, seq } => {
            let changes = host.call(&calls::Changes { session_id: &session_id, seq });
            changes.map(|changes| Fetched::Changes(task_id, changes.unwrap_or_default())).boxed()
        }
        Fetch::Denial { task_id, session_id, refusal, output } => {
            let is_denial =
                move |signatures: Vec<String>| signatures.iter().any(|signature| output.contains(signature));
            let signatures = host.call(&calls::DenialSignatures(&session_id));
            signatures
                .map(|found| Fetched::Denial(task_id, found.is_ok_and(is_denial).then_some(refusal)))
                .boxed()
        }
    }
}
