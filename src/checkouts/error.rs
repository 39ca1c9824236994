//! Why a copy could not be made, read or applied.

use std::io;
use std::path::Path;

pub type Result<T> = std::result::Result<T, CheckoutError>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CheckoutError {
    #[error("{0} is not in a git working tree; run `git init` there, or do not isolate the task")]
    NotARepository(String),
    #[error("git is not on DSH's PATH; install git, then restart DSH")]
    GitMissing,
    #[error("git {found} is too old for private checkouts; install git {needed} or later")]
    GitTooOld { found: String, needed: String },
    #[error("{0}")]
    Unsupported(String),
    #[error(
        "nothing was applied, because your changes and the task's collide in {}; \
         undo yours there and apply again, or merge the task's diff yourself",
        files.join(", ")
    )]
    Conflict { files: Vec<String> },
    #[error("the task's copy was discarded; start a new isolated task")]
    Discarded,
    /// `limit` is in bytes.
    #[error("the patch is larger than {} MiB; read the files in the copy, or apply it", limit >> 20)]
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
