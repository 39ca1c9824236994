use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[error("cannot change {}: {cause}", file.display())]
pub struct SetupError {
    pub file: PathBuf,
    pub cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error("it was left untouched, because it cannot be parsed: {0}. Mend it, or edit it by hand")]
    Unparsed(String),
    #[error(
        "it was left untouched, because its \"dsh\" entry names a program other than dsh-rpc. \
         Rename that entry, or delete it by hand"
    )]
    NameTaken,
    #[error("Claude Code keeps it locked. Try again, or close Claude Code first")]
    Locked,
    #[error(transparent)]
    Io(#[from] io::Error),
}

pub fn unparsed(why: impl ToString) -> Cause {
    Cause::Unparsed(why.to_string().trim().into())
}

/// For `map_err`.
pub fn in_file<E: Into<Cause>>(file: &Path) -> impl FnOnce(E) -> SetupError {
    move |cause| SetupError { file: file.into(), cause: cause.into() }
}
