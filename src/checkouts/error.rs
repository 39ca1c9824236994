//! Why a copy could not be made, read or applied.

use std::io;
use std::path::Path;

use crate::api::{Code, ErrorKind, RpcError};
use crate::core::review::Refusal;

pub type Result<T> = std::result::Result<T, CheckoutError>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CheckoutError {
    #[error("{0} is not in a git working tree; run `git init` there, or do not isolate the task")]
    NotARepository(String),
    #[error("git is not on DSH's PATH; install git, then restart DSH")]
    GitMissing,
    #[error("git {found} is too old for private copies; install git {needed} or later")]
    GitTooOld { found: String, needed: String },
    #[error("{0}")]
    Unsupported(String),
    #[error(
        "the repository that this task is for is no longer at {0}; move it back, \
         or take the changes elsewhere with `dsh.tasks.diff` and `git apply`"
    )]
    RepositoryGone(String),
    #[error(
        "{0} is now another repository than the one that this task is for; \
         to have its changes there all the same, use `dsh.tasks.diff` and `git apply`"
    )]
    AnotherRepository(String),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("nothing was changed, because {0} kept being saved meanwhile; try again")]
    SavedMeanwhile(String),
    #[error("a copy needs about {} MiB, and its disk has {} free; make room, for example with `dsh-rpc clean`", needed >> 20, free >> 20)]
    NoRoom { needed: u64, free: u64 },
    #[error("git did not finish within {0} minutes, and was stopped; see whether it works in the repository")]
    Timeout(u64),
    /// `limit` is in bytes.
    #[error("the patch is larger than {} MiB; list its files with `stat`, read them in the copy, or apply it", limit >> 20)]
    TooLarge { limit: u64 },
    #[error("{0}; put that right and try again")]
    Failed(String),
}

pub trait Context<T> {
    /// Names the file and what was being done to it, which an `io::Error` does not.
    fn cannot(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T> Context<T> for io::Result<T> {
    fn cannot(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|error| CheckoutError::Failed(format!("cannot {verb} {}: {error}", path.display())))
    }
}

impl From<CheckoutError> for RpcError {
    fn from(error: CheckoutError) -> Self {
        let (code, kind) = match &error {
            CheckoutError::Refused(refusal) => return refusal.clone().into(),
            CheckoutError::NotARepository(_) => (Code::BAD_PARAMS, ErrorKind::CheckoutNotARepository),
            CheckoutError::RepositoryGone(_) | CheckoutError::AnotherRepository(_) => {
                (Code::BAD_PARAMS, ErrorKind::CheckoutNotARepository)
            }
            CheckoutError::Unsupported(_) => (Code::BAD_PARAMS, ErrorKind::CheckoutUnsupported),
            CheckoutError::GitMissing | CheckoutError::GitTooOld { .. } => {
                (Code::HOST, ErrorKind::CheckoutNoGit)
            }
            CheckoutError::NoRoom { .. } => (Code::BUSY, ErrorKind::CheckoutNoRoom),
            CheckoutError::SavedMeanwhile(_)
            | CheckoutError::TooLarge { .. }
            | CheckoutError::Timeout(_)
            | CheckoutError::Failed(_) => (Code::HOST, ErrorKind::CheckoutFailed),
        };
        code.error(error.to_string()).of_kind(kind)
    }
}
