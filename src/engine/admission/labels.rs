//! Finds the git repositories that a reused key or project is judged by.

use std::path::Path;

use super::request::Request;
use crate::core::Caller;
use crate::core::policy::labels::Repositories;
use crate::engine::blocking::blocking;
use crate::engine::context::Context;

/// `first_used_in` is the directory of the label's earlier task or session.
pub async fn repositories(
    cx: &Context,
    caller: &Caller,
    request: &Request,
    first_used_in: Option<String>,
) -> Repositories {
    // Where the caller stands matters only if that is where the work would go.
    if request.names_a_place() || cx.around.config.default_cwd.is_some() {
        return Repositories::default();
    }
    let directory = caller.directory.clone();
    blocking(move || Repositories {
        callers: directory.and_then(repository_of),
        labels: first_used_in.and_then(repository_of),
    })
    .await
}

fn repository_of(directory: String) -> Option<String> {
    let directory = crate::paths::real(&directory).ok()?;
    directory.ancestors().find(|above| above.join(".git").exists()).and_then(Path::to_str).map(Into::into)
}
