//! The looks at the host and the disk that a session's watch asks for.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::git_control_files;
use crate::api::Feature;
use crate::core::{Fetch, Fetched};
use crate::engine::blocking::blocking;
use crate::engine::paths;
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
        Fetch::Changes { task_id, session_id, seq } => {
            let changes = host.call(&calls::Changes { session_id: &session_id, seq });
            changes
                .map(|changes| match changes {
                    Ok(changes) => Fetched::Changes(task_id, changes),
                    Err(error) => Fetched::Lost(task_id, Feature::Changes.lost(error)),
                })
                .boxed()
        }
        Fetch::GitControlFiles { task_id, directory, period } => blocking(move || {
            let files = git_control_files::changed_in(directory.as_ref(), &period);
            Fetched::Changes(task_id, calls::ChangedFiles { files, omitted: 0 })
        })
        .boxed(),
        Fetch::Denial { task_id, session_id, refusal, output } => {
            let is_denial =
                move |signatures: Vec<String>| signatures.iter().any(|signature| output.contains(signature));
            let signatures = host.call(&calls::DenialSignatures(&session_id));
            signatures
                .map(move |found| match found {
                    Ok(found) => Fetched::Denial(task_id, is_denial(found).then_some(refusal)),
                    Err(error) => Fetched::Lost(task_id, Feature::Sandbox.lost(error)),
                })
                .boxed()
        }
    }
}
