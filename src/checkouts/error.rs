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
         have the agent resolve that with `dsh.tasks.rebase`, or resolve it yourself with `markers`",
        files.join(", ")
    )]
    Conflict { files: Vec<String> },
    #[error(
        "nothing was undone, because you have since edited the same places in {}; \
         take those edits back and try again, or revert the task's changes by hand",
        files.join(", ")
    )]
    EditedSince { files: Vec<String> },
    #[error(
        "nothing was applied, because the task's changes have conflict markers in {}; \
         have the agent resolve them with `dsh.tasks.rebase`, or take them as they are with `markers`",
        files.join(", ")
    )]
    Unresolved { files: Vec<String> },
    #[error("the task's changes are for {then}, and you are now on {now}; go back there, or pass `force`")]
    Moved { then: String, now: String },
    #[error(
        "the task's changes are no longer those of that `snapshot`; read them again with `dsh.tasks.diff`"
    )]
    Changed,
    #[error("nothing of this task has been applied, so there is nothing to undo")]
    NotApplied,
    #[error("this task was applied together with {0}; undo that one")]
    AppliedWith(String),
    #[error("a copy needs about {} MiB, and its disk has {} free; make room, for example with `dsh-rpc clean`", needed >> 20, free >> 20)]
    NoRoom { needed: u64, free: u64 },
    #[error("git did not finish within {0} minutes, and was stopped; see whether it works in the repository")]
    Timeout(u64),
    #[error("the task's copy was discarded; start a new isolated task")]
    Discarded,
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
