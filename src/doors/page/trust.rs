//! The Trust button, and the list of trusted repositories. No other door may offer them: a token proves
//! only that a program is calling, and trust is the person's to give.

use std::io;
use std::path::PathBuf;

use serde::Serialize;

use super::as_person::AsPerson;
use super::off_thread::off_thread;
use crate::api::methods::GetTask;
use crate::api::{Code, Ending, Outcome, RpcError, RpcResult, TaskRef, bad_params};
use crate::home::Home;

/// The repository whose trust would have let a task's check run.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Trustable {
    repository: PathBuf,
    is_trusted: bool,
}

pub async fn trustable(home: Home, outcome: &Outcome) -> RpcResult<Option<Trustable>> {
    let Some(repository) = blocked_repository(outcome) else { return Ok(None) };
    off_thread(move || Ok(Some(Trustable { is_trusted: home.trusts(&repository), repository }))).await
}

/// The browser names a task and not a path, so only a repository that the bridge itself named can be trusted.
pub async fn grant(person: &AsPerson, home: Home, task_id: &str) -> RpcResult<()> {
    let task = person.call::<GetTask>(TaskRef::id(task_id)).await?;
    let repository = blocked_repository(&task.outcome).ok_or_else(|| {
        bad_params("trust would not help this task; to trust a repository, run `dsh-rpc trust` in it")
    })?;
    off_thread(move || home.trust(&repository).map_err(unwritable)).await
}

pub async fn list(home: Home) -> RpcResult<Vec<PathBuf>> {
    off_thread(move || Ok(home.trusted_repositories())).await
}

pub async fn remove(home: Home, repository: PathBuf) -> RpcResult<()> {
    off_thread(move || home.distrust(&repository).map(drop).map_err(unwritable)).await
}

fn blocked_repository(outcome: &Outcome) -> Option<PathBuf> {
    let reason = outcome.reason.as_ref().filter(|reason| reason.kind == Ending::CheckBlocked)?;
    reason.detail.get("repository")?.as_str().map(PathBuf::from)
}

fn unwritable(error: io::Error) -> RpcError {
    Code::HOST.error(format!("cannot write to the list of trusted repositories in DSH's home: {error}"))
}
